//! Distinguishes shards whose bots were reverted from stale copies of shards. Both have the bots of
//! an earlier event of the merged file.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::describe_difference;
use crate::event::Event;
use crate::store::{AccessMode, PlayedCourse, ReadMode, Store, StoreError};

/// Returns whether the shard at `shard_path` was played after the latest of `merged_events`. The
/// shard's latest event must have the bots of `repeated_event`, an earlier element of
/// `merged_events`.
pub fn is_replayed(
    shard_path: &Path,
    merged_store: &Store,
    merged_events: &[Event],
    repeated_event: &Event,
) -> Result<bool> {
    let shard_store = Store::open(shard_path, AccessMode::Read)?;
    let shard_events = shard_store.require_events()?;
    let (Some(shard_event), Some(latest_event)) = (shard_events.last(), merged_events.last())
    else {
        return Ok(false);
    };
    // If the shard's file was reused, its history includes the merged file's latest bots before
    // they were reverted.
    if count_matching_sequences(&shard_events, latest_event)
        >= count_matching_sequences(merged_events, latest_event)
    {
        return Ok(true);
    }
    // If the shard is in a new file, it has replayed the merged matches, so their wall times
    // differ.
    let mut has_new_measurement = false;
    shard_store.for_each_course(shard_event, ReadMode::BySeed, |played| {
        if !has_new_measurement
            && let Some(merged) = merged_store.read_course(repeated_event, played.id.seed)?
        {
            has_new_measurement = played.matches.len() == merged.matches.len()
                && collect_wall_times(&played) != collect_wall_times(&merged);
        }
        Ok::<(), StoreError>(())
    })?;
    Ok(has_new_measurement)
}

/// Counts the maximal consecutive sequences of `events` that have the settings and bots of
/// `reference`.
fn count_matching_sequences(events: &[Event], reference: &Event) -> usize {
    let are_equal = events
        .iter()
        .map(|event| describe_difference(event, reference).is_none());
    are_equal.dedup().filter(|&is_equal| is_equal).count()
}

fn collect_wall_times(course: &PlayedCourse) -> HashSet<Duration> {
    let runs = course.iter_results().flat_map(|result| &result.runs);
    runs.map(|run| run.usage.wall_time).collect()
}
