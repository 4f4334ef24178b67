//! The turn loop of a persistent maze bot.

use std::io::{self, BufRead, Read, Write};

use super::create_input_error;
use crate::game::maze::{Move, Tile};

/// The 3x3 cells centred on the bot, rotated so that the bot faces up.
pub struct MazeView(pub [[Tile; 3]; 3]);

impl MazeView {
    /// Returns the tile that `step` would move onto.
    pub fn get_target_tile(&self, step: Move) -> Tile {
        let (row, column) = [(0, 1), (1, 2), (2, 1), (1, 0)][step as usize];
        self.0[row][column]
    }

    pub fn is_open(&self, step: Move) -> bool {
        self.get_target_tile(step) != Tile::Wall
    }

    /// Returns the first move towards a door that is in the view and at most two steps away.
    pub fn find_move_to_door(&self) -> Option<Move> {
        let corners = [self.0[0][0], self.0[0][2], self.0[2][2], self.0[2][0]];
        let has_adjacent_door = |step: Move| {
            [0, 1]
                .map(|side| corners[(step as usize + side) % 4])
                .contains(&Tile::Door)
        };
        Move::ALL.into_iter().find(|&step| {
            self.get_target_tile(step) == Tile::Door
                || self.is_open(step) && has_adjacent_door(step)
        })
    }
}

/// Reads a view and writes a move until `input` reaches EOF. `choose_move` returns `None` if the
/// views are inconsistent with a solvable maze.
pub fn run_turn_loop(
    input: &mut dyn BufRead,
    output: &mut dyn Write,
    mut choose_move: impl FnMut(&MazeView) -> Option<Move>,
) -> io::Result<()> {
    let mut line = Vec::new();
    while let Some(view) = read_turn(input, &mut line)? {
        let step = choose_move(&view)
            .ok_or_else(|| create_input_error("these views are not of a maze with a way out"))?;
        output.write_all(step.as_str().as_bytes())?;
        output.write_all(b"\n")?;
        output.flush()?;
    }
    Ok(())
}

fn read_turn(input: &mut dyn BufRead, buffer: &mut Vec<u8>) -> io::Result<Option<MazeView>> {
    let Some(seat) = read_line(input, buffer)? else {
        return Ok(None);
    };
    if !matches!(seat, b"1" | b"2") {
        return Err(create_unexpected_line_error(seat, "the seat, 1 or 2"));
    }
    let mut view = [[Tile::Floor; 3]; 3];
    for row in &mut view {
        let line = read_line(input, buffer)?
            .ok_or_else(|| create_input_error("the input ends in the middle of a view"))?;
        *row = parse_view_row(line).ok_or_else(|| {
            create_unexpected_line_error(line, "a row of the view, three of #, - and e")
        })?;
    }
    Ok(Some(MazeView(view)))
}

fn parse_view_row(line: &[u8]) -> Option<[Tile; 3]> {
    // The problem statement's diagrams, which users type in as input, show the bot as `b`.
    let parse_tile = |symbol: u8| {
        if symbol == b'b' {
            Some(Tile::Floor)
        } else {
            Tile::from_symbol(symbol.into())
        }
    };
    let &[left, middle, right] = line else {
        return None;
    };
    Some([parse_tile(left)?, parse_tile(middle)?, parse_tile(right)?])
}

/// Reads the next non-blank line into `buffer` and returns it trimmed. Returns `None` at EOF.
fn read_line<'a>(input: &mut dyn BufRead, buffer: &'a mut Vec<u8>) -> io::Result<Option<&'a [u8]>> {
    const MAX_LINE_BYTES: u64 = 80;
    buffer.clear();
    while buffer.trim_ascii().is_empty() {
        buffer.clear();
        if input.take(MAX_LINE_BYTES).read_until(b'\n', buffer)? == 0 {
            return Ok(None);
        }
    }
    Ok(Some(buffer.trim_ascii()))
}

fn create_unexpected_line_error(line: &[u8], expected: &str) -> io::Error {
    create_input_error(format!(
        "expected {expected}, but read {:?}",
        String::from_utf8_lossy(line)
    ))
}
