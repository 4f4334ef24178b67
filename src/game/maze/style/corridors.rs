//! The `corridors` and `loops` styles: passages one cell wide between the junctions of a lattice.

use crate::game::maze::Tile;
use crate::game::maze::grid::{Cell, MazeGrid};
use crate::game::rng::StableRng;

/// Generates a spanning tree, which has exactly one path between any two floor cells.
pub fn generate_tree(grid: &mut MazeGrid, rng: &mut StableRng) {
    Lattice::new(grid, rng).build_spanning_tree(grid, rng);
}

/// Generates a spanning tree, then opens 10% to 35% of the closed passages, and at least one.
pub fn generate_loops(grid: &mut MazeGrid, rng: &mut StableRng) {
    let lattice = Lattice::new(grid, rng);
    lattice.build_spanning_tree(grid, rng);
    let mut closed_passages = lattice.list_closed_passages(grid);
    for _ in 0..(closed_passages.len() * rng.sample_range(10, 35)).div_ceil(100) {
        let (from, to) = closed_passages.swap_remove(rng.sample_index(closed_passages.len()));
        lattice.open_passage(grid, from, to);
    }
}

/// Indices into a lattice's rows and columns.
type Junction = (usize, usize);

struct Lattice {
    rows: Vec<usize>,
    columns: Vec<usize>,
}

impl Lattice {
    fn new(grid: &MazeGrid, rng: &mut StableRng) -> Self {
        Self {
            rows: generate_lattice_lines(grid.row_count, rng),
            columns: generate_lattice_lines(grid.column_count, rng),
        }
    }

    fn get_cell(&self, (row, column): Junction) -> Option<Cell> {
        Some(Cell::new(*self.rows.get(row)?, *self.columns.get(column)?))
    }

    fn open_passage(&self, grid: &mut MazeGrid, from: Junction, to: Junction) {
        let (first, last) = (from.min(to), from.max(to));
        for row in self.rows[first.0]..=self.rows[last.0] {
            for column in self.columns[first.1]..=self.columns[last.1] {
                grid.tiles[Cell::new(row, column)] = Tile::Floor;
            }
        }
    }

    /// Runs the growing-tree algorithm. Extending the newest junction produces long passages;
    /// extending a random junction produces side branches.
    fn build_spanning_tree(&self, grid: &mut MazeGrid, rng: &mut StableRng) {
        let depth_first_percent = rng.sample_range(0, 80);
        let mut frontier = vec![(
            rng.sample_index(self.rows.len()),
            rng.sample_index(self.columns.len()),
        )];
        while !frontier.is_empty() {
            let index = if rng.sample_bool(depth_first_percent) {
                frontier.len() - 1
            } else {
                rng.sample_index(frontier.len())
            };
            let (row, column) = frontier[index];
            let neighbours = [
                (row.wrapping_sub(1), column),
                (row, column + 1),
                (row + 1, column),
                (row, column.wrapping_sub(1)),
            ];
            match rng.choose_matching_item(neighbours, |next| {
                self.get_cell(next).is_some_and(|cell| !grid.is_floor(cell))
            }) {
                Some(next) => {
                    self.open_passage(grid, (row, column), next);
                    frontier.push(next);
                }
                None => _ = frontier.remove(index),
            }
        }
    }

    fn list_closed_passages(&self, grid: &MazeGrid) -> Vec<(Junction, Junction)> {
        let mut closed_passages = Vec::new();
        for (row_index, &row) in self.rows.iter().enumerate() {
            for (column_index, &column) in self.columns.iter().enumerate() {
                let south = ((row_index + 1, column_index), Cell::new(row + 1, column));
                let east = ((row_index, column_index + 1), Cell::new(row, column + 1));
                for (next, wall) in [south, east] {
                    if self.get_cell(next).is_some() && !grid.is_floor(wall) {
                        closed_passages.push(((row_index, column_index), next));
                    }
                }
            }
        }
        closed_passages
    }
}

/// Returns the coordinates of the lattice lines, spaced two apart. If `side_length` is even, one
/// randomly chosen interior wall is two cells thick.
fn generate_lattice_lines(side_length: usize, rng: &mut StableRng) -> Vec<usize> {
    let line_count = (side_length - 1) / 2;
    let first_shifted_index = if side_length.is_multiple_of(2) {
        rng.sample_range(1, line_count - 1)
    } else {
        line_count
    };
    (0..line_count)
        .map(|index| 1 + 2 * index + usize::from(index >= first_shifted_index))
        .collect()
}
