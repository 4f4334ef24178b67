//! Selects and formats the runs that an HTML page lists for each bot.

use anyhow::Result;
use itertools::Itertools;

use super::replays::{ReplayCollector, ReplayTarget};
use crate::analysis::{BotStanding, Results, RunSelector, Standings, WorstRun};
use crate::model::{Run, format_count};
use crate::report::feedback::Feedback;
use crate::report::labels::{format_defeat_suffix, format_run_location, format_run_verdict};
use crate::report::{commands, text};

const MAX_LISTED_FAILURES: usize = 3;

/// One run in a bot's list on the page.
pub struct RunListItem {
    /// Group heading. Set only on the first run of each group.
    pub heading: Option<&'static str>,
    pub location: String,
    pub verdict_text: String,
    pub command: Option<String>,
    pub replay_target: Option<ReplayTarget>,
}

/// Returns up to `MAX_LISTED_FAILURES` failures from `standing`, followed by the worst courses.
/// Each run is paired with its group heading.
pub fn select_worst_runs(standing: &BotStanding) -> Vec<(&'static str, &WorstRun)> {
    let first_per_verdict = standing
        .failures
        .iter()
        .unique_by(|failure| &failure.run.run_verdict.verdict);
    let key = |worst_run: &WorstRun| (worst_run.seed, worst_run.seat);
    let failures = first_per_verdict
        .chain(&standing.failures)
        .unique_by(|failure| key(failure))
        .take(MAX_LISTED_FAILURES);
    let candidates = failures.map(|failure| ("Failures", failure)).chain(
        standing
            .worst_losses
            .iter()
            .map(|worst| ("Worst losses", worst)),
    );
    candidates
        .unique_by(|(_, worst_run)| key(worst_run))
        .collect()
}

/// Builds one run list per bot, in the order of the standings, and adds the runs' replays to
/// `replays`.
pub fn build_run_lists(
    results: &Results,
    standings: &Standings,
    replays: &mut ReplayCollector<'_>,
) -> Result<Vec<Vec<RunListItem>>> {
    let lists = standings
        .rank_order
        .iter()
        .map(|&bot_index| (bot_index, select_worst_runs(&standings.bots[bot_index])))
        .collect_vec();
    let mut items: Vec<Vec<RunListItem>> = lists.iter().map(|_| Vec::new()).collect();
    // Iterate round-robin, so that every bot gets one replay before any bot gets a second.
    for position in 0..lists.iter().map(|(_, list)| list.len()).max().unwrap_or(0) {
        for ((bot_index, list), items) in lists.iter().zip(&mut items) {
            let Some(&(heading, worst_run)) = list.get(position) else {
                continue;
            };
            let selector = RunSelector::from_run_with_winner(*bot_index, worst_run);
            items.push(RunListItem {
                heading: (position == 0 || list[position - 1].0 != heading).then_some(heading),
                location: format_run_location(&results.event, worst_run),
                verdict_text: format_verdict_and_par(&worst_run.run)
                    + &format_defeat_suffix(&results.event, worst_run),
                command: Some(commands::format_replay_command(
                    results, *bot_index, worst_run,
                )),
                replay_target: replays.add_replay(results, selector)?,
            });
        }
    }
    Ok(items)
}

/// Describes the content of `lists`, including the replay count if some replays did not fit in the
/// page.
pub fn describe_run_lists(lists: &[Vec<RunListItem>]) -> String {
    let listed_count = lists.iter().flatten().count();
    if listed_count == 0 {
        return "No bot that played has a failure or a loss to show.".into();
    }
    let replay_count = lists
        .iter()
        .flatten()
        .filter(|run| run.replay_target.is_some())
        .count();
    let mut description = format!(
        "Each bot's list has up to {MAX_LISTED_FAILURES} failures and its {} worst losses.",
        BotStanding::MAX_WORST_LOSSES
    );
    if replay_count < listed_count {
        description += &format!(
            " The page size limit allows replays of {replay_count} of the {} listed. The command arena replay shows any run.",
            format_count(listed_count, "run")
        );
    }
    description
}

/// Builds the run list for one entrant's private page.
pub fn build_private_run_list(
    feedback: &Feedback,
    replays: &mut ReplayCollector<'_>,
) -> Vec<RunListItem> {
    let mut heading = None;
    let items = feedback.runs.iter().map(|feedback_run| RunListItem {
        heading: (heading.replace(feedback_run.heading) != Some(feedback_run.heading))
            .then_some(feedback_run.heading),
        location: feedback_run.location.clone(),
        verdict_text: format_verdict_and_par(&feedback_run.run) + &feedback_run.defeat_suffix,
        command: None,
        replay_target: (feedback_run.replay.as_ref()).and_then(|replay| {
            replays.embed_replay(
                &(feedback_run.location.clone() + &feedback_run.defeat_suffix),
                replay,
            )
        }),
    });
    items.collect()
}

fn format_verdict_and_par(run: &Run) -> String {
    let par = run.par.map(|par| format!("; par is {par}"));
    text::truncate_middle(&format_run_verdict(run), 400) + &par.unwrap_or_default()
}
