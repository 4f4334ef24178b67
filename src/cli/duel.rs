//! `arena duel`: plays two bots against each other, optionally with an SPRT for early stopping.

use anyhow::{Result, anyhow, ensure};
use clap::Args;

use super::{CommandStatus, event};
use crate::config::{EventFlags, EventRequest};
use crate::event::EventKind;
use crate::stats::{EloModel, Sprt};

/// Pit two bots against each other, from every seat of each course
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena duel mine.py house:explorer
  arena duel new=v2/bot.cpp old=v1/bot.cpp --sprt
  arena duel a.py b.py --referee connect-four/referee.py -n 50")]
pub struct DuelArgs {
    /// The bot that the answer is about
    #[arg(value_name = "A")]
    first: String,
    /// Its opponent
    #[arg(value_name = "B")]
    second: String,
    /// Extra paths from the shell's expansion of `--course mazes/*`
    #[arg(value_name = "MORE", hide = true)]
    extra_args: Vec<String>,
    /// In a refereed game, put A and then B against this bot; may be repeated [default: B fills a table of three or more]
    #[arg(long, value_name = "BOT")]
    vs: Vec<String>,
    /// Go on with the duel in --out, or the newest of these bots: to a higher -n, or to its end
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    flags: EventFlags,
    #[command(flatten)]
    sprt_args: SprtArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Early stopping")]
struct SprtArgs {
    /// Play until it is clear whether A is stronger; with no cap, unless -n sets one
    #[arg(long)]
    sprt: bool,
    #[arg(long, value_name = "ELO", requires = "sprt", allow_negative_numbers = true, help = format_help_with_default("The lead that counts as not stronger", Sprt::default().elo0))]
    elo0: Option<f64>,
    #[arg(long, value_name = "ELO", requires = "sprt", allow_negative_numbers = true, help = format_help_with_default("The lead that counts as stronger; halving it takes four times as many courses", Sprt::default().elo1))]
    elo1: Option<f64>,
    #[arg(long, value_name = "P", requires = "sprt", help = format_help_with_default("The probability of \"stronger\" at a lead of elo0", Sprt::default().alpha))]
    alpha: Option<f64>,
    #[arg(long, value_name = "P", requires = "sprt", help = format_help_with_default("The probability of \"not stronger\" at a lead of elo1", Sprt::default().beta))]
    beta: Option<f64>,
    /// The scale of elo0 and elo1 [default: normalized]
    #[arg(long, value_name = "MODEL", requires = "sprt", value_parser = ["normalized", "logistic"])]
    elo_model: Option<String>,
}

fn format_help_with_default(help: &str, default: f64) -> String {
    format!("{help} [default: {default}]")
}

impl SprtArgs {
    /// Builds the SPRT parameters from the flags. Omitted flags take their values from
    /// `resumed_sprt`, or else the defaults. Returns `resumed_sprt` unchanged without `--sprt`.
    fn resolve_sprt(self, resumed_sprt: Option<Sprt>) -> Result<Option<Sprt>> {
        if !self.sprt {
            return Ok(resumed_sprt);
        }
        let defaults = resumed_sprt.unwrap_or_default();
        let sprt = Sprt {
            elo0: self.elo0.unwrap_or(defaults.elo0),
            elo1: self.elo1.unwrap_or(defaults.elo1),
            alpha: self.alpha.unwrap_or(defaults.alpha),
            beta: self.beta.unwrap_or(defaults.beta),
            model: match self.elo_model.as_deref() {
                Some("logistic") => EloModel::Logistic,
                Some(_) => EloModel::Normalized,
                None => defaults.model,
            },
        };
        sprt.validate_settings().map_err(|error| anyhow!(error))?;
        Ok(Some(sprt))
    }
}

impl DuelArgs {
    pub fn run(mut self) -> Result<CommandStatus> {
        let bots = self
            .flags
            .extract_course_args([vec![self.first, self.second], self.extra_args].concat(), 2);
        ensure!(
            bots.len() == 2,
            "a duel takes two bots, but got {bots:?}; quote a command, put --course before courses, \
             and rank more bots with `arena ladder`"
        );
        let mut request = EventRequest::from_bots_and_opponents(&bots, &self.vs)?;
        if self.resume {
            request = request.resume_stored_event(EventKind::Duel, &self.flags)?;
        }
        request.sprt = self.sprt_args.resolve_sprt(request.sprt)?;
        let plan = request.into_plan(EventKind::Duel, &self.flags)?;
        event::run_event(&plan, self.flags.json, |event, _| {
            event::has_unplayable_bot(event)
        })
    }
}
