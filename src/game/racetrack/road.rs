//! The road's geometry, move limit and text format.

use std::ops::RangeInclusive;

pub const WIDTH: i32 = 4;
pub const LENGTH_RANGE: RangeInclusive<usize> = 3..=30_000;

/// A road that is `WIDTH` columns wide, stored as the left edge of each row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Road {
    /// The header's second number, which solvers ignore.
    pub(super) seed: i64,
    /// The leftmost column of each row, beginning with the start row.
    pub(super) left_edges: Vec<i32>,
}

impl Road {
    /// Returns the row count, which is also the index of the first row past the finish line.
    pub fn get_length(&self) -> i32 {
        self.left_edges.len() as i32
    }

    pub fn get_move_limit(&self) -> u32 {
        compute_move_limit(self.left_edges.len())
    }

    /// Returns the move count for a straight road of `length` rows, which is a lower bound for any
    /// road of that length.
    pub(super) fn compute_min_move_count(length: usize) -> u32 {
        let move_count = (2 * length).isqrt();
        (move_count + usize::from(move_count * (move_count + 1) < 2 * length)) as u32
    }

    /// Returns the columns that the road covers in `row`, or `None` if `row` is out of range.
    pub fn get_column_range(&self, row: i32) -> Option<RangeInclusive<i32>> {
        let left = *self.left_edges.get(usize::try_from(row).ok()?)?;
        Some(left..=left + WIDTH - 1)
    }

    /// Formats the road as a solver's input, which is also the course file format.
    pub fn to_text(&self) -> String {
        let mut text = format!("{} {}\n", self.get_length(), self.seed);
        text.reserve(self.left_edges.len() * "22 25\n".len());
        for &left in &self.left_edges {
            push_number(&mut text, left, ' ');
            push_number(&mut text, left + WIDTH - 1, '\n');
        }
        text
    }
}

pub fn compute_move_limit(length: usize) -> u32 {
    (length / 3) as u32
}

/// Appends `number` and `separator` to `text`. Generated columns have at most two digits and take a
/// fast path, because formatting them with `write!` is slower than generating the road.
fn push_number(text: &mut String, number: i32, separator: char) {
    let to_digit = |value: i32| char::from(b'0' + value as u8);
    match number {
        0..10 => text.push(to_digit(number)),
        10..100 => text.extend([to_digit(number / 10), to_digit(number % 10)]),
        _ => text.push_str(&number.to_string()),
    }
    text.push(separator);
}
