//! Tests lineup generation, and the matches that `FullSchedule` and `SequentialSchedule` return.

use std::collections::HashSet;

use itertools::Itertools;

use super::*;
use crate::event::{LineupPolicy, Shard};
use crate::model::MAX_COURSES;
use crate::stats::{Sprt, SprtDecision};
use crate::testing::{create_refereed_event, create_refereed_rules, create_scored_match};

/// Returns up to `max_count` matches from `scheduler`, stopping when it returns `Wait` or `Done`.
fn collect_matches(scheduler: &mut dyn Scheduler, max_count: usize) -> Vec<MatchKey> {
    let keys = std::iter::from_fn(|| match scheduler.next_step() {
        ScheduleStep::Play(key) => Some(key),
        ScheduleStep::Wait | ScheduleStep::Done => None,
    });
    keys.take(max_count).collect()
}

/// Returns a result for `key` in which a bot with a lower index scores higher.
fn simulate_match(key: MatchKey) -> MatchResult {
    let scores = key
        .lineup
        .iter_bot_indices()
        .map(|bot| (bot, -(bot as f64)))
        .collect_vec();
    create_scored_match(key.course.seed, key.lineup.first_seat(), &scores)
}

#[test]
fn each_bot_group_plays_every_rotation_once_per_course() {
    for (seat_count, group_count) in [(1, 5), (2, 10), (3, 10), (5, 1)] {
        let event = create_refereed_event(EventKind::Ladder, seat_count, 5, 7);
        let mut schedule = FullSchedule::new(&event);
        let remaining_run_count = schedule.count_remaining_runs();
        let keys = collect_matches(&mut schedule, usize::MAX);
        assert!(keys.iter().all_unique());
        assert_eq!(keys.len(), 7 * group_count * usize::from(seat_count));
        assert_eq!(
            remaining_run_count,
            Some(keys.len() as u64 * u64::from(seat_count))
        );
        let assignment_counts = keys
            .iter()
            .flat_map(|key| {
                key.lineup
                    .iter_bot_indices()
                    .zip(key.lineup.get_seat_range())
            })
            .counts();
        assert!(
            assignment_counts.len() == 5 * usize::from(seat_count)
                && assignment_counts.values().all_equal()
        );
    }
}

#[test]
fn match_with_stored_result_is_not_scheduled() {
    let event = create_refereed_event(EventKind::Ladder, 2, 4, 50);
    let all_keys = collect_matches(&mut FullSchedule::new(&event), usize::MAX);
    let (stored_keys, remaining_keys): (Vec<_>, Vec<_>) = all_keys
        .into_iter()
        .partition(|key| key.lineup.iter_bot_indices().all(|bot| bot != 3));
    let mut schedule = FullSchedule::new(&event);
    stored_keys
        .into_iter()
        .for_each(|key| schedule.record_result(&CourseMetadata::default(), &simulate_match(key)));
    assert_eq!(
        schedule.count_remaining_runs(),
        Some(2 * remaining_keys.len() as u64)
    );
    assert_eq!(collect_matches(&mut schedule, usize::MAX), remaining_keys);
}

#[test]
fn shards_partition_all_matches() {
    let unsharded_event = create_refereed_event(EventKind::Ladder, 2, 3, 10);
    let collect_shard_matches = |number| {
        let event = Event {
            shard: Some(Shard {
                number,
                shard_count: 3,
            }),
            ..unsharded_event.clone()
        };
        collect_matches(&mut FullSchedule::new(&event), usize::MAX)
    };
    let keys = (1..=3).flat_map(collect_shard_matches).collect_vec();
    assert_eq!(keys.len(), 60);
    assert_eq!(
        HashSet::<_>::from_iter(keys),
        HashSet::from_iter(collect_matches(
            &mut FullSchedule::new(&unsharded_event),
            usize::MAX
        ))
    );
}

#[test]
fn sprt_waits_for_earliest_course_and_decides_in_seed_order() {
    let event = Event {
        sprt: Some(Sprt::default()),
        ..create_refereed_event(EventKind::Duel, 2, 2, MAX_COURSES)
    };
    let rules = create_refereed_rules(2);
    let mut schedule = SequentialSchedule::new(&event, &*rules);
    let keys = collect_matches(&mut schedule, 100_000);
    for &key in keys.iter().rev() {
        assert_eq!(schedule.next_step(), ScheduleStep::Wait);
        schedule.record_result(&CourseMetadata::default(), &simulate_match(key));
    }
    assert_eq!(schedule.next_step(), ScheduleStep::Done);

    let mut in_order_schedule = SequentialSchedule::new(&event, &*rules);
    while let ScheduleStep::Play(key) = in_order_schedule.next_step() {
        in_order_schedule.record_result(&CourseMetadata::default(), &simulate_match(key));
    }
    for progress in
        [&schedule, &in_order_schedule].map(|schedule| schedule.get_duel_progress().unwrap())
    {
        assert_eq!(
            progress.sprt_state.unwrap().decision,
            Some(SprtDecision::Stronger)
        );
        assert_eq!(
            progress.course_count,
            in_order_schedule.get_duel_progress().unwrap().course_count
        );
    }
}

fn create_sampled_ladder(seat_count: u8, bot_count: usize, course_count: u64) -> Event {
    Event {
        lineups: LineupPolicy::Sample,
        ..create_refereed_event(EventKind::Ladder, seat_count, bot_count, course_count)
    }
}

fn collect_match_set(event: &Event) -> HashSet<MatchKey> {
    HashSet::from_iter(collect_matches(&mut FullSchedule::new(event), usize::MAX))
}

#[test]
fn sampling_assigns_every_bot_to_every_seat_equally_often() {
    for (seat_count, bot_count) in [(2, 3), (2, 200), (3, 4), (4, 30), (8, 100)] {
        let matches = collect_match_set(&create_sampled_ladder(seat_count, bot_count, 5));
        let assignment_counts = matches
            .iter()
            .flat_map(|key| {
                let assignments = key
                    .lineup
                    .iter_bot_indices()
                    .zip(key.lineup.get_seat_range());
                assignments.map(|assignment| (key.course.seed, assignment))
            })
            .counts();
        assert_eq!(
            assignment_counts.len(),
            5 * bot_count * usize::from(seat_count)
        );
        assert!(
            assignment_counts
                .values()
                .all(|&frequency| frequency == usize::from(seat_count))
        );
    }
}

#[test]
fn sampling_schedules_all_pairs_with_similar_frequency() {
    let matches = collect_match_set(&create_sampled_ladder(2, 12, 1100));
    let lineup_counts = matches.iter().map(|key| key.lineup).counts();
    assert_eq!(lineup_counts.len(), 12 * 11);
    assert!(
        lineup_counts
            .values()
            .all(|frequency| (150..250).contains(frequency))
    );
}

#[test]
fn adding_a_bot_creates_only_matches_that_include_it() {
    for (seat_count, bot_count) in itertools::iproduct!(2..=5, 2..9) {
        let create_full_ladder =
            |bot_count| create_refereed_event(EventKind::Ladder, seat_count, bot_count, 6);
        for (original_event, extended_event) in [
            (
                create_sampled_ladder(seat_count, bot_count, 6),
                create_sampled_ladder(seat_count, bot_count + 1, 6),
            ),
            (
                create_full_ladder(bot_count),
                create_sampled_ladder(seat_count, bot_count + 1, 6),
            ),
            (
                create_full_ladder(bot_count),
                create_full_ladder(bot_count + 1),
            ),
        ] {
            let mut new_matches =
                &collect_match_set(&extended_event) - &collect_match_set(&original_event);
            assert!(!new_matches.is_empty());
            new_matches.retain(|key| !key.lineup.iter_bot_indices().contains(&bot_count));
            assert_eq!(
                new_matches,
                HashSet::new(),
                "{seat_count} seats, {bot_count} bots"
            );
        }
    }
}

#[test]
fn sampled_lineup_is_stable_for_a_seed() {
    let first_lineup = Pairings::new(&create_sampled_ladder(3, 10, 8))
        .get_match_list(7)
        .get(0)
        .unwrap()
        .0;
    assert_eq!(first_lineup.iter_bot_indices().collect_vec(), [8, 6, 9]);
}

#[test]
fn default_policy_samples_only_large_ladders_with_hysteresis() {
    let select_policy = |seat_count, bot_count, previous_policy| {
        select_default_lineup_policy(
            &create_sampled_ladder(seat_count, bot_count, 1),
            previous_policy,
        )
    };
    for (seat_count, max_bot_count) in [(2, 51), (3, 6), (4, 6), (8, 9)] {
        assert_eq!(
            select_policy(seat_count, max_bot_count, None),
            LineupPolicy::All
        );
        assert_eq!(
            select_policy(seat_count, max_bot_count + 1, None),
            LineupPolicy::Sample
        );
    }
    assert_eq!(
        select_policy(2, 52, Some(LineupPolicy::All)),
        LineupPolicy::All
    );
    assert_eq!(
        select_policy(2, 51, Some(LineupPolicy::Sample)),
        LineupPolicy::Sample
    );
    assert_eq!(
        select_policy(8, 1000, Some(LineupPolicy::All)),
        LineupPolicy::Sample
    );
}

#[test]
fn duel_assigns_each_bot_to_each_seat_with_same_opponents() {
    let format_lineups = |seat_count, bot_count| {
        let matches = collect_match_set(&create_refereed_event(
            EventKind::Duel,
            seat_count,
            bot_count,
            1,
        ));
        let formatted_lineups = matches
            .iter()
            .map(|key| key.lineup.iter_bot_indices().join(""));
        formatted_lineups.sorted().join(" ")
    };
    assert_eq!(format_lineups(2, 2), "01 10");
    assert_eq!(format_lineups(2, 3), "02 12 20 21");
    assert_eq!(format_lineups(3, 2), "011 101 110 111");
    assert_eq!(format_lineups(3, 3), "022 122 202 212 220 221");
}
