//! `arena check`: tests one bot, a referee, or every bot of a ladder config, and reports the
//! problems.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use itertools::Itertools;

use super::{CommandStatus, print_json, print_message, print_styled};
use crate::build::CachedErrorPolicy;
use crate::config::{
    EventFlags, EventRequest, GameFlags, LimitFlags, is_config, read_ladder_config,
};
use crate::engine::EngineEvent;
use crate::event::EventKind;
use crate::process::interrupt::Interrupt;
use crate::report::terminal::progress::ProgressDisplay;
use crate::{check, report};

/// Try a bot step by step, or every bot of a config, and say what to fix; maze by default
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena check mine.py
  arena check solver.cpp --game racetrack
  arena check class.toml
  arena check --referee referee.py
  arena check mine.py --referee referee.py")]
pub struct CheckArgs {
    /// The bot to try, or a ladder's .toml config; with none, the referee is tried alone
    #[arg(required_unless_present = "referee")]
    bot: Option<String>,
    /// For a config: print one JSON object instead of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    game: GameFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

impl CheckArgs {
    pub fn run(self) -> Result<CommandStatus> {
        let flags = EventFlags {
            game: self.game,
            limits: self.limits,
            json: self.json,
            ..EventFlags::default()
        };
        let bot_path = self.bot.as_deref().map(Path::new);
        if let Some(config_path) = bot_path.filter(|path| is_config(path)) {
            return check_config(config_path, &flags);
        }
        ensure!(
            !flags.json,
            "--json is for checking a config; leave it out, or list the bot in a .toml config"
        );
        let has_bot = self.bot.is_some();
        let bots = self
            .bot
            .map_or_else(check::list_stub_bot_commands, |bot| vec![bot]);
        let request = EventRequest {
            generator_settings: check::create_small_course_settings(),
            ..EventRequest::from_bots(&bots)?
        };
        let mut plan = request.into_plan(EventKind::Duel, &flags)?;
        plan.cached_error_policy = CachedErrorPolicy::Discard;
        let interrupt = Interrupt::install_handlers()?;
        // Write errors are ignored, so that the exit status reports the result even if stdout is
        // closed.
        let on_step = |step| {
            drop(print_styled(|out| {
                write!(out, "{}", report::terminal::check::format_check_step(&step))
            }))
        };
        Ok(
            match check::run_check(&plan, has_bot, &interrupt, &on_step)? {
                _ if interrupt.is_requested() => CommandStatus::Interrupted,
                true => CommandStatus::Done,
                false => CommandStatus::BotFailed,
            },
        )
    }
}

fn check_config(config_path: &Path, flags: &EventFlags) -> Result<CommandStatus> {
    let request = EventRequest {
        generator_settings: check::create_small_course_settings(),
        ..read_ladder_config(config_path, &flags.game)?
    };
    if !request.skipped_files.is_empty() {
        let skipped = request.skipped_files.iter().map(|path| path.display());
        print_message(&format!("Not taken for bots: {}", skipped.format(", ")));
    }
    let mut plan = request.into_plan(EventKind::Ladder, flags)?;
    plan.cached_error_policy = CachedErrorPolicy::Discard;
    let interrupt = Interrupt::install_handlers()?;
    let mut progress = ProgressDisplay::default();
    let batch_check =
        check::batch::run_batch_check(&plan, &interrupt, &mut |checked_count, total_count| {
            progress.handle_engine_event(EngineEvent::Preparing(checked_count, total_count));
        });
    drop(progress);
    let Some(batch_check) = batch_check? else {
        return Ok(CommandStatus::Interrupted);
    };
    // Write errors are ignored, so that the exit status reports the result even if stdout is
    // closed.
    if flags.json {
        drop(print_json(&batch_check));
    } else {
        drop(print_styled(|out| {
            report::terminal::batch_check::write_batch_check(out, &batch_check)
        }));
    }
    Ok(match batch_check.count_problems() {
        0 => CommandStatus::Done,
        _ => CommandStatus::BotFailed,
    })
}
