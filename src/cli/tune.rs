//! `arena tune`: optimizes a bot's parameters. Also prints and exports stored tunings.

use anyhow::{Result, ensure};
use clap::Args;

use super::{CommandStatus, event, print_data, print_json, print_styled, report_error};
use crate::analysis::Results;
use crate::config::{EventFlags, tuning};
use crate::engine::UnplayableBotError;
use crate::event::TunedParameter;
use crate::report::TuningView;
use crate::report::export::{self, ExportFormat};
use crate::report::terminal::tuning as report;
use crate::report::view::PlaySummary;

/// Search for the values at which a bot is strongest, and test them on fresh courses
#[derive(Args)]
#[command(
    mut_arg("count", |count| count.help("How many courses the search plays; the test adds a quarter, or 100 if that is more [default: 1000]")),
    after_help = "\
Examples:
  arena tune bot.cpp --param DEPTH=1:8 --param RATE=0.0:1.0:0.2
  arena tune \"bot.py {A} --b={B}\" --param A=0:100 --param B=0.5:2.0 --vs house:explorer -n 4000

Each value reaches the bot as an environment variable, and in place of {NAME} in its arguments.")]
pub struct TuneArgs {
    /// The bot to tune
    bot: String,
    /// Extra paths from the shell's expansion of `--course mazes/*`
    #[arg(value_name = "MORE", hide = true)]
    extra_args: Vec<String>,
    /// A value to search for; may be repeated. Bounds with no decimal point mean whole numbers [default START: the middle]
    #[arg(long, value_name = "NAME=LOW:HIGH[:START]", required_unless_present = "resume", value_parser = tuning::parse_parameter)]
    param: Vec<TunedParameter>,
    /// Tune against this bot; may be repeated [default: the bot itself, with other values]
    #[arg(long, value_name = "BOT")]
    vs: Vec<String>,
    /// Go on with the tuning in --out, or this bot's newest, to its end or to a higher -n
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    flags: EventFlags,
}

impl TuneArgs {
    pub fn run(mut self) -> Result<CommandStatus> {
        let bots = self
            .flags
            .extract_course_args([vec![self.bot], self.extra_args].concat(), 1);
        ensure!(
            bots.len() == 1,
            "a tuning takes one bot, but got {bots:?}; quote a bot with its arguments, \
             and put --param before each parameter and --vs before each opponent"
        );
        let as_json = self.flags.json;
        let plan = tuning::build_tuning_plan(
            &[bots, self.vs].concat(),
            self.param,
            self.flags,
            self.resume,
        )?;
        let (event_outcome, interrupted) = match event::play_event(&plan) {
            Ok(Some(play_result)) => play_result,
            Ok(None) => return Ok(CommandStatus::Interrupted),
            Err(error) if error.is::<UnplayableBotError>() => {
                report_error(error);
                return Ok(CommandStatus::BotFailed);
            }
            Err(error) => return Err(error),
        };
        let play_summary = event::build_play_summary(&event_outcome, interrupted);
        print_tuning(&event_outcome.results, Some(play_summary), as_json)?;
        Ok(if interrupted {
            CommandStatus::Interrupted
        } else {
            CommandStatus::Done
        })
    }
}

pub fn build_tuning_view(
    results: &Results,
    play_summary: Option<PlaySummary>,
) -> Result<TuningView<'_>> {
    TuningView::from_results(
        results,
        &event::build_reproduction_flags(&results.event),
        play_summary,
    )
}

pub fn print_tuning(
    results: &Results,
    play_summary: Option<PlaySummary>,
    as_json: bool,
) -> Result<()> {
    let view = build_tuning_view(results, play_summary)?;
    if as_json {
        print_json(&view).map(drop)
    } else {
        print_styled(|out| report::write_tuning_summary(out, &view))
    }
}

pub fn export_parameters(
    results: &Results,
    format: ExportFormat,
    accepts_partial: bool,
) -> Result<CommandStatus> {
    let view = build_tuning_view(results, None)?;
    ensure!(
        accepts_partial || view.finished,
        "the tuning is unfinished; run its command again with --resume, or pass --partial for the best values so far"
    );
    print_data(|out| export::export_parameters(out, &view, format))
}
