//! The `wall-follower` maze bot: applies the right-hand rule.

use std::io::{self, BufRead, Write};

use super::maze_protocol::run_turn_loop;
use crate::game::maze::Move;

pub fn run_bot(input: &mut dyn BufRead, output: &mut dyn Write, _seed: u64) -> io::Result<()> {
    let mut has_wall = false;
    run_turn_loop(input, output, |view| {
        // Always turning right on open floor would loop forever, so move forward until a wall is
        // adjacent.
        has_wall |= !view.is_open(Move::Right);
        let move_order = if has_wall {
            [Move::Right, Move::Up, Move::Left, Move::Down]
        } else {
            has_wall = !view.is_open(Move::Up);
            [Move::Up, Move::Left, Move::Down, Move::Right]
        };
        view.find_move_to_door()
            .or_else(|| move_order.into_iter().find(|&step| view.is_open(step)))
    })
}
