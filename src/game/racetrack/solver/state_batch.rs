//! A bit set of car states, and the lookup table that computes their successors.

use crate::game::racetrack::{Car, Road};

/// A set of car states that have the same row and forward speed.
///
/// A car's last move determines its sideward speed, and that move starts and ends on the road. The
/// states therefore differ only in two offsets from the left edge, each 0 to 3: the last move's
/// source offset and target offset.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub struct StateBatch {
    pub row: i32,
    pub speed: i16,
    /// Bit `4 * source_offset + target_offset` is set for each state.
    pub state_mask: u16,
}

impl StateBatch {
    pub const START: Self = Self {
        row: 0,
        speed: 0,
        state_mask: 1 << (4 * Car::START_OFFSET + Car::START_OFFSET),
    };

    pub fn iter_cars(self, road: &Road) -> impl Iterator<Item = Car> {
        let (row, forward_speed) = (self.row, i32::from(self.speed));
        (0..16)
            .filter(move |bit| self.state_mask >> bit & 1 == 1)
            .map(move |bit| {
                let column = road.left_edges[row as usize] + bit % 4;
                let source_column = road.left_edges[(row - forward_speed) as usize] + bit / 4;
                Car {
                    row,
                    column,
                    forward_speed,
                    sideward_speed: column - source_column,
                }
            })
    }

    /// Returns the row reached after accelerating forward for `move_count` moves.
    pub fn compute_max_row(self, move_count: u32) -> i32 {
        let move_count = move_count as i32;
        self.row + move_count * i32::from(self.speed) + move_count * (move_count + 1) / 2
    }

    /// Returns the state mask after one more move, for all three steering values. `curvature` is
    /// the offset of the target row's left edge from the linear extrapolation of the last two rows'
    /// left edges.
    pub fn compute_successors(self, curvature: i32) -> u16 {
        let [low_entries, high_entries] = self
            .state_mask
            .to_le_bytes()
            .map(|byte| &SUCCESSOR_TABLE[usize::from(byte)]);
        // A curvature beyond `MAX_CURVATURE`, in either direction, maps to table columns that are
        // zero.
        let column =
            ((curvature + MAX_CURVATURE) as u32).min(TABLE_COLUMN_COUNT as u32 - 3) as usize;
        // A source offset that is greater by 2 is equivalent to a curvature that is greater by 2.
        low_entries[column] | high_entries[column + 2]
    }
}

const MAX_CURVATURE: i32 = 7;
const TABLE_COLUMN_COUNT: usize = 32;

/// The result of `compute_successors` for source offsets 0 and 1, indexed by their byte of
/// `state_mask` and by `curvature + MAX_CURVATURE`.
static SUCCESSOR_TABLE: [[u16; TABLE_COLUMN_COUNT]; 256] = {
    let mut table = [[0; TABLE_COLUMN_COUNT]; 256];
    let mut entry_index = TABLE_COLUMN_COUNT;
    while entry_index < 256 * TABLE_COLUMN_COUNT {
        let (state_mask, column) = (
            entry_index / TABLE_COLUMN_COUNT,
            entry_index % TABLE_COLUMN_COUNT,
        );
        let lowest_bit = state_mask.trailing_zeros() as i32;
        let (source_offset, target_offset) = (lowest_bit / 4, lowest_bit % 4);
        let coasting_offset = 2 * target_offset - source_offset - (column as i32 - MAX_CURVATURE);
        let target_mask = if matches!(coasting_offset, -1..=4) {
            0b111 << (coasting_offset + 1) >> 2 & 0b1111
        } else {
            0
        };
        let remaining_mask = state_mask & (state_mask - 1);
        table[state_mask][column] =
            table[remaining_mask][column] | target_mask << (4 * target_offset);
        entry_index += 1;
    }
    table
};
