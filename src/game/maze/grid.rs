//! The maze grid: tiles, cell coordinates, per-cell storage and breadth-first search.

use std::fmt;
use std::ops::{Index, IndexMut, RangeInclusive};

use super::Facing;
use crate::game::BotPosition;

/// The valid range of a maze's row count and column count, including the border.
pub const SIDE_LENGTH_RANGE: RangeInclusive<usize> = 5..=30;
pub const STRIDE: usize = 32;
const CELL_COUNT: usize = STRIDE * STRIDE;

/// The content of a maze cell. The discriminant is the tile's ASCII symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Tile {
    Wall = b'#',
    Floor = b'-',
    Door = b'e',
}

impl Tile {
    pub fn from_symbol(symbol: char) -> Option<Self> {
        [Self::Wall, Self::Floor, Self::Door]
            .into_iter()
            .find(|tile| tile.to_symbol() == symbol)
    }

    pub fn to_symbol(self) -> char {
        char::from(self as u8)
    }
}

/// A position in a grid, stored as `row * STRIDE + column`. Cells sort in row-major order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell(u16);

impl Cell {
    pub fn new(row: usize, column: usize) -> Self {
        Self((row * STRIDE + column) as u16)
    }

    pub fn get_row(self) -> usize {
        usize::from(self.0) / STRIDE
    }

    pub fn get_column(self) -> usize {
        usize::from(self.0) % STRIDE
    }

    /// Returns the cell `offset` indices away. An offset that leaves the maze wraps to the unused
    /// cells after its last row and column.
    pub fn add_offset(self, offset: isize) -> Self {
        Self(self.0.wrapping_add(offset as u16) % CELL_COUNT as u16)
    }

    pub fn get_neighbour(self, facing: Facing) -> Self {
        self.add_offset(facing.to_offset(STRIDE))
    }

    pub fn to_pose(self, facing: Facing) -> BotPosition {
        BotPosition {
            row: self.get_row() as i32,
            column: self.get_column() as i32,
            symbol: facing.to_arrow(),
        }
    }

    pub fn list_neighbours(self) -> [Self; 4] {
        Facing::ALL.map(|facing| self.get_neighbour(facing))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "row {}, column {}",
            self.get_row(),
            self.get_column()
        )
    }
}

/// A fixed-size array with one value per `Cell`.
#[derive(Clone)]
pub struct CellMap<T>([T; CELL_COUNT]);

impl<T: Copy> CellMap<T> {
    pub fn from_value(value: T) -> Self {
        Self([value; CELL_COUNT])
    }
}

impl<T> Index<Cell> for CellMap<T> {
    type Output = T;

    fn index(&self, cell: Cell) -> &T {
        &self.0[usize::from(cell.0)]
    }
}

impl<T> IndexMut<Cell> for CellMap<T> {
    fn index_mut(&mut self, cell: Cell) -> &mut T {
        &mut self.0[usize::from(cell.0)]
    }
}

/// The dimensions and tiles of a maze.
#[derive(Clone)]
pub struct MazeGrid {
    pub row_count: usize,
    pub column_count: usize,
    pub tiles: CellMap<Tile>,
}

/// The floor cells that are reachable from an origin cell.
pub struct ReachableCells {
    /// The reachable cells in order of distance, excluding the origin.
    pub cells: Vec<Cell>,
    /// The distance from the origin, in moves; 0 for the origin and for unreachable cells.
    pub distances: CellMap<u16>,
}

impl MazeGrid {
    pub fn create_solid(row_count: usize, column_count: usize) -> Self {
        Self {
            row_count,
            column_count,
            tiles: CellMap::from_value(Tile::Wall),
        }
    }

    pub fn is_floor(&self, cell: Cell) -> bool {
        self.tiles[cell] == Tile::Floor
    }

    /// Returns the number of borders that `cell` lies on: 0 in the interior, 1 on a side, 2 in a
    /// corner.
    pub fn count_borders_at(&self, cell: Cell) -> usize {
        usize::from([0, self.row_count - 1].contains(&cell.get_row()))
            + usize::from([0, self.column_count - 1].contains(&cell.get_column()))
    }

    /// Iterates over the cells inside the border, in row-major order.
    pub fn iter_interior(&self) -> impl Iterator<Item = Cell> + use<> {
        let column_count = self.column_count;
        (1..self.row_count - 1)
            .flat_map(move |row| (1..column_count - 1).map(move |column| Cell::new(row, column)))
    }

    /// Returns the non-corner border cells that are adjacent to a floor cell.
    pub fn list_door_candidates(&self) -> Vec<Cell> {
        let (bottom, right) = (self.row_count - 1, self.column_count - 1);
        let horizontal =
            (1..right).flat_map(|column| [Cell::new(0, column), Cell::new(bottom, column)]);
        let vertical = (1..bottom).flat_map(|row| [Cell::new(row, 0), Cell::new(row, right)]);
        horizontal
            .chain(vertical)
            .filter(|candidate| {
                candidate
                    .list_neighbours()
                    .into_iter()
                    .any(|cell| self.is_floor(cell))
            })
            .collect()
    }

    pub fn find_reachable_cells(&self, origin: Cell) -> ReachableCells {
        let mut distances = CellMap::from_value(0);
        let mut unvisited = self.tiles.clone();
        unvisited[origin] = Tile::Wall;
        let mut queue = [origin; CELL_COUNT];
        let (mut queue_head, mut queue_length) = (0, 1);
        while queue_head < queue_length {
            let cell = queue[queue_head];
            queue_head += 1;
            // Branchless, because branches that depend on the maze's layout are often mispredicted.
            for neighbour in cell.list_neighbours() {
                let is_new =
                    std::mem::replace(&mut unvisited[neighbour], Tile::Wall) == Tile::Floor;
                distances[neighbour] += u16::from(is_new) * (distances[cell] + 1);
                queue[queue_length] = neighbour;
                queue_length += usize::from(is_new);
            }
        }
        ReachableCells {
            cells: queue[1..queue_length].to_vec(),
            distances,
        }
    }

    /// Formats the grid as a course file, with the symbols of `markers` replacing the tiles of
    /// their cells.
    pub fn format_with_markers(&self, markers: impl IntoIterator<Item = (Cell, char)>) -> String {
        let mut text = String::with_capacity(self.row_count * (self.column_count + 1));
        for row in 0..self.row_count {
            text.extend(
                (0..self.column_count).map(|column| self.tiles[Cell::new(row, column)].to_symbol()),
            );
            text.push('\n');
        }
        for (cell, symbol) in markers {
            let byte_offset = cell.get_row() * (self.column_count + 1) + cell.get_column();
            text.replace_range(byte_offset..=byte_offset, symbol.encode_utf8(&mut [0; 4]));
        }
        text
    }
}
