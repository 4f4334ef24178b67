//! Applies one bot's moves to a maze and determines the run's verdict.

use super::grid::{Cell, MazeGrid, STRIDE};
use super::{ESCAPED, Facing, HIT_WALL, Move, TRAPPED, Tile};
use crate::game::{BotPosition, RunState};
use crate::model::{Fault, RunVerdict, Seat, Verdict, format_count};

/// The state of one bot's run in a maze.
pub struct MazeRun<'a> {
    grid: &'a MazeGrid,
    start: (Cell, Facing),
    cell: Cell,
    facing: Facing,
    move_limit: u32,
    moves: Vec<Move>,
    /// The bot's next input: the seat line and the three view lines, updated in place.
    input: [u8; 14],
}

impl<'a> MazeRun<'a> {
    pub fn new(
        grid: &'a MazeGrid,
        seat: Seat,
        cell: Cell,
        facing: Facing,
        move_limit: u32,
    ) -> Self {
        let mut input = [b'\n'; 14];
        input[0] = b'0' + seat;
        let mut run = Self {
            grid,
            start: (cell, facing),
            cell,
            facing,
            move_limit,
            moves: Vec::with_capacity(move_limit as usize),
            input,
        };
        run.update_view();
        run
    }

    fn update_view(&mut self) {
        for (line, offsets) in self.input[2..]
            .as_chunks_mut::<4>()
            .0
            .iter_mut()
            .zip(self.facing.compute_view_offsets(STRIDE))
        {
            line[..3].copy_from_slice(
                &offsets.map(|offset| self.grid.tiles[self.cell.add_offset(offset)] as u8),
            );
        }
    }

    fn apply_move(&mut self, step: Move) -> Option<RunVerdict> {
        self.moves.push(step);
        let move_count = self.moves.len();
        self.facing = self.facing.apply_move(step);
        let target = self.cell.get_neighbour(self.facing);
        match self.grid.tiles[target] {
            Tile::Wall => {
                let detail = format!(
                    "move {move_count}: {} from {} runs into a wall",
                    step.as_str(),
                    self.cell
                );
                Some(RunVerdict::new(HIT_WALL, detail))
            }
            Tile::Door => Some(RunVerdict::new(
                ESCAPED,
                format!("reached the door in {}", format_count(move_count, "move")),
            )),
            Tile::Floor => {
                self.cell = target;
                self.update_view();
                (self.get_move_count() >= self.move_limit).then(|| {
                    RunVerdict::new(
                        TRAPPED,
                        format!("still inside after {move_count} moves, the most allowed"),
                    )
                })
            }
        }
    }
}

impl RunState for MazeRun<'_> {
    fn get_input(&self) -> &[u8] {
        &self.input
    }

    fn apply_reply(&mut self, reply: &str) -> Option<RunVerdict> {
        let Some(step) = Move::from_line(reply.as_bytes()) else {
            let fault = Fault::UnknownMove {
                output: reply.to_owned(),
            };
            return Some(RunVerdict::from_fault(
                Verdict::BAD_REPLY,
                Some(self.get_move_count() + 1),
                fault,
            ));
        };
        self.apply_move(step)
    }

    fn get_move_count(&self) -> u32 {
        self.moves.len() as u32
    }

    fn list_replies(&self) -> Vec<&'static str> {
        self.moves.iter().map(|step| step.as_str()).collect()
    }

    fn compute_path(&self) -> Vec<BotPosition> {
        let (mut cell, mut facing) = self.start;
        let mut path = vec![cell.to_pose(facing)];
        for &step in &self.moves {
            facing = facing.apply_move(step);
            cell = cell.get_neighbour(facing);
            path.push(cell.to_pose(facing));
        }
        path
    }
}
