//! The `caves` style: random walls, smoothed by a cellular automaton into open areas and pillars.

use crate::game::maze::Tile;
use crate::game::maze::grid::{Cell, CellMap, MazeGrid, STRIDE};
use crate::game::rng::StableRng;

/// Minimum percentage of the interior cells that the connected floor must cover.
const MIN_FLOOR_PERCENT: usize = 45;

pub fn generate_caves(grid: &mut MazeGrid, rng: &mut StableRng) {
    let interior: Vec<Cell> = grid.iter_interior().collect();
    let mut wall_percent = rng.sample_range(40, 50);
    loop {
        let mut candidate_grid = grid.clone();
        for &cell in &interior {
            candidate_grid.tiles[cell] = if rng.sample_bool(wall_percent) {
                Tile::Wall
            } else {
                Tile::Floor
            };
        }
        for _ in 0..2 {
            smooth_grid(&mut candidate_grid, &interior);
        }
        let origin = interior[rng.sample_index(interior.len())];
        if candidate_grid.is_floor(origin) {
            let cave_cells = candidate_grid.find_reachable_cells(origin).cells;
            if 100 * cave_cells.len() >= MIN_FLOOR_PERCENT * interior.len() {
                cave_cells
                    .into_iter()
                    .chain([origin])
                    .for_each(|cell| grid.tiles[cell] = Tile::Floor);
                return;
            }
        }
        wall_percent = wall_percent.saturating_sub(1);
    }
}

/// Applies one smoothing pass: a cell changes only if at least six cells of its 3x3 neighbourhood
/// have the other tile.
fn smooth_grid(grid: &mut MazeGrid, interior: &[Cell]) {
    let mut row_floor_counts = CellMap::from_value(0);
    for &cell in interior {
        row_floor_counts[cell] = [-1, 0, 1]
            .map(|offset| u8::from(grid.is_floor(cell.add_offset(offset))))
            .iter()
            .sum();
    }
    for &cell in interior {
        let floor_count: u8 = [-1, 0, 1]
            .map(|row_offset| row_floor_counts[cell.add_offset(row_offset * STRIDE as isize)])
            .iter()
            .sum();
        let is_floor = floor_count + 2 * u8::from(grid.is_floor(cell)) >= 6;
        grid.tiles[cell] = if is_floor { Tile::Floor } else { Tile::Wall };
    }
}
