//! The `random` maze bot: chooses uniformly among the moves that do not hit a wall.

use std::io::{self, BufRead, Write};

use super::maze_protocol::run_turn_loop;
use crate::game::maze::Move;
use crate::game::rng::StableRng;

pub fn run_bot(input: &mut dyn BufRead, output: &mut dyn Write, seed: u64) -> io::Result<()> {
    let mut rng = StableRng::new("random", seed);
    run_turn_loop(input, output, |view| {
        rng.choose_matching_item(Move::ALL, |step| view.is_open(step))
    })
}
