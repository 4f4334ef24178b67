//! A game-independent representation of a course and of positions on it, for rendering replays.

/// The cells of a course as text, with rendering options.
pub struct Board {
    /// For each row, starting at row 0: the index of its first column, and one symbol per cell.
    pub rows: Vec<(i32, String)>,
    /// The symbol of a cell that causes a run to fail, also used for all cells left and right of a
    /// row.
    pub barrier_symbol: char,
    /// Whether row 0 is rendered at the bottom and the viewport follows the bot.
    pub is_scrolling: bool,
    /// The radius of the bot's view, in cells; `None` if the bot receives the whole course.
    pub view_radius: Option<i32>,
}

impl Board {
    /// Returns the symbol at `row` and `column`, or `None` if `row` is out of range.
    pub fn get_symbol(&self, row: i32, column: i32) -> Option<char> {
        let (first_column, cells) = self.rows.get(usize::try_from(row).ok()?)?;
        let cell = usize::try_from(column - first_column)
            .ok()
            .and_then(|index| cells.as_bytes().get(index));
        Some(cell.map_or(self.barrier_symbol, |&symbol| symbol.into()))
    }
}

/// A bot's position and the symbol with which it is rendered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BotPosition {
    pub row: i32,
    pub column: i32,
    pub symbol: char,
}
