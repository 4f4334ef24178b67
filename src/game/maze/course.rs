//! `MazeTemplate`, a maze whose starts may be unspecified, and `Maze`, a fully specified course.

use super::grid::{Cell, MazeGrid, ReachableCells};
use super::run::MazeRun;
use super::{Facing, Tile};
use crate::game::rng::StableRng;
use crate::game::{Board, BotPosition, Course, CourseSource, FILE_STYLE, RunState};
use crate::model::{Digest, Seat};

/// The course file symbol of a start whose facing is chosen by the seed.
pub const RANDOM_FACING_SYMBOL: char = 'b';

/// A start position, with its facing if the course file specifies one.
#[derive(Clone, Copy)]
pub struct StartMarker {
    pub cell: Cell,
    pub facing: Option<Facing>,
}

/// A grid with at least two floor cells connected to its door, and at most two start markers on
/// those cells.
pub struct MazeTemplate {
    pub grid: MazeGrid,
    pub door: Cell,
    pub reachable: ReachableCells,
    pub start_markers: Vec<StartMarker>,
}

impl MazeTemplate {
    /// Builds a `Maze`, sampling any missing start from `candidate_cells`, which must have at least
    /// two elements.
    pub fn build_maze(
        &self,
        style: &'static str,
        candidate_cells: &[Cell],
        rng: &mut StableRng,
    ) -> Maze {
        let mut markers = self.start_markers.clone();
        while markers.len() < 2 {
            let cell = candidate_cells[rng.sample_index(candidate_cells.len())];
            if markers.iter().all(|marker| marker.cell != cell) {
                markers.push(StartMarker { cell, facing: None });
            }
        }
        // A course file identifies the seats only by the row-major order of their markers.
        markers.sort_by_key(|marker| marker.cell);
        let starts = [markers[0], markers[1]].map(|StartMarker { cell, facing }| SeatStart {
            cell,
            facing: facing.unwrap_or_else(|| Facing::ALL[rng.sample_index(4)]),
            par: self.reachable.distances[cell].into(),
        });
        Maze {
            grid: self.grid.clone(),
            door: self.door,
            starts,
            style,
        }
    }
}

impl CourseSource for MazeTemplate {
    fn generate_course(&self, seed: u64) -> Box<dyn Course> {
        Box::new(self.build_maze(
            FILE_STYLE,
            &self.reachable.cells,
            &mut StableRng::new("maze file", seed),
        ))
    }

    fn is_seed_dependent(&self) -> bool {
        self.start_markers
            .iter()
            .filter(|marker| marker.facing.is_some())
            .count()
            < 2
    }

    fn format_descriptor(&self) -> String {
        self.grid
            .format_with_markers(self.start_markers.iter().map(|marker| {
                (
                    marker.cell,
                    marker.facing.map_or(RANDOM_FACING_SYMBOL, Facing::to_arrow),
                )
            }))
    }
}

#[derive(Clone, Copy)]
struct SeatStart {
    cell: Cell,
    facing: Facing,
    par: u32,
}

/// A maze course with a fixed start cell and facing for each of its two seats.
pub struct Maze {
    grid: MazeGrid,
    door: Cell,
    starts: [SeatStart; 2],
    style: &'static str,
}

impl Maze {
    fn get_seat_start(&self, seat: Seat) -> SeatStart {
        self.starts[usize::from(seat) - 1]
    }

    fn count_cells(&self) -> usize {
        self.grid.row_count * self.grid.column_count
    }
}

impl Course for Maze {
    fn to_text(&self) -> String {
        self.grid.format_with_markers(
            self.starts
                .map(|start| (start.cell, start.facing.to_arrow())),
        )
    }

    fn compute_content_hash(&self) -> u64 {
        Digest::default().with_part(self.to_text()).to_u64()
    }

    fn get_style(&self) -> &'static str {
        self.style
    }

    fn get_size_category(&self) -> &'static str {
        match self.count_cells() {
            ..200 => "small",
            200..400 => "medium",
            _ => "large",
        }
    }

    fn get_par(&self, seat: Seat) -> Option<u32> {
        Some(self.get_seat_start(seat).par)
    }

    fn get_move_limit(&self) -> u32 {
        2 * self.count_cells() as u32
    }

    fn start_run(&self, seat: Seat) -> Box<dyn RunState + '_> {
        let SeatStart { cell, facing, .. } = self.get_seat_start(seat);
        Box::new(MazeRun::new(
            &self.grid,
            seat,
            cell,
            facing,
            self.get_move_limit(),
        ))
    }

    fn build_board(&self) -> Board {
        let rows = self
            .grid
            .format_with_markers([])
            .lines()
            .map(|line| (0, line.to_owned()))
            .collect();
        Board {
            rows,
            barrier_symbol: Tile::Wall.to_symbol(),
            is_scrolling: false,
            view_radius: Some(1),
        }
    }

    fn find_optimal_path(&self, seat: Seat) -> Vec<BotPosition> {
        let SeatStart { cell, facing, .. } = self.get_seat_start(seat);
        let distances = self.grid.find_reachable_cells(self.door).distances;
        let is_closer_to_door = |from: Cell, to: Cell| {
            to == self.door || (distances[to] > 0 && distances[to] < distances[from])
        };
        let find_next_step = |&(cell, _): &(Cell, Facing)| {
            let mut neighbours = Facing::ALL
                .into_iter()
                .map(|facing| (cell.get_neighbour(facing), facing));
            neighbours.find(|&(next, _)| cell != self.door && is_closer_to_door(cell, next))
        };
        std::iter::successors(Some((cell, facing)), find_next_step)
            .map(|(cell, facing)| cell.to_pose(facing))
            .collect()
    }
}
