//! Checks a referee against stub bots, or checks a user's bot under a referee.

use std::io;

use itertools::Itertools;

use super::cause::LikelyCause;
use super::{CheckStep, SEEDS, StepCallback, create_repeatability_step, diagnosis};
use crate::analysis::ReplayedRun;
use crate::build::Bot;
use crate::engine::{MatchError, PreparedGame, Worker};
use crate::model::{CourseId, RefereeExchange, Verdict, format_count};

/// Faulty bots that every referee must handle, each as its command and a description of its
/// behavior.
pub(super) const STUB_BOTS: [(&str, &str); 2] = [
    ("sh -c 'exit 1'", "crashes"),
    (
        "sh -c 'while read -r _; do echo nonsense; done'",
        "replies nonsense",
    ),
];

pub fn list_stub_bot_commands() -> Vec<String> {
    STUB_BOTS.map(|(command, _)| command.to_owned()).into()
}

/// Plays one match on `seed` with `bot` in every seat. Returns the runs and the referee's
/// exchanges.
async fn play_match(
    worker: &mut Worker,
    game: &PreparedGame,
    bot: &Bot,
    name: &str,
    seed: u64,
) -> Result<(Vec<ReplayedRun>, Vec<RefereeExchange>), MatchError> {
    let course = game.rules.generate_course(CourseId {
        seed,
        source_index: 0,
    });
    let bots = vec![bot; game.profile.seats.into()];
    let seats = 1..game.profile.seats + 1;
    let mut played_match = game
        .play_match(worker, &*course, seed, &bots, seats)
        .await?;
    let exchanges = std::mem::take(&mut played_match.transcripts[0].exchanges);
    let mut runs = Vec::new();
    for (seat, run, transcript) in
        itertools::izip!(1.., played_match.runs, played_match.transcripts)
    {
        let trace = course.replay_run(seat, &run, &transcript, &exchanges);
        let trace = trace.map_err(io::Error::other)?;
        runs.push(ReplayedRun::new(name, seat, run, transcript, trace));
    }
    Ok((runs, exchanges))
}

fn format_scores(replayed_runs: &[ReplayedRun]) -> String {
    let separator = if replayed_runs.len() > 2 {
        ", "
    } else {
        " to "
    };
    replayed_runs
        .iter()
        .filter_map(|replayed| replayed.run.score)
        .join(separator)
}

/// Formats the first `bad_reply` verdict in `replayed_runs` in parentheses. Returns an empty string
/// if there is none.
fn format_referee_fault(replayed_runs: &[ReplayedRun]) -> String {
    let mut run_verdicts = replayed_runs
        .iter()
        .map(|replayed| &replayed.run.run_verdict);
    run_verdicts
        .find(|run_verdict| run_verdict.verdict == Verdict::BAD_REPLY)
        .map(|run_verdict| format!(" ({}: {})", run_verdict.verdict, run_verdict.detail))
        .unwrap_or_default()
}

pub async fn check_referee(
    worker: &mut Worker,
    game: &PreparedGame,
    bots: &[&Bot],
    on_step: StepCallback<'_>,
) -> Result<(), MatchError> {
    for (bot, (_, behavior)) in bots.iter().zip(STUB_BOTS) {
        let (replayed_runs, exchanges) =
            play_match(worker, game, bot, behavior, SEEDS.start).await?;
        if replayed_runs
            .iter()
            .any(|replayed| diagnosis::has_unterminated_input(replayed, bot.mode))
        {
            on_step(CheckStep::Note(LikelyCause::InputLacksNewline.to_string()));
        }
        on_step(CheckStep::Passed(format!(
            "it scores a match with a bot that {behavior}: {}{}",
            format_scores(&replayed_runs),
            format_referee_fault(&replayed_runs)
        )));
        worker.reset_supervisors();
        let (_, repeated_exchanges) = play_match(worker, game, bot, behavior, SEEDS.start).await?;
        if repeated_exchanges != exchanges {
            on_step(CheckStep::Note("the same seed produced a different match; derive all randomness from the seed, or seats cannot be compared".into()));
        }
    }
    Ok(())
}

pub async fn check_bot(
    worker: &mut Worker,
    game: &PreparedGame,
    bot: &Bot,
    name: &str,
    on_step: StepCallback<'_>,
) -> Result<(), MatchError> {
    let mut first_exchanges = None;
    let fixed_seed = game.rules_entry.get_fixed_game_seed();
    for seed in SEEDS.take(fixed_seed.map_or(usize::MAX, |_| 1)) {
        let label = fixed_seed.map_or(format!("seed {seed}"), |seed| format!("game seed {seed}"));
        let (mut replayed_runs, exchanges) = play_match(worker, game, bot, name, seed).await?;
        if let Some(index) = replayed_runs
            .iter()
            .position(|replayed| replayed.run.run_verdict.verdict.is_fault())
        {
            let replayed = replayed_runs.swap_remove(index);
            let summary = format!(
                "{label}, seat {}: {}: {}",
                replayed.seat, replayed.run.run_verdict.verdict, replayed.run.run_verdict.detail
            );
            let cause =
                diagnosis::diagnose_generic_failure(&replayed, bot).map(|cause| cause.to_string());
            on_step(CheckStep::from_failed_run(summary, replayed, cause));
            return Ok(());
        }
        let (move_count, detail) = (
            replayed_runs
                .iter()
                .map(|replayed| replayed.run.move_count)
                .sum::<u32>(),
            &replayed_runs[0].run.run_verdict.detail,
        );
        let detail = if detail.is_empty() {
            String::new()
        } else {
            format!(" ({detail})")
        };
        on_step(CheckStep::Passed(format!(
            "{label}: scored {} after {}{detail}",
            format_scores(&replayed_runs),
            format_count(move_count, "move")
        )));
        first_exchanges.get_or_insert(exchanges);
    }
    worker.reset_supervisors();
    let (_, repeated_exchanges) = play_match(worker, game, bot, name, SEEDS.start).await?;
    on_step(create_repeatability_step(
        Some(repeated_exchanges) == first_exchanges,
    ));
    Ok(())
}
