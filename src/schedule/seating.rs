//! Generates the lineups of one course. A bot group is a set of bots that play together, and each
//! rotation of a group is a lineup.
//!
//! On each course the bots are ordered in a hash ring, by a hash of the seed and each bot's name.
//! Adding a bot does not change the relative order of the others, so every group that excludes the
//! new bot already existed before it was added.

use itertools::{Itertools, iproduct};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::event::{Event, LineupPolicy};
use crate::model::Lineup;

/// The maximum number of groups per bot and course at which a ladder plays all lineups by default.
/// The limit for groups of three or more is lower, because their number grows so fast that
/// additional courses are a better use of the time.
const MAX_PAIRS_PER_BOT: f64 = 50.0;
const MAX_LARGE_GROUPS_PER_BOT: f64 = 10.0;

/// Returns whether the lineups of `event` differ between courses.
pub fn has_varying_lineups(event: &Event) -> bool {
    event.get_lineup_size() > 2
        || event.lineups == LineupPolicy::Sample
        || event.get_opponent_range().len() > 1
}

/// Returns the lineups of `event` on the course with `seed`.
pub fn generate_lineups(event: &Event, seed: u64) -> Vec<Lineup> {
    let lineup_size = event.get_lineup_size();
    // The matches of a knockout or a tuning depend on earlier results, so they cannot be listed in
    // advance.
    if !event.has_enough_bots() || event.knockout.is_some() || event.tuning.is_some() {
        return Vec::new();
    }
    if lineup_size == 1 {
        let runs = iproduct!(event.iter_playable_indices(), 1..=event.game.seats);
        return runs.map(|(bot, seat)| Lineup::new(seat, [bot])).collect();
    }
    let groups = if event.is_indirect_duel() {
        generate_duel_groups(event, seed)
    } else {
        generate_bot_groups(event, seed)
    };
    // A group that contains copies of one bot may have duplicate rotations.
    groups
        .into_iter()
        .flat_map(generate_rotations)
        .unique()
        .collect()
}

/// Returns the number of bot groups per course under `LineupPolicy::All`.
pub fn count_all_bot_groups(event: &Event) -> f64 {
    let count_combinations = |bot_count: usize| {
        statrs::function::factorial::binomial(bot_count as u64, event.get_lineup_size() as u64)
    };
    let gauntlet_mask = compute_gauntlet_mask(event);
    let non_gauntlet_bots = event
        .iter_playable_indices()
        .filter(|&bot| !gauntlet_mask[bot]);
    count_combinations(event.iter_playable_indices().count())
        - count_combinations(non_gauntlet_bots.count())
}

/// Returns the lineup policy of a ladder that specifies none. Within a factor of 2 of the limit it
/// retains `previous_policy`, so that adding or removing one participant does not change every
/// group.
pub fn select_default_lineup_policy(
    event: &Event,
    previous_policy: Option<LineupPolicy>,
) -> LineupPolicy {
    let lineup_size = event.get_lineup_size();
    let limit = if lineup_size == 2 {
        MAX_PAIRS_PER_BOT
    } else {
        MAX_LARGE_GROUPS_PER_BOT
    };
    let hysteresis_factor = match previous_policy {
        Some(LineupPolicy::All) => 2.0,
        Some(LineupPolicy::Sample) => 0.5,
        None => 1.0,
    };
    let membership_count = count_all_bot_groups(event) * lineup_size as f64;
    if membership_count > limit * hysteresis_factor * event.iter_playable_indices().count() as f64 {
        LineupPolicy::Sample
    } else {
        LineupPolicy::All
    }
}

fn generate_bot_groups(event: &Event, seed: u64) -> Vec<Vec<usize>> {
    let lineup_size = event.get_lineup_size();
    let mut bots = event.iter_playable_indices().collect_vec();
    if has_varying_lineups(event) {
        sort_by_name_hash(&mut bots, event, seed);
    }
    let build_group_at = |start_index: usize| {
        let members = (start_index..start_index + lineup_size)
            .map(|ring_index| bots[ring_index % bots.len()]);
        members.collect_vec()
    };
    if bots.len() <= lineup_size {
        return vec![build_group_at(0)];
    }
    let gauntlet_mask = compute_gauntlet_mask(event);
    match event.lineups {
        LineupPolicy::Sample => bots
            .iter()
            .positions(|&bot| gauntlet_mask[bot])
            .map(build_group_at)
            .collect(),
        LineupPolicy::All => bots
            .iter()
            .copied()
            .combinations(lineup_size)
            .filter(|group| group.iter().any(|&bot| gauntlet_mask[bot]))
            .collect(),
    }
}

/// Returns one group for each of the duel's two bots, both with the same opponents. If no opponents
/// were specified, they are copies of the second bot.
fn generate_duel_groups(event: &Event, seed: u64) -> Vec<Vec<usize>> {
    let mut opponents = event.get_opponent_range().collect_vec();
    sort_by_name_hash(&mut opponents, event, seed);
    if opponents.is_empty() {
        opponents.push(1);
    }
    let build_group_for = |bot: usize| {
        let members = [bot].into_iter().chain(opponents.iter().copied().cycle());
        members.take(event.get_lineup_size()).collect()
    };
    vec![build_group_for(0), build_group_for(1)]
}

/// Returns, for each participant, whether groups are scheduled for it: true for the gauntlet's
/// bots, or for every bot if there is no gauntlet.
fn compute_gauntlet_mask(event: &Event) -> Vec<bool> {
    let has_gauntlet = event.has_gauntlet();
    let participants = event.participants.iter();
    participants
        .map(|participant| participant.in_gauntlet || !has_gauntlet)
        .collect()
}

/// Sorts `bots` by the hash of each name with `seed`. Reading stored events depends on this order,
/// so it must never change.
fn sort_by_name_hash(bots: &mut [usize], event: &Event, seed: u64) {
    bots.sort_by_cached_key(|&bot| {
        xxh3_64_with_seed(event.participants[bot].name.as_bytes(), seed)
    });
}

fn generate_rotations(mut group: Vec<usize>) -> impl Iterator<Item = Lineup> {
    (0..group.len()).map(move |_| {
        let lineup = Lineup::new(1, group.iter().copied());
        group.rotate_left(1);
        lineup
    })
}
