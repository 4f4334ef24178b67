//! Estimates how open the maze is, in order to interpolate weights between corridors and open
//! areas.

use crate::game::maze::Tile;
use crate::house::maze_protocol::MazeView;

/// A weight with one value per terrain type. All weights were fitted to maximize the score against
/// `explorer`, with starts anywhere, on generated mazes with seeds below 600,000.
#[derive(Clone, Copy)]
pub struct TerrainWeight {
    pub narrow: f32,
    pub open: f32,
}

/// Estimates the maze's openness from the views observed so far.
#[derive(Default)]
pub struct TerrainEstimator {
    view_count: f32,
    /// Number of views that contain a 2x2 square of floor cells, which never occurs in a corridor.
    open_view_count: f32,
}

impl TerrainEstimator {
    pub fn record_view(&mut self, MazeView(cells): &MazeView) {
        let is_square = |(row, column): (usize, usize)| {
            [cells[row][column], cells[row][1], cells[1][column]] == [Tile::Floor; 3]
        };
        self.view_count += 1.0;
        self.open_view_count +=
            f32::from([(0, 0), (0, 2), (2, 0), (2, 2)].into_iter().any(is_square));
    }

    pub fn interpolate_weight(&self, weight: TerrainWeight) -> f32 {
        let openness = (2.0 * self.open_view_count / self.view_count).min(1.0);
        weight.narrow * (weight.open / weight.narrow).powf(openness)
    }
}
