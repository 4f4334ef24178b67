//! The `explorer` maze bot: builds a map and moves to the nearest cell that has an unknown
//! neighbour.

use std::io::{self, BufRead, Write};

use super::map::{BreadthFirstSearch, KnownMaze};
use super::maze_protocol::run_turn_loop;

pub fn run_bot(input: &mut dyn BufRead, output: &mut dyn Write, _seed: u64) -> io::Result<()> {
    let (mut map, mut search) = (KnownMaze::new(), BreadthFirstSearch::new());
    run_turn_loop(input, output, |view| {
        map.record_view(view)?;
        let step = view.find_move_to_door().or_else(|| {
            Some(
                search
                    .iter_by_distance(&map)
                    .find(|&(cell_index, _)| map.has_unknown_neighbour(cell_index))?
                    .1
                    .first_move,
            )
        })?;
        Some(map.apply_move(step))
    })
}
