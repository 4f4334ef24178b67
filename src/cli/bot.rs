//! `arena bot`: runs a house bot on stdin and stdout.

use std::io;

use anyhow::Result;
use clap::Args;

use super::CommandStatus;
use crate::bot::BotSource;
use crate::house::{self, HouseBot};

/// Run a house bot on stdin and stdout
#[derive(Args)]
#[command(after_help = format_house_bot_list())]
pub struct BotArgs {
    /// One of the bots below
    #[arg(value_parser = |name: &str| BotSource::find_house_bot(name.trim_start_matches("house:")))]
    name: &'static HouseBot,
}

fn format_house_bot_list() -> String {
    let lines = house::BOTS
        .iter()
        .map(|bot| format!("  {:14} {:10} {}\n", bot.name, bot.game, bot.description));
    format!(
        "House bots:\n{}\nExample:\n  arena bot optimal < road.txt",
        lines.collect::<String>()
    )
}

/// Runs the house bot without clap if the arguments are exactly `bot NAME`; otherwise returns
/// `None`. A house bot starts once per run, and building the clap parser would dominate its startup
/// time.
pub fn try_run_fast_path() -> Option<Result<CommandStatus>> {
    let [_, command, name] = <[_; 3]>::try_from(std::env::args_os().collect::<Vec<_>>()).ok()?;
    let name = house::find_house_bot(name.to_str()?).filter(|_| command == "bot")?;
    Some(BotArgs { name }.run())
}

impl BotArgs {
    pub fn run(self) -> Result<CommandStatus> {
        let seed = std::env::var("ARENA_SEED")
            .ok()
            .and_then(|seed| seed.parse().ok())
            .unwrap_or(0);
        (self.name.run)(
            &mut io::stdin().lock(),
            &mut io::BufWriter::new(io::stdout().lock()),
            seed,
        )?;
        Ok(CommandStatus::Done)
    }
}
