//! `arena gen`: generates the course for a seed and prints it in the course file format.

use anyhow::Result;
use clap::Args;

use super::{CommandStatus, print_data, print_message};
use crate::config::{GeneratorFlags, values};
use crate::engine::{GameChoice, generate_random_seed};
use crate::game::{Game, GeneratorSettings};

/// Print the course of a seed, as a course file
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena gen maze --seed 7
  arena gen racetrack --seed 7 --length 60 > road.txt")]
pub struct GenerateArgs {
    /// maze or racetrack
    #[arg(value_parser = values::parse_game)]
    game: &'static dyn Game,
    /// The course's seed [default: drawn at random]
    #[arg(long, value_name = "S", value_parser = values::parse_seed)]
    seed: Option<u64>,
    #[command(flatten)]
    generator_flags: GeneratorFlags,
}

impl GenerateArgs {
    pub fn run(self) -> Result<CommandStatus> {
        let settings = self.generator_flags.override_settings(
            GeneratorSettings::default(),
            &GameChoice::BuiltIn(self.game),
        )?;
        let seed = self.seed.unwrap_or_else(generate_random_seed);
        if self.seed.is_none() {
            print_message(&format!("seed {seed}"));
        }
        print_data(|out| {
            Ok(out.write_all(
                self.game
                    .create_generator(&settings)
                    .generate_course(seed)
                    .to_text()
                    .as_bytes(),
            )?)
        })
    }
}
