//! The `optimal` racetrack bot: uses the exact solver, so its move count always equals par.

use std::io::{self, BufRead, Write};

use super::cautious;
use super::road_protocol::run_solver;
use crate::game::racetrack::find_optimal_moves;

pub fn run_bot(input: &mut dyn BufRead, output: &mut dyn Write, _seed: u64) -> io::Result<()> {
    // If the road is impassable, fall back to the safe moves of `cautious`.
    run_solver(input, output, |road| {
        find_optimal_moves(road).unwrap_or_else(|| cautious::plan_moves(road))
    })
}
