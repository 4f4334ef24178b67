//! Diagnoses a maze bot that makes only legal moves but does not escape.

use itertools::Itertools;

use super::maze::{COMPASS_MESSAGE, DIRECTION_LABELS};
use super::rule_variants::VIEW_ROW_OFFSETS;
use super::{BuiltInCheck, CheckStep};
use crate::analysis::ReplayedRun;
use crate::engine::MatchError;
use crate::game::maze::{ESCAPED, Move, TRAPPED};
use crate::model::Mode;

/// For each of [`Move::ALL`], the byte offset of its destination cell in a turn's input.
const NEIGHBOR_OFFSETS: [usize; 4] = [
    VIEW_ROW_OFFSETS[0] + 1,
    VIEW_ROW_OFFSETS[1] + 2,
    VIEW_ROW_OFFSETS[2] + 1,
    VIEW_ROW_OFFSETS[1],
];

/// A navigation error that was observed in one or more runs.
struct NavigationDefect {
    summary: String,
    cause: String,
    /// The index of a run that shows the defect. `turn` is the move number at which it occurs.
    run_index: usize,
    turn: usize,
}

impl BuiltInCheck<'_> {
    /// Reports a bot that skips an adjacent door, or that repeats a cycle of moves in these acyclic
    /// mazes. The step is `Failed` if such a bot never escapes, or if it treats moves as compass
    /// directions.
    pub(super) async fn diagnose_trapped_runs(
        &mut self,
        runs: &mut Vec<ReplayedRun>,
    ) -> Result<Option<CheckStep>, MatchError> {
        let has_escaped = runs
            .iter()
            .any(|replayed| replayed.run.run_verdict.verdict == ESCAPED);
        let min_cycling_runs = if has_escaped { runs.len() / 2 + 1 } else { 1 };
        let cycle_defect = detect_cycles(runs, min_cycling_runs, self.bot.mode);
        let uses_compass_rules =
            cycle_defect.is_some() && self.can_escape_with_compass_rules().await?;
        let defect = if uses_compass_rules {
            cycle_defect.map(|cycle_defect| NavigationDefect {
                cause: COMPASS_MESSAGE.into(),
                ..cycle_defect
            })
        } else {
            detect_missed_door(runs).or(cycle_defect)
        };
        let Some(defect) = defect else {
            let summary = format!("escapes in none of {} runs on small mazes", runs.len());
            return Ok((!has_escaped).then_some(CheckStep::Note(summary)));
        };
        if has_escaped && !uses_compass_rules {
            let message = format!("{}: {}", defect.summary, defect.cause);
            return Ok(Some(CheckStep::Note(message)));
        }
        // The report displays the last turn of a failed run, so truncate the run at the defect.
        let mut failed_run = runs.swap_remove(defect.run_index);
        failed_run.inputs.truncate(defect.turn);
        failed_run.replies.truncate(defect.turn);
        Ok(Some(CheckStep::from_failed_run(
            defect.summary,
            failed_run,
            Some(defect.cause),
        )))
    }
}

fn iterate_trapped_runs(runs: &[ReplayedRun]) -> impl Iterator<Item = (usize, &ReplayedRun)> {
    let runs = runs.iter().enumerate();
    runs.filter(|(_, replayed)| replayed.run.run_verdict.verdict == TRAPPED)
}

fn detect_missed_door(runs: &[ReplayedRun]) -> Option<NavigationDefect> {
    let misses = iterate_trapped_runs(runs)
        .filter_map(|(run_index, replayed)| Some((run_index, find_first_missed_door(replayed)?)));
    let misses = misses.collect_vec();
    let &(run_index, (turn, exit_move)) = misses.first()?;
    Some(NavigationDefect {
        summary: format!(
            "passes the door by and stays inside in {} of {} runs",
            misses.len(),
            runs.len()
        ),
        cause: format!(
            "it does not take the door, which is the `e`. At move {turn} that was {} the centre \
             of its view, so {} would have escaped",
            DIRECTION_LABELS[exit_move as usize],
            exit_move.as_str()
        ),
        run_index,
        turn,
    })
}

/// Returns the number of the first turn in which the door was adjacent, and the move that leads to
/// the door.
fn find_first_missed_door(replayed: &ReplayedRun) -> Option<(usize, Move)> {
    let answered_inputs = replayed.inputs.iter().take(replayed.replies.len());
    answered_inputs.zip(1..).find_map(|(input, turn)| {
        let move_index = NEIGHBOR_OFFSETS
            .iter()
            .position(|&offset| input.as_bytes()[offset] == b'e')?;
        Some((turn, Move::ALL[move_index]))
    })
}

fn detect_cycles(
    runs: &[ReplayedRun],
    min_run_count: usize,
    mode: Mode,
) -> Option<NavigationDefect> {
    let cycling_runs = iterate_trapped_runs(runs)
        .filter_map(|(run_index, replayed)| Some((run_index, find_cycle_length(&replayed.path)?)));
    let cycling_runs = cycling_runs.collect_vec();
    let &(run_index, cycle_length) = cycling_runs
        .first()
        .filter(|_| cycling_runs.len() >= min_run_count)?;
    let replies = &runs[run_index].replies;
    let moves = replies[replies.len() - cycle_length..]
        .iter()
        .take(12)
        .join(" ");
    let suggestion = match mode {
        Mode::PerMove => "keep a map: a per-move bot remembers only what it writes to a file",
        Mode::Persistent => "keep a map of where it has been",
    };
    Some(NavigationDefect {
        summary: format!(
            "goes round in circles in {} of {} runs",
            cycling_runs.len(),
            runs.len()
        ),
        cause: format!(
            "it is stuck in a loop, making the same {cycle_length} moves over and over ({moves}). \
             Follow a wall, or {suggestion}"
        ),
        run_index,
        turn: replies.len(),
    })
}

/// Returns the length of the shortest cycle that repeats at least twice at the end of `path` and
/// covers its second half.
fn find_cycle_length<T: PartialEq>(path: &[T]) -> Option<usize> {
    let half = path.len() / 2;
    (1..=half).find(|&cycle_length| {
        let tail = &path[half.min(path.len() - 2 * cycle_length)..];
        tail[cycle_length..] == tail[..tail.len() - cycle_length]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cycle_is_detected_after_two_repetitions() {
        for (cycle_length, expected) in [(2, Some(2)), (30, Some(30)), (45, Some(45)), (46, None)] {
            let path = (100..110)
                .chain((0..cycle_length).cycle().take(90))
                .collect_vec();
            assert_eq!(find_cycle_length(&path), expected);
        }
    }
}
