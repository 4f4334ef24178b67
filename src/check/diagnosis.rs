//! Infers the likely cause of a failed run from its verdict and the bot's output.

use itertools::Itertools;

use super::BuiltInCheck;
use super::cause::LikelyCause;
use super::signal::FatalSignal;
use crate::analysis::ReplayedRun;
use crate::build::{Bot, UnplayableReason};
use crate::diagnostics::ErrorPattern;
use crate::engine::MatchError;
use crate::game::{self, Course, GameInfo, maze, racetrack};
use crate::model::{Deadline, Fault, Hint, IncompleteReply, LogStream, Mode, Timeout, Verdict};

/// The number of sample starts that are played to determine whether a bot was written for this
/// game.
const SAMPLE_START_COUNT: u64 = 6;

/// Returns whether `verdict` indicates a rule violation, as opposed to success or legal but poor
/// play.
pub fn is_rule_violation(verdict: &Verdict, game_info: &GameInfo) -> bool {
    ![
        &game_info.success_verdict,
        &maze::TRAPPED,
        &racetrack::TOO_SLOW,
    ]
    .contains(&verdict)
}

/// Returns the likely cause of `reason`, or `None` for the reasons whose own message already
/// suggests a fix.
pub fn diagnose_unplayable(reason: &UnplayableReason) -> Option<String> {
    let cause = match reason {
        UnplayableReason::NotFlushing => {
            "it does not flush its output, or it waits for more input and reads to the end \
             before it answers"
        }
        UnplayableReason::Python2 { .. } => "it is Python 2 source, and no python2 is installed",
        _ => return None,
    };
    Some(cause.into())
}

pub fn collect_output(replayed: &ReplayedRun, stream: LogStream) -> String {
    replayed
        .get_log_entries(replayed.inputs.len())
        .filter(|entry| entry.stream == stream)
        .map(|entry| entry.text.as_str())
        .collect()
}

/// Returns whether the last input to a persistent bot lacks a trailing newline, which blocks a
/// line-based read indefinitely.
pub fn has_unterminated_input(replayed: &ReplayedRun, mode: Mode) -> bool {
    mode == Mode::Persistent
        && replayed
            .inputs
            .last()
            .is_some_and(|input| !input.is_empty() && !input.ends_with('\n'))
}

pub fn is_startup_timeout(replayed: &ReplayedRun) -> bool {
    let run_verdict = &replayed.run.run_verdict;
    let timeout = run_verdict.fault().and_then(Fault::get_timeout);
    run_verdict.verdict == Verdict::TIMEOUT
        && timeout.is_some_and(|timeout| timeout.deadline == Deadline::Startup)
}

/// Returns the likely cause of the failure in `replayed`, considering only game-independent causes.
pub fn diagnose_generic_failure(replayed: &ReplayedRun, bot: &Bot) -> Option<LikelyCause> {
    let (run_verdict, mode) = (&replayed.run.run_verdict, bot.mode);
    let stderr = collect_output(replayed, LogStream::Stderr);
    let has_stdout = !collect_output(replayed, LogStream::Stdout).is_empty();
    let is_timeout = run_verdict.verdict == Verdict::TIMEOUT;
    let timeout = run_verdict.fault().and_then(Fault::get_timeout);
    let deadline = timeout.map(|timeout| timeout.deadline);
    // An error on stderr counts only if the bot exited: a bot that went on to reply has recovered
    // from it.
    let has_exited = matches!(run_verdict.fault(), Some(Fault::Exited { .. }));
    let has_read_past_eof = has_exited && ErrorPattern::EndOfInput.matches_text(&stderr);
    Some(match run_verdict.fault() {
        Some(Fault::Exited {
            hint: Some(hint), ..
        }) if *hint != Hint::FileAccessDenied => LikelyCause::Hint(hint.clone()),
        Some(fault @ Fault::MoveAfterPrompt { .. }) => LikelyCause::PromptBeforeMove(fault.clone()),
        _ if ErrorPattern::FileDenied.matches_text(&stderr) => LikelyCause::OutsideWorkDirectory,
        _ if has_read_past_eof && has_stdout => LikelyCause::NoCompleteLine,
        _ if has_exited && ErrorPattern::MissingFile.matches_text(&stderr) => {
            LikelyCause::MissingFile
        }
        Some(fault) if let Some(signal) = FatalSignal::from_fault(fault, &stderr, bot) => {
            LikelyCause::Signal(signal)
        }
        _ if deadline == Some(Deadline::Run) => LikelyCause::RunTimeout,
        _ if is_timeout && has_unterminated_input(replayed, mode) => LikelyCause::InputLacksNewline,
        Some(fault) if fault.get_exit_code().is_some() && has_stdout && stderr.is_empty() => {
            LikelyCause::ExitStatus
        }
        _ if is_startup_timeout(replayed) => LikelyCause::StartupTimeout,
        _ if has_read_past_eof => LikelyCause::ReadsPastEof,
        Some(Fault::NoNewline { .. }) => LikelyCause::ReplyLacksNewline,
        Some(Fault::DidNotExit(_)) => LikelyCause::NoExitAfterReply,
        Some(Fault::TwoMoves { .. }) => LikelyCause::MultipleMoves,
        _ if is_timeout && timeout.is_some_and(Timeout::is_cpu_bound) => {
            LikelyCause::CpuBoundTimeout
        }
        Some(Fault::PartialReplyTimeout {
            incomplete_reply:
                IncompleteReply::Lines {
                    received_count: 1..,
                    ..
                }
                | IncompleteReply::Marker {
                    received_count: 1..,
                    ..
                },
            ..
        }) => LikelyCause::TooFewLines,
        _ if is_timeout && mode == Mode::Persistent => LikelyCause::IdlePersistent,
        _ if is_timeout => LikelyCause::IdlePerMove,
        _ if run_verdict.verdict == Verdict::OUT_OF_MEMORY => LikelyCause::OutOfMemory,
        _ => return None,
    })
}

impl BuiltInCheck<'_> {
    pub(super) async fn diagnose_failure(
        &mut self,
        replayed: &ReplayedRun,
        course: (u64, &dyn Course),
    ) -> Result<Option<String>, MatchError> {
        let generic_cause = diagnose_generic_failure(replayed, self.bot);
        let name = self.game.get_info().name;
        let other_game = game::get_other_game(name);
        let other_name = other_game.get_info().name;
        // Skip the other game for a slow bot, which would only time out again.
        let is_slow = matches!(
            generic_cause,
            Some(LikelyCause::StartupTimeout | LikelyCause::CpuBoundTimeout)
        );
        if !is_slow && self.can_play_other_game(other_game, replayed).await? {
            return Ok(Some(format!(
                "it plays {other_name}, but was tried on {name}: add --game {other_name}"
            )));
        }
        let cause = match name {
            maze::NAME => {
                let generic_cause =
                    generic_cause.or_else(|| diagnose_exit_after_one_move(replayed, self.bot.mode));
                self.diagnose_maze_failure(replayed, course, generic_cause)
                    .await?
            }
            _ => generic_cause
                .map(|cause| cause.to_string())
                .or_else(|| diagnose_racetrack_failure(replayed)),
        };
        if cause.is_some() || replayed.run.move_count > 0 || self.can_move_from_any_start().await? {
            return Ok(cause);
        }
        Ok(Some(format!(
            "it failed on its first input. If it plays {other_name} and not {name}, add --game {other_name}"
        )))
    }

    /// Returns whether the bot makes a move from at least one start, which shows that it was
    /// written for this game.
    pub(super) async fn can_move_from_any_start(&mut self) -> Result<bool, MatchError> {
        let samples = self
            .game
            .get_info()
            .turn_protocol
            .iter()
            .flat_map(|protocol| (0..SAMPLE_START_COUNT).map(protocol.create_sample_start))
            .collect_vec();
        let samples = samples.iter().map(|(course, seat)| (0, &**course, *seat));
        for (seed, course, seat) in self.iterate_starts().chain(samples) {
            if self.play_run(seed, course, seat).await?.run.move_count > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Detects a persistent bot that exited after one move with empty stderr.
fn diagnose_exit_after_one_move(replayed: &ReplayedRun, mode: Mode) -> Option<LikelyCause> {
    let has_exited =
        replayed.run.move_count == 1 && replayed.run.run_verdict.verdict == Verdict::CRASH;
    (mode == Mode::Persistent
        && has_exited
        && collect_output(replayed, LogStream::Stderr).is_empty())
    .then_some(LikelyCause::ExitedAfterOneMove)
}

fn diagnose_racetrack_failure(replayed: &ReplayedRun) -> Option<String> {
    let run_verdict = &replayed.run.run_verdict;
    let cause = match &run_verdict.verdict {
        _ if matches!(run_verdict.fault(), Some(Fault::DuplicateAxis { .. })) => {
            "a move may change each speed only by one: at most one of A and B, and one of L and R"
        }
        _ if let Some(Fault::TokenTooLong { token }) = run_verdict.fault()
            && token.chars().all(|character| "ABLRX".contains(character)) =>
        {
            "a move is one word of one or two letters, separated from the next by whitespace"
        }
        _ if matches!(run_verdict.fault(), Some(Fault::TokenTooLong { .. })) => {
            "all of stdout is the answer, in words such as AL, B and X; print no prompts, and send debug text to stderr"
        }
        _ if run_verdict.fault() == Some(&Fault::LowerCase) => {
            "it writes its words in lower-case, and those do nothing: use A, B, L and R"
        }
        verdict if *verdict == racetrack::UNFINISHED && replayed.run.move_count == 0 => {
            "it printed no move; the answer goes to stdout"
        }
        verdict if *verdict == racetrack::UNFINISHED => {
            "its answer is too short: it must take the car to row LENGTH or beyond"
        }
        _ => return None,
    };
    Some(cause.into())
}
