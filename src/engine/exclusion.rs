//! Excludes a bot that makes the judge fail, so that the other bots can finish the event.

use anyhow::{Error, Result};
use itertools::Itertools;

use super::attribution::FailureAttributor;
use super::{PreparedEvent, Worker, WorkerPool};
use crate::event::{Event, EventKind, ExclusionCause};
use crate::model::quote_text;
use crate::rules::RefereeError;

/// The first line of an excluded participant's `problem`. It contains no seed and no other bot's
/// name.
const EXCLUSION_REASON: &str =
    "it was set aside, since it makes the referee fail on a course that works with other bots";

/// Excludes from `event` the bots that caused `error`. Returns `error` if it is not a judge
/// failure, if no bot caused it, or if the event cannot continue without one of its bots.
///
/// Returns `false` if the trials were interrupted.
pub fn exclude_causing_bots(
    error: Error,
    event: &mut Event,
    prepared_event: &PreparedEvent,
    pool: &WorkerPool,
) -> Result<bool> {
    let failure = error.downcast_ref::<RefereeError>();
    // A tuned bot has different parameters on each course, which a trial would not reproduce.
    let failure = failure.filter(|_| event.kind != EventKind::Tuning);
    let Some((failure, key)) = failure.and_then(|failure| Some((failure, failure.match_key()?)))
    else {
        return Err(error);
    };
    let attribution = FailureAttributor::new(event, prepared_event, key);
    let find_bots = async |worker: &mut Worker| {
        attribution
            .find_causing_bots(failure.answers(), worker)
            .await
    };
    let Some(bots) = pool.run_once(find_bots)? else {
        return Ok(false);
    };
    if bots.is_empty() {
        return Err(error);
    }
    if !matches!(event.kind, EventKind::Ladder | EventKind::Time) {
        let names = bots
            .iter()
            .map(|&bot| quote_text(&event.participants[bot].name));
        anyhow::bail!(
            "{failure}\nThe course works with other bots, so the cause is {}. Fix the referee or the bot, or play without that bot",
            names.format(" and ")
        );
    }
    for bot in bots {
        let exclusion = ExclusionCause {
            seed: key.course.seed,
            source_id: event.courses.get_source_id(key.course),
        };
        event.participants[bot].mark_excluded(exclusion, format!("{EXCLUSION_REASON}\n{failure}"));
    }
    Ok(true)
}

/// Excludes each bot that was excluded in its latest event with the same settings hash, if the bot
/// is unchanged and `event` still includes the course. Bots in `redo_bots` are played again.
pub fn restore_exclusions(event: &mut Event, previous_events: &[Event], redo_bots: &[String]) {
    let comparable_events = previous_events
        .iter()
        .rev()
        .filter(|other| other.settings_hash == event.settings_hash);
    let previous_participants = comparable_events.flat_map(|other| &other.participants);
    let latest_participants = previous_participants
        .unique_by(|participant| (&participant.name, &participant.fingerprint));
    for previous in latest_participants.filter(|participant| !redo_bots.contains(&participant.name))
    {
        let is_played = |exclusion: &ExclusionCause| {
            let course = event.courses.find_by_seed(exclusion.seed);
            course.is_some_and(|course| event.courses.get_source_id(course) == exclusion.source_id)
        };
        if previous.exclusion.as_ref().is_some_and(is_played) {
            for participant in &mut event.participants {
                participant.copy_exclusion(previous);
            }
        }
    }
}

/// Excludes from `merged_event` each bot that one of `shards` excludes. An exclusion from an
/// earlier merge remains only if none of `shards` plays its course.
pub fn merge_exclusions(merged_event: &mut Event, shards: &[&Event]) {
    for participant in &mut merged_event.participants {
        let course_index = participant
            .exclusion
            .and_then(|exclusion| merged_event.courses.find_index(exclusion.seed));
        if course_index
            .is_some_and(|index| shards.iter().any(|shard| shard.is_course_in_shard(index)))
        {
            (participant.exclusion, participant.problem) = (None, None);
        }
        for other in shards.iter().flat_map(|shard| &shard.participants) {
            participant.copy_exclusion(other);
        }
    }
}
