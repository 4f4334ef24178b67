//! The layout styles of generated mazes.
//!
//! `MazeStyle::generate_grid` dispatches to the algorithms in `corridors`, `rooms` and `caves`,
//! each of which writes floor tiles into a `MazeGrid` of walls.

mod caves;
mod corridors;
mod rooms;

use serde::{Deserialize, Serialize};

use super::grid::MazeGrid;
use crate::game::rng::StableRng;
use crate::model::quote_text;

/// The algorithm that generates a maze's layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub enum MazeStyle {
    Corridors,
    Loops,
    Rooms,
    Caves,
}

impl MazeStyle {
    pub const ALL: [Self; 4] = [Self::Corridors, Self::Loops, Self::Rooms, Self::Caves];

    pub fn as_str(self) -> &'static str {
        ["corridors", "loops", "rooms", "caves"][self as usize]
    }

    pub(super) fn format_list(styles: &[Self]) -> String {
        styles
            .iter()
            .map(|style| style.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Generates a grid without a door, whose floor is connected and has at least two cells.
    pub(super) fn generate_grid(
        self,
        row_count: usize,
        column_count: usize,
        rng: &mut StableRng,
    ) -> MazeGrid {
        let mut grid = MazeGrid::create_solid(row_count, column_count);
        match self {
            Self::Corridors => corridors::generate_tree(&mut grid, rng),
            Self::Loops => corridors::generate_loops(&mut grid, rng),
            Self::Rooms => rooms::generate_rooms(&mut grid, rng),
            Self::Caves => caves::generate_caves(&mut grid, rng),
        }
        grid
    }
}

impl TryFrom<String> for MazeStyle {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let matching_style = Self::ALL.into_iter().find(|style| style.as_str() == name);
        matching_style.ok_or_else(|| {
            format!(
                "there is no style {}; use {}",
                quote_text(&name),
                Self::format_list(&Self::ALL)
            )
        })
    }
}

impl From<MazeStyle> for &str {
    fn from(style: MazeStyle) -> Self {
        style.as_str()
    }
}
