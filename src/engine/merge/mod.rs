//! Merges the results files of a ladder's shards into one file.

mod history;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use self::history::is_replayed;
use super::EventOutcome;
use super::exclusion::merge_exclusions;
use super::register::link_versions;
use crate::analysis::Results;
use crate::event::{Event, EventKind, Participant};
use crate::model::Lineup;
use crate::schedule::Pairings;
use crate::store::{AccessMode, EncodedMatch, ReadMode, Store, StoreError, StoredMatch};

/// The merged results, and the run counts of the merge.
pub struct MergeOutcome {
    pub event_outcome: EventOutcome,
    pub added_run_count: u64,
    /// The number of runs that the ladder requires and that no shard has played.
    pub missing_run_count: u64,
    /// Whether the output file held this ladder with different bots or fewer courses.
    pub is_updated: bool,
}

/// The path of a results file to merge, and its latest event.
struct ShardFile<'a> {
    path: &'a Path,
    event: Event,
}

pub fn merge_shards(inputs: &[PathBuf], out: &Path) -> Result<MergeOutcome> {
    // `out` may be among `inputs`, as when a command with a glob pattern is repeated.
    let canonical_output_path = out.canonicalize().ok();
    let inputs = inputs.iter().filter(|path| {
        canonical_output_path.is_none() || path.canonicalize().ok() != canonical_output_path
    });
    let shards: Vec<ShardFile<'_>> = inputs.map(|path| read_shard(path)).try_collect()?;
    let mut store = Store::open(out, AccessMode::Extend)?;
    validate_compatibility(&shards)?;
    let merged_events = store.read_events()?;
    let latest_event = merged_events.last().cloned();
    let mut existing_file = latest_event.map(|event| ShardFile { path: out, event });
    let mut is_updated = false;
    if let (Some(existing_file), Some(shard)) = (&mut existing_file, shards.last())
        && let Some(difference) = describe_difference(&shard.event, &existing_file.event)
    {
        ensure!(
            is_complete_rerun(&shards, &existing_file.event),
            "{} and {out} do not belong together: {difference}. Nothing was merged. Give a new --out; or, if this ladder's bots have changed, play all its shards again and name them all",
            shard.path.display(),
            out = out.display()
        );
        require_not_stale(&shards, &store, &merged_events)?;
        // As in a rerun of a ladder, the stored runs of unchanged bots are reused.
        existing_file.event = build_unsharded_event(&shard.event, &store);
        link_versions(&mut existing_file.event, &[], &store)?;
        is_updated = true;
    }
    let shard_files = shards.iter().chain(&existing_file).collect_vec();

    let mut event = match (&existing_file, shards.last()) {
        (Some(existing_file), _) => Event {
            shard: None,
            ..existing_file.event.clone()
        },
        (None, Some(shard)) => build_unsharded_event(&shard.event, &store),
        (None, None) => bail!("name the shards to merge"),
    };
    let shard_events = shards.iter().map(|shard| &shard.event).collect_vec();
    merge_exclusions(&mut event, &shard_events);
    link_versions(&mut event, &[], &store)?;
    let redo_times = RedoTimes::from_shard_files(&shard_files, &event);
    if let Some(existing_file) = &existing_file {
        renew_redone_bots(&store, &existing_file.event, &mut event, &redo_times)?;
    }
    let mut added_run_count = 0;
    for shard in &shards {
        let source_store = Store::open(shard.path, AccessMode::Read)?;
        let files = shard
            .event
            .courses
            .sources
            .iter()
            .filter(|source| source.file.is_some());
        for (source, text) in files.zip(source_store.read_course_files(&shard.event)?) {
            store.add_source(source.id, &text)?;
        }
        added_run_count +=
            copy_matches((&source_store, &shard.event), (&store, &event), &redo_times)?;
    }
    // Best scores are copied after all matches, since only a score that beats the merged matches is
    // copied.
    for shard in shards.iter().filter(|_| event.game.is_scored) {
        store.copy_best_scores(&Store::open(shard.path, AccessMode::Read)?, &event)?;
    }
    store.add_event(&event)?;
    store.commit_final()?;

    let results = Results::from_latest_event(store)?;
    let stored_run_count = results.compute_completion()?.run_count;
    Ok(MergeOutcome {
        missing_run_count: Pairings::new(&event).count_total_runs() - stored_run_count,
        event_outcome: EventOutcome {
            results,
            played_run_count: 0,
            reused_run_count: stored_run_count,
        },
        added_run_count,
        is_updated,
    })
}

/// Returns the event `shard` without its shard number, and with paths relative to `store`.
fn build_unsharded_event(shard: &Event, store: &Store) -> Event {
    let mut event = shard.clone();
    event.shard = None;
    event.config = event
        .config
        .and_then(|config| store.to_relative_path(&config));
    event.ladder_arguments = event.ladder_arguments.and_then(|ladder_arguments| {
        ladder_arguments.rebase_directory(|directory| store.to_relative_path(directory))
    });
    event
}

/// Returns whether `shards` are the complete set of shards of `previous_event`, rerun with changed
/// bots or more courses.
fn is_complete_rerun(shards: &[ShardFile<'_>], previous_event: &Event) -> bool {
    let event = &shards[0].event;
    let shard_ids = shards
        .iter()
        .filter_map(|shard_file| shard_file.event.shard);
    let shard_count = shard_ids.unique_by(|shard| shard.number).count();
    let has_all_shards = event
        .shard
        .is_some_and(|shard| shard_count as u64 == shard.shard_count);
    let updated_event = Event {
        participants: event.participants.clone(),
        courses: event.courses.clone(),
        ..previous_event.clone()
    };
    has_all_shards
        && event.courses.contains_all(&previous_event.courses)
        && describe_difference(event, &updated_event).is_none()
}

/// Fails if one of `shards` is a stale copy, which must not replace the merged file's latest event.
fn require_not_stale(
    shards: &[ShardFile<'_>],
    store: &Store,
    merged_events: &[Event],
) -> Result<()> {
    for shard in shards {
        let is_repeated = |event: &Event| describe_difference(&shard.event, event).is_none();
        if let Some(index) = merged_events.iter().rposition(is_repeated) {
            ensure!(
                is_replayed(shard.path, store, merged_events, &merged_events[index])?,
                "{} is out of date: it was merged into {} as event {}, and has not been played since the bots changed. Nothing was merged. Name the current shards, or give a new --out",
                shard.path.display(),
                store.path().display(),
                index + 1
            );
        }
    }
    Ok(())
}

/// Reads the latest event in `path`, which must be a ladder. Makes its config path and working
/// directory absolute.
fn read_shard(path: &Path) -> Result<ShardFile<'_>> {
    let Results {
        store, mut event, ..
    } = Results::open(path, None)?;
    ensure!(
        event.kind == EventKind::Ladder,
        "{} holds a {}; only ladders can be merged",
        path.display(),
        event.kind
    );
    event.config = event
        .config
        .and_then(|config| store.resolve_relative_path(&config));
    event.ladder_arguments = event.ladder_arguments.and_then(|ladder_arguments| {
        ladder_arguments.rebase_directory(|directory| store.resolve_relative_path(directory))
    });
    Ok(ShardFile { path, event })
}

/// The shards in which each bot was redone with `--redo`, and the times. The bot's earlier runs on
/// the courses of those shards are outdated in every file.
struct RedoTimes<'a> {
    /// For each participant of the merged event, by index: each event in which the bot was redone,
    /// and its `redone_at` timestamp.
    by_bot: Vec<Vec<(&'a Event, i64)>>,
}

impl<'a> RedoTimes<'a> {
    fn from_shard_files(shard_files: &[&'a ShardFile<'_>], merged_event: &Event) -> Self {
        let mut by_bot = vec![Vec::new(); merged_event.participants.len()];
        for shard_file in shard_files {
            for (participant, bot_index) in shard_file
                .event
                .participants
                .iter()
                .zip(map_bot_indices(&shard_file.event, merged_event))
            {
                let redone_at = participant.version.map_or(0, |version| version.redone_at);
                by_bot[bot_index].extend((redone_at > 0).then_some((&shard_file.event, redone_at)));
            }
        }
        Self { by_bot }
    }

    /// Returns the bots of `lineup` that were redone on the course of `stored_match` after that
    /// match was played.
    fn iter_outdated_bots(
        &self,
        stored_match: &StoredMatch,
        lineup: Lineup,
    ) -> impl Iterator<Item = usize> {
        let seed = stored_match.result.key.course.seed;
        lineup.iter_bot_indices().filter(move |&bot| {
            self.by_bot[bot].iter().any(|&(event, redone_at)| {
                redone_at > stored_match.generation
                    && event
                        .courses
                        .find_index(seed)
                        .is_some_and(|index| event.is_course_in_shard(index))
            })
        })
    }
}

/// Gives each bot with an outdated match a new version, and copies its other matches to that
/// version. This is necessary because stored matches are never replaced.
fn renew_redone_bots(
    store: &Store,
    previous_event: &Event,
    merged_event: &mut Event,
    redo_times: &RedoTimes<'_>,
) -> Result<()> {
    let mut outdated_bots = BTreeSet::new();
    store.for_each_course(previous_event, ReadMode::BySeed, |played| {
        outdated_bots.extend(played.matches.iter().flat_map(|stored_match| {
            redo_times.iter_outdated_bots(stored_match, stored_match.result.key.lineup)
        }));
        Ok::<(), StoreError>(())
    })?;
    for &bot in &outdated_bots {
        let participant = &mut merged_event.participants[bot];
        if let (Some(version), Some(fingerprint)) = (participant.version, &participant.fingerprint)
        {
            participant.version = Some(store.add_version(
                &participant.name,
                fingerprint,
                &merged_event.settings_hash,
                version.redone_at,
            )?);
        }
    }
    if !outdated_bots.is_empty() {
        copy_matches((store, previous_event), (store, merged_event), redo_times)?;
    }
    Ok(())
}

/// Copies the matches of `source_event` to `target_store`, except those that are outdated or have
/// an excluded bot. Returns the number of runs added.
fn copy_matches(
    (source_store, source_event): (&Store, &Event),
    (target_store, merged_event): (&Store, &Event),
    redo_times: &RedoTimes<'_>,
) -> Result<u64, StoreError> {
    let bot_indices = map_bot_indices(source_event, merged_event);
    let mut added_run_count = 0;
    source_store.for_each_course(source_event, ReadMode::WithTranscripts, |played| {
        for mut stored_match in played.matches {
            let key = &mut stored_match.result.key;
            let lineup = Lineup::new(
                key.lineup.first_seat(),
                key.lineup.iter_bot_indices().map(|bot| bot_indices[bot]),
            );
            key.lineup = lineup;
            key.course = merged_event
                .courses
                .find_by_seed(key.course.seed)
                .unwrap_or(key.course);
            let has_excluded_bot = lineup
                .iter_bot_indices()
                .any(|bot| merged_event.participants[bot].exclusion.is_some());
            if has_excluded_bot
                || redo_times
                    .iter_outdated_bots(&stored_match, lineup)
                    .next()
                    .is_some()
            {
                continue;
            }
            let encoded_match = EncodedMatch {
                course: played.metadata.clone(),
                case: None,
                transcripts: stored_match
                    .transcripts
                    .iter()
                    .map(|transcript| source_store.read_encoded_transcript(transcript))
                    .try_collect()?,
                generation: stored_match.generation,
                result: stored_match.result,
            };
            if target_store.add_match(merged_event, &encoded_match)? {
                for transcript in &encoded_match.transcripts {
                    target_store.copy_case(source_store, transcript)?;
                }
                added_run_count += lineup.get_bot_count() as u64;
            }
        }
        Ok::<(), StoreError>(())
    })?;
    Ok(added_run_count)
}

/// Maps each participant index of `source_event` to the index with the same name in `merged_event`,
/// which must have every name.
fn map_bot_indices(source_event: &Event, merged_event: &Event) -> Vec<usize> {
    let by_name: HashMap<_, _> = merged_event
        .participants
        .iter()
        .map(|participant| &participant.name)
        .zip(0..)
        .collect();
    source_event
        .participants
        .iter()
        .map(|participant| by_name[&participant.name])
        .collect()
}

fn validate_compatibility(shard_files: &[ShardFile<'_>]) -> Result<()> {
    let first_shard = shard_files
        .iter()
        .find(|shard_file| shard_file.event.shard.is_some());
    let Some(reference) = first_shard.or(shard_files.first()) else {
        return Ok(());
    };
    for shard_file in shard_files {
        if let Some(difference) = describe_difference(&reference.event, &shard_file.event) {
            bail!(
                "{} and {} do not belong together: {difference}. Nothing was merged. Play every shard with the same settings and bots, and name only those files",
                reference.path.display(),
                shard_file.path.display()
            );
        }
    }
    Ok(())
}

fn describe_difference(first_event: &Event, second_event: &Event) -> Option<String> {
    let (first, second) = (&first_event.courses, &second_event.courses);
    Some(match (first_event.shard, second_event.shard) {
        _ if first_event.kind != second_event.kind => format!(
            "one is a {} and one a {}",
            first_event.kind, second_event.kind
        ),
        _ if first_event.game.name != second_event.game.name => {
            format!(
                "their games differ ({} and {})",
                first_event.game.name, second_event.game.name
            )
        }
        _ if first.seed != second.seed => {
            format!("their seeds differ ({} and {})", first.seed, second.seed)
        }
        _ if first.count != second.count => {
            format!("their counts differ ({} and {})", first.count, second.count)
        }
        _ if first_event.limits != second_event.limits => "their limits differ".into(),
        _ if first_event.sandbox != second_event.sandbox => {
            "one was played without the sandbox".into()
        }
        _ if first_event.settings_hash != second_event.settings_hash
            || first_event.game != second_event.game =>
        {
            "their rules or referees differ".into()
        }
        _ if first_event.lineups != second_event.lineups => {
            "one plays all lineups and one a sample; set `lineups` in the config".into()
        }
        _ if !first.contains_all(second) => "their courses differ".into(),
        (Some(first), Some(second)) if first.shard_count != second.shard_count => {
            format!("they are shards {first} and {second}")
        }
        _ => {
            let unmatched_participant = find_unmatched_participant(first_event, second_event)
                .or_else(|| find_unmatched_participant(second_event, first_event))?;
            format!(
                "the bot {} is missing from one, or its files or toolchain differ",
                unmatched_participant.name
            )
        }
    })
}

/// Returns a participant of `event` for which `other` has none with the same name, fingerprint and
/// `in_gauntlet` flag.
fn find_unmatched_participant<'a>(event: &'a Event, other: &Event) -> Option<&'a Participant> {
    event.participants.iter().find(|participant| {
        !other.participants.iter().any(|other_participant| {
            other_participant.name == participant.name
                && other_participant.fingerprint == participant.fingerprint
                && other_participant.in_gauntlet == participant.in_gauntlet
        })
    })
}
