//! `arena time`: judges and times each bot alone, optionally against a baseline.

use anyhow::{Result, ensure};
use clap::Args;

use super::{CommandStatus, bot_selector, event};
use crate::config::{EventFlags, EventRequest, values};
use crate::event::EventKind;
use crate::report::view::View;

/// Judge and time each bot alone; racetrack by default
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena time solver.py
  arena time fast.cpp slow.py house:optimal --repeat 5 --grid
  arena time v1.cpp v2.cpp v3.cpp --against previous
  arena time ./solver --course roads/*.txt --time-limit 1s

The exit status is 1 unless every run passed.")]
pub struct TimeArgs {
    /// Up to four are each compared with the first; more make one table
    #[arg(value_name = "BOT", required = true)]
    bots: Vec<String>,
    /// Play each course this many times, with the bots taking turns [default: 1]
    #[arg(long, value_name = "R", value_parser = values::parse_repeat_count)]
    repeat: Option<u32>,
    /// Go on with the timing in --out, or the newest of these bots: to a higher -n, or to its end
    #[arg(long)]
    resume: bool,
    /// Also show each bot on each course: pass or fail, the CPU time and its spread over repeats
    #[arg(long)]
    grid: bool,
    /// Compare each bot with this one, or with `previous`, with the one before it
    #[arg(long, value_name = "BOT|previous")]
    against: Option<String>,
    #[command(flatten)]
    flags: EventFlags,
}

impl TimeArgs {
    pub fn run(mut self) -> Result<CommandStatus> {
        let bots = self
            .flags
            .extract_course_args(std::mem::take(&mut self.bots), 1);
        ensure!(!bots.is_empty(), "only courses are named; name a bot too");
        let mut request = EventRequest::from_bots_and_opponents(&[], &bots)?;
        request.repeat_count = self.repeat;
        if self.resume {
            request = request.resume_stored_event(EventKind::Time, &self.flags)?;
        }
        let plan = request.into_plan(EventKind::Time, &self.flags)?;
        if let Some(selector) = &self.against {
            ensure!(
                plan.bots.len() > 1,
                "--against compares the solvers of one command, and there is only one; name the other too"
            );
            bot_selector::validate_baseline_selector(&plan.bots, selector)?;
        }
        event::run_event_with_printer(
            &plan,
            |view| self.print_with_baseline(view),
            |event, standings| {
                event::has_unplayable_bot(event)
                    || standings
                        .bots
                        .iter()
                        .any(|bot| bot.pass_count < bot.run_count)
            },
        )
    }

    fn print_with_baseline(&self, view: View<'_>) -> Result<()> {
        let Some(selector) = &self.against else {
            return self.print_view(view);
        };
        match bot_selector::resolve_baseline_choice(view.event, selector) {
            Ok(baseline_choice) => {
                let standings = view
                    .results
                    .compute_standings_against(Some(baseline_choice))?;
                self.print_view(view.with_standings(&standings))
            }
            // The baseline bot is unplayable. Prints the other bots' results before returning the
            // error.
            Err(error) => self.print_view(view).and(Err(error)),
        }
    }

    fn print_view(&self, view: View<'_>) -> Result<()> {
        if self.grid {
            event::print_summary_with_grid(view, self.flags.json)
        } else {
            event::print_summary(&view, self.flags.json)
        }
    }
}
