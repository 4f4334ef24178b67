//! Checks a bot of a built-in game.

use std::io;

use super::{CheckStep, StepCallback, create_repeatability_step, diagnosis};
use crate::analysis::ReplayedRun;
use crate::build::Bot;
use crate::engine::{MatchError, MatchParticipants, Worker};
use crate::game::{Course, Game, maze};
use crate::model::{Mode, Run, Seat, Transcript};
use crate::rules::MatchState;
use crate::rules::built_in::{self, BuiltInMatch};

/// Runs and diagnoses one bot on a few small courses of a built-in game.
pub struct BuiltInCheck<'a> {
    pub worker: &'a mut Worker,
    pub game: &'static dyn Game,
    pub courses: &'a [(u64, Box<dyn Course>)],
    pub bot: &'a Bot,
    pub name: &'a str,
}

impl<'a> BuiltInCheck<'a> {
    pub fn iterate_starts(&self) -> impl Iterator<Item = (u64, &'a dyn Course, Seat)> + use<'a> {
        let seats = 1..=self.game.get_info().seat_count;
        self.courses
            .iter()
            .flat_map(move |(seed, course)| seats.clone().map(move |seat| (*seed, &**course, seat)))
    }

    pub async fn play_run(
        &mut self,
        seed: u64,
        course: &dyn Course,
        seat: Seat,
    ) -> Result<ReplayedRun, MatchError> {
        let game = self.game;
        let create_match = || Box::new(BuiltInMatch::new(game, course, seat..seat + 1)) as _;
        let (run, transcript) = self.play_match(create_match, seed, seat).await?;
        let trace = built_in::replay_run(game, course, seat, &run, &transcript.replies);
        let trace = trace.map_err(io::Error::other)?;
        Ok(ReplayedRun::new(self.name, seat, run, transcript, trace))
    }

    /// Plays the bot alone from `seat`, in the match that `create_match` returns.
    pub async fn play_match<'c>(
        &mut self,
        create_match: impl Fn() -> Box<dyn MatchState + 'c>,
        seed: u64,
        seat: Seat,
    ) -> Result<(Run, Transcript), MatchError> {
        let participants = MatchParticipants {
            bots: &[self.bot],
            first_seat: seat,
            referee: None,
            seed,
        };
        let mut played_match = self.worker.play_match(create_match, participants).await?;
        Ok((
            played_match.runs.remove(0),
            played_match.transcripts.remove(0),
        ))
    }

    pub async fn run_steps(&mut self, on_step: StepCallback<'_>) -> Result<(), MatchError> {
        let game_info = self.game.get_info();
        if self.bot.is_mode_assumed {
            on_step(CheckStep::Note(format!(
                "failed from every start, so its mode is unknown; it is assumed to be {}",
                self.bot.mode.as_str()
            )));
        } else if game_info.turn_protocol.is_some() {
            on_step(CheckStep::Passed(match self.bot.mode {
                Mode::PerMove => {
                    "is per-move: a new process for each turn, with its memory in files".into()
                }
                Mode::Persistent => "is persistent: one process for the whole run".into(),
            }));
        }
        self.report_file_warnings(on_step).await?;
        let mut replayed_runs = Vec::new();
        for (seed, course, seat) in self.iterate_starts() {
            let replayed = self.play_run(seed, course, seat).await?;
            let seat = if game_info.seat_count > 1 {
                format!(", seat {seat}")
            } else {
                String::new()
            };
            let run_verdict = &replayed.run.run_verdict;
            let summary = format!(
                "course {seed}{seat}: {}: {}",
                run_verdict.verdict, run_verdict.detail
            );
            if diagnosis::is_rule_violation(&run_verdict.verdict, game_info) {
                let cause = self.diagnose_failure(&replayed, (seed, course)).await?;
                on_step(CheckStep::from_failed_run(summary, replayed, cause));
                return Ok(());
            }
            on_step(if run_verdict.verdict == game_info.success_verdict {
                CheckStep::Passed(summary)
            } else {
                CheckStep::Note(summary)
            });
            replayed_runs.push(replayed);
        }
        if game_info.name == maze::NAME
            && let Some(step) = self.diagnose_trapped_runs(&mut replayed_runs).await?
        {
            let is_failure = matches!(step, CheckStep::Failed { .. });
            on_step(step);
            if is_failure {
                return Ok(());
            }
        }
        let (seed, course) = &self.courses[0];
        // Restart the fork server: its forks share one memory layout, which would hide
        // nondeterminism that depends on object addresses.
        self.worker.reset_supervisors();
        let repeated_run = self.play_run(*seed, &**course, 1).await?;
        on_step(create_repeatability_step(
            repeated_run.replies == replayed_runs[0].replies,
        ));
        Ok(())
    }
}
