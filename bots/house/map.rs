//! A bot's map of the observed cells, in bot-relative coordinates: the bot starts at the centre,
//! facing north.

use super::maze_protocol::MazeView;
use crate::game::maze::{Facing, Move, Tile};

/// Side length of the map, in cells. It fits the largest maze for any start position.
pub const MAP_SIZE: usize = 64;

/// Index of a map cell: `MAP_SIZE * row + column`.
pub type CellIndex = usize;

/// The tiles that a bot has observed, and its current position and facing.
pub struct KnownMaze {
    tiles: Vec<Option<Tile>>,
    pub position: CellIndex,
    pub facing: Facing,
}

impl KnownMaze {
    pub fn new() -> Self {
        Self {
            tiles: vec![None; MAP_SIZE * MAP_SIZE],
            position: MAP_SIZE * (MAP_SIZE / 2) + MAP_SIZE / 2,
            facing: Facing::North,
        }
    }

    pub fn get_tile(&self, cell_index: CellIndex) -> Option<Tile> {
        self.tiles[cell_index]
    }

    /// Returns whether the 3x3 view centred on `cell_index` contains an unknown cell.
    pub fn has_unknown_neighbour(&self, cell_index: CellIndex) -> bool {
        list_view_indices(cell_index, Facing::North)
            .into_iter()
            .any(|neighbour| self.get_tile(neighbour).is_none())
    }

    /// Stores the tiles of `view`. Returns `None` if the bot's position is outside the extent of
    /// any valid maze.
    pub fn record_view(&mut self, view: &MazeView) -> Option<()> {
        let valid_range = 3..MAP_SIZE - 3;
        if !valid_range.contains(&(self.position / MAP_SIZE))
            || !valid_range.contains(&(self.position % MAP_SIZE))
        {
            return None;
        }
        for (cell_index, &tile) in list_view_indices(self.position, self.facing)
            .into_iter()
            .zip(view.0.as_flattened())
        {
            self.tiles[cell_index] = Some(tile);
        }
        Some(())
    }

    pub fn apply_move(&mut self, step: Move) -> Move {
        self.facing = self.facing.apply_move(step);
        self.position = get_adjacent_index(self.position, self.facing);
        step
    }
}

pub fn get_adjacent_index(cell_index: CellIndex, facing: Facing) -> CellIndex {
    cell_index.wrapping_add_signed(facing.to_offset(MAP_SIZE))
}

/// Returns the indices of the nine cells of the view from `cell_index` with `facing`, in row-major
/// order.
pub fn list_view_indices(cell_index: CellIndex, facing: Facing) -> [CellIndex; 9] {
    let offsets = facing.compute_view_offsets(MAP_SIZE);
    std::array::from_fn(|index| cell_index.wrapping_add_signed(offsets[index / 3][index % 3]))
}

/// A breadth-first search over the known floor, reused between turns to avoid allocation.
pub struct BreadthFirstSearch {
    routes: Vec<Option<Route>>,
    queue: Vec<CellIndex>,
    queue_head: usize,
}

/// The first move and the length of a shortest path from the bot to a cell.
#[derive(Clone, Copy)]
pub struct Route {
    pub first_move: Move,
    pub step_count: u16,
}

impl BreadthFirstSearch {
    pub fn new() -> Self {
        Self {
            routes: vec![None; MAP_SIZE * MAP_SIZE],
            queue: Vec::new(),
            queue_head: 0,
        }
    }

    /// Iterates over the reachable floor cells in order of distance from the bot. Ties prefer a
    /// forward first move, which never crosses cells that were just observed.
    pub fn iter_by_distance(
        &mut self,
        map: &KnownMaze,
    ) -> impl Iterator<Item = (CellIndex, Route)> {
        self.queue
            .drain(..)
            .for_each(|cell_index| self.routes[cell_index] = None);
        self.queue_head = 0;
        for first_move in [Move::Up, Move::Right, Move::Left, Move::Down] {
            self.enqueue_cell(
                map,
                get_adjacent_index(map.position, map.facing.apply_move(first_move)),
                Route {
                    first_move,
                    step_count: 1,
                },
            );
        }
        std::iter::from_fn(move || {
            let cell_index = *self.queue.get(self.queue_head)?;
            let route = self.routes[cell_index]?;
            self.queue_head += 1;
            for facing in Facing::ALL {
                self.enqueue_cell(
                    map,
                    get_adjacent_index(cell_index, facing),
                    Route {
                        step_count: route.step_count + 1,
                        ..route
                    },
                );
            }
            Some((cell_index, route))
        })
    }

    fn enqueue_cell(&mut self, map: &KnownMaze, cell_index: CellIndex, route: Route) {
        if map.get_tile(cell_index) == Some(Tile::Floor)
            && self.routes[cell_index].is_none()
            && cell_index != map.position
        {
            self.routes[cell_index] = Some(route);
            self.queue.push(cell_index);
        }
    }
}
