//! The house bots, which are compiled into the binary. They run as subprocesses and receive the
//! same input as any other bot.
//!
//! `BOTS` lists one `HouseBot` per bot, and `find_house_bot` looks up a bot by name.
//! `maze_protocol` and `road_protocol` implement each game's I/O, and `map` has the `KnownMaze`
//! that `explorer` and `champion` both use.

mod cautious;
mod champion;
mod explorer;
mod map;
mod maze_protocol;
mod optimal;
mod random;
mod road_protocol;
#[cfg(test)]
mod tests;
mod wall_follower;

use std::io::{self, BufRead, Write};

use crate::game::{maze, racetrack};

/// The metadata and entry point of a built-in bot.
pub struct HouseBot {
    pub name: &'static str,
    pub game: &'static str,
    pub description: &'static str,
    /// Incremented whenever the bot's behaviour changes, so that its stored runs are not reused. A
    /// golden test enforces this.
    pub revision: u32,
    /// Plays one run. `seed` is its only source of randomness.
    pub run: fn(input: &mut dyn BufRead, output: &mut dyn Write, seed: u64) -> io::Result<()>,
}

pub const BOTS: &[HouseBot] = &[
    HouseBot {
        name: "random",
        game: maze::NAME,
        description: "steps at random, but never into a wall",
        revision: 1,
        run: random::run_bot,
    },
    HouseBot {
        name: "wall-follower",
        game: maze::NAME,
        description: "keeps its right hand on a wall, and can circle a pillar for ever",
        revision: 1,
        run: wall_follower::run_bot,
    },
    HouseBot {
        name: "explorer",
        game: maze::NAME,
        description: "draws a map, and walks to the nearest place that shows it something new",
        revision: 1,
        run: explorer::run_bot,
    },
    HouseBot {
        name: "champion",
        game: maze::NAME,
        description: "works out where the border may lie, and goes where the door is likeliest",
        revision: 1,
        run: champion::run_bot,
    },
    HouseBot {
        name: "cautious",
        game: racetrack::NAME,
        description: "drives as fast as it can while still able to stop",
        revision: 1,
        run: cautious::run_bot,
    },
    HouseBot {
        name: "optimal",
        game: racetrack::NAME,
        description: "searches every drive, and always equals par",
        revision: 1,
        run: optimal::run_bot,
    },
];

pub fn find_house_bot(name: &str) -> Option<&'static HouseBot> {
    BOTS.iter().find(|bot| bot.name == name)
}

fn create_input_error(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}
