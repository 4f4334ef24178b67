//! Tests the analyses on small stored events of a single-player game whose score is maximized.

use itertools::Itertools;
use tempfile::TempDir;

use super::*;
use crate::event::{EventKind, Ranking};
use crate::rules::WinDrawLoss;
use crate::testing::{CRASH_SCORE, add_solo_runs, create_refereed_event, create_store};

/// Only bot 0 has played the last course, so that course does not count.
const LADDER_SCORES: &[&[f64]] = &[
    &[10.0, 20.0, 5.0],
    &[10.0, 40.0, 10.0],
    &[30.0, 15.0, CRASH_SCORE],
    &[25.0, 50.0, 5.0],
    &[99.0],
];

/// Bot 1 loses seeds 0 to 2 by 100, 5 and 10 points, or by 10%, 50% and 50%. It wins seed 3 and
/// crashes on seed 4.
const PAIR_SCORES: &[&[f64]] = &[
    &[1000.0, 900.0],
    &[10.0, 5.0],
    &[20.0, 10.0],
    &[1.0, 4.0],
    &[2.0, CRASH_SCORE],
];

fn create_results(kind: EventKind, ranking: Ranking, scores: &[&[f64]]) -> (TempDir, Results) {
    let mut event = create_refereed_event(kind, 1, scores[0].len(), scores.len() as u64);
    event.game.ranking = ranking;
    let (directory, store) = create_store(&event);
    add_solo_runs(&store, &event, scores);
    (directory, Results::from_latest_event(store).unwrap())
}

fn compare_bots(results: &Results, bots: [usize; 2]) -> HeadToHead {
    let run_index = results.build_run_index(&TagNames::default()).unwrap();
    results.compute_head_to_head(&run_index, bots).unwrap()
}

fn list_counts(score: WinDrawLoss) -> [u64; 3] {
    [score.wins, score.draws, score.losses]
}

fn list_run_seeds(runs: &[WorstRun]) -> Vec<u64> {
    runs.iter().map(|run| run.seed).collect()
}

fn list_gap_seeds(scoreboard: &Scoreboard) -> Vec<u64> {
    let gaps = &scoreboard.differences[0].largest_gaps[0];
    gaps.iter().map(|gap| gap.seed).collect()
}

#[test]
fn standings_count_only_complete_courses() {
    let (_directory, results) = create_results(EventKind::Ladder, Ranking::Wins, LADDER_SCORES);
    let standings = results.compute_standings().unwrap();
    assert_eq!((standings.course_count, standings.run_count), (4, 12));
    assert_eq!(standings.rank_order, [1, 0, 2]);
    let scores = standings.bots.iter().map(|bot| list_counts(bot.score));
    assert_eq!(scores.collect_vec(), [[4, 1, 3], [7, 0, 1], [0, 1, 7]]);
    assert_eq!(list_counts(standings.get_head_to_head(1, 0)), [3, 0, 1]);
    assert_eq!(standings.bots[2].compute_pass_rate(), Some(0.75));
    assert_eq!(list_run_seeds(&standings.bots[2].failures), [2]);
}

#[test]
fn scoreboard_counts_failed_run_as_zero() {
    let (_directory, results) = create_results(EventKind::Ladder, Ranking::Relative, LADDER_SCORES);
    let scoreboard = results.compute_standings().unwrap().scoreboard;
    for (bot, expected_relative, expected_total) in
        [(0, 56.25, 75.0), (1, 87.5, 125.0), (2, 15.0, 20.0)]
    {
        let relative = scoreboard.estimate_relative_score(bot).unwrap().value;
        let total = scoreboard.estimate_total_score(bot).unwrap().value;
        assert!((relative - expected_relative).abs() < 1e-9, "{relative}");
        assert!((total - expected_total).abs() < 1e-9, "{total}");
    }
}

#[test]
fn baseline_comparison_and_head_to_head_have_equal_points() {
    let (_directory, results) = create_results(EventKind::Ladder, Ranking::Wins, LADDER_SCORES);
    for (choice, bot, baseline, expected_counts, expected_proportion) in [
        (BaselineChoice::Bot(0), 1, 0, [3, 0, 1], 0.75),
        (BaselineChoice::Bot(0), 2, 0, [0, 1, 3], 0.125),
        (BaselineChoice::Previous, 2, 1, [0, 0, 4], 0.0),
    ] {
        let comparison = results.compare_with_baseline(choice).unwrap();
        let totals = compare_bots(&results, [bot, baseline]).overall;
        assert_eq!(list_counts(comparison.get_score(bot)), expected_counts);
        assert_eq!(list_counts(totals.get_score()), expected_counts);
        assert_eq!(
            totals.won_course_counts,
            [expected_counts[0], expected_counts[2]]
        );
        for metric in [
            comparison.estimate_point_proportion(bot),
            totals.estimate_point_proportion(),
        ] {
            assert!((metric.unwrap().value - expected_proportion).abs() < 1e-9);
        }
    }
}

#[test]
fn every_comparison_orders_losses_by_fault_then_margin_then_seed() {
    for (ranking, expected_seeds) in [
        (Ranking::Relative, [4, 1, 2, 0]),
        (Ranking::Total, [4, 0, 2, 1]),
    ] {
        let (_directory, results) = create_results(EventKind::Time, ranking, PAIR_SCORES);
        let standings = results.compute_standings().unwrap();
        let head_to_head = compare_bots(&results, [1, 0]);
        assert_eq!(
            list_run_seeds(&standings.bots[1].worst_losses),
            expected_seeds
        );
        assert_eq!(
            list_run_seeds(&head_to_head.worst_losses[0]),
            expected_seeds
        );
        assert_eq!(list_run_seeds(&head_to_head.worst_losses[1]), [3]);
        assert_eq!(list_gap_seeds(&standings.scoreboard), expected_seeds[..3]);
        // A timing comparison omits the course of the crash.
        let timing = &standings.comparisons[0];
        assert_eq!(timing.get_worst_seed(), Some(expected_seeds[1]));
        assert_eq!(
            (timing.worse_course_count, timing.better_course_count),
            (3, 1)
        );
    }
}

#[test]
fn third_bot_does_not_change_loss_order_of_pair() {
    let scores: &[&[f64]] = &[&[10.0, 9.0, 1.0], &[10.0, 5.0, 1000.0]];
    let (_directory, results) = create_results(EventKind::Ladder, Ranking::Relative, scores);
    let standings = results.compute_standings().unwrap();
    assert_eq!(list_gap_seeds(&standings.scoreboard), [1, 0]);
    assert_eq!(
        list_run_seeds(&compare_bots(&results, [1, 0]).worst_losses[0]),
        [1, 0]
    );
}

#[test]
fn worst_losses_retain_only_most_severe_courses() {
    let scores = [3.0, 7.0, 1.0, 7.0, 5.0, 2.0, 6.0].map(|score| [score, 0.0]);
    let scores = scores.each_ref().map(|course_scores| &course_scores[..]);
    let (_directory, results) = create_results(EventKind::Ladder, Ranking::Wins, &scores);
    let standings = results.compute_standings().unwrap();
    assert_eq!(
        list_run_seeds(&standings.bots[1].worst_losses),
        [1, 3, 6, 4, 0]
    );
}

#[test]
fn latest_event_is_widened_to_stored_courses_unless_selected_by_number() {
    let event = create_refereed_event(EventKind::Ladder, 1, 3, 5);
    let (_directory, mut store) = create_store(&event);
    add_solo_runs(&store, &event, LADDER_SCORES);
    store
        .add_event(&create_refereed_event(EventKind::Ladder, 1, 2, 2))
        .unwrap();
    let stored_events = store.require_events().unwrap();
    let select_event = |number| {
        events::select_event(&store, &stored_events, number).map(|selected| {
            let event = selected.event;
            (
                selected.number,
                event.participants.len(),
                event.courses.count,
                selected.is_widened,
            )
        })
    };
    assert_eq!(select_event(None).unwrap(), (2, 2, 5, true));
    assert_eq!(select_event(Some(1)).unwrap(), (1, 3, 5, false));
    assert_eq!(select_event(Some(2)).unwrap(), (2, 2, 2, false));
    for number in [0, 3] {
        let message = select_event(Some(number)).unwrap_err().to_string();
        assert!(message.contains("has 2 events"), "{message}");
    }
}
