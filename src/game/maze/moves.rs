//! Directions: `Move` is relative to the bot, and `Facing` is absolute.

/// A bot's reply: a direction relative to its view. The variants are in clockwise order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Up,
    Right,
    Down,
    Left,
}

impl Move {
    pub const ALL: [Self; 4] = [Self::Up, Self::Right, Self::Down, Self::Left];

    /// Parses one output line, ignoring case, surrounding whitespace and a BOM. Returns `None` if
    /// `line` is not a move.
    pub fn from_line(line: &[u8]) -> Option<Self> {
        let token = line
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(line)
            .trim_ascii();
        Self::ALL
            .into_iter()
            .find(|step| token.eq_ignore_ascii_case(step.as_str().as_bytes()))
    }

    pub fn as_str(self) -> &'static str {
        ["UP", "RIGHT", "DOWN", "LEFT"][self as usize]
    }
}

/// An absolute direction, where north is towards row 0. The variants are in clockwise order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Facing {
    North,
    East,
    South,
    West,
}

impl Facing {
    pub const ALL: [Self; 4] = [Self::North, Self::East, Self::South, Self::West];

    pub fn apply_move(self, step: Move) -> Self {
        Self::ALL[(self as usize + step as usize) % 4]
    }

    /// Returns the index offset of one step in this direction, in a row-major grid with `stride`
    /// cells per row.
    pub fn to_offset(self, stride: usize) -> isize {
        let stride = stride as isize;
        [-stride, 1, stride, -1][self as usize]
    }

    /// Returns the index offsets of a view's nine cells, in the order in which they are sent to the
    /// bot.
    pub fn compute_view_offsets(self, stride: usize) -> [[isize; 3]; 3] {
        let (forward, right) = (
            self.to_offset(stride),
            self.apply_move(Move::Right).to_offset(stride),
        );
        [forward, 0, -forward].map(|middle| [middle - right, middle, middle + right])
    }

    /// Returns the course file symbol of a start with this facing.
    pub fn to_arrow(self) -> char {
        ['^', '>', 'v', '<'][self as usize]
    }
}
