//! Queries the best stored score on each course, over all versions of all bots.

use std::collections::HashMap;

use itertools::Itertools;
use rusqlite::params;

use super::course_reader::CourseReader;
use super::rows::{self, MatchHeader, RUN_COLUMN_COUNT, RunRow, TranscriptLink};
use super::{ReadMode, Store, StoreError, StoreErrorKind};
use crate::event::{Event, Objective};
use crate::model::{CourseId, CourseMetadata, Run};

/// The best scores of the passing or partially scored runs that have an event's `settings_hash`.
pub struct BestScores<'a> {
    store: &'a Store,
    event: &'a Event,
    /// The best score on each course file. A file is the same course for every seed.
    scores_by_source_id: HashMap<i64, f64>,
    query_by_seed: String,
}

impl Store {
    pub fn load_best_scores<'a>(&'a self, event: &'a Event) -> Result<BestScores<'a>, StoreError> {
        let (best_aggregate, scored_runs) = (get_best_aggregate(event), format_scored_runs(event));
        let mut scores_by_source_id = HashMap::new();
        let sources = &event.courses.sources;
        if event.game.is_scored && sources.iter().any(|source| source.file.is_some()) {
            scores_by_source_id = self.with_connection(|connection| {
                let sql = format!("SELECT source, {best_aggregate} {scored_runs} GROUP BY source");
                let mut query = connection.prepare(&sql)?;
                let rows = query.query_map([&event.settings_hash, &event.game.success], |row| {
                    <(i64, f64)>::try_from(row)
                })?;
                Ok(rows.try_collect()?)
            })?;
        }
        Ok(BestScores {
            store: self,
            event,
            scores_by_source_id,
            query_by_seed: format!(
                "SELECT {best_aggregate} {scored_runs} AND seed = ?3 AND source = ?4"
            ),
        })
    }

    /// Copies each best run in `source` on the courses of `event` whose score beats this store's
    /// best score, such as a run of a version that is no longer a participant. The copy has no
    /// transcript and belongs to a version with an empty fingerprint, so it counts only as a best
    /// score.
    pub fn copy_best_scores(&self, source: &Self, event: &Event) -> Result<(), StoreError> {
        let objective = event.game.objective;
        let own_scores = self.load_best_scores(event)?;
        let mut version_id = None;
        for (course, score) in source.list_best_scores(event)? {
            let own_score = own_scores.get_best_score(course)?;
            if own_score.is_some_and(|existing| {
                objective.to_sort_key(existing) >= objective.to_sort_key(score)
            }) {
                continue;
            }
            let (metadata, run) = source.read_run_with_score(event, course, score)?;
            let id = match version_id {
                Some(id) => id,
                None => *version_id.insert(self.add_version("", "", &event.settings_hash, 0)?.id),
            };
            let header = MatchHeader {
                course: [
                    course.seed.cast_signed(),
                    event.courses.get_source_id(course),
                ],
                lineup: &id.to_string(),
                repeat: 0,
                identity: 0,
                attempt_count: 1,
                generation: 0,
            };
            let row = RunRow {
                seat: 1,
                run: &run,
                transcript: TranscriptLink { id: 0, checksum: 0 },
            };
            self.run_in_transaction(|connection| {
                rows::insert_match(connection, &metadata, header, &[row])
            })?;
        }
        Ok(())
    }

    /// Returns the best score on each course of `event`, and on its course files under any other
    /// seed.
    fn list_best_scores(&self, event: &Event) -> Result<Vec<(CourseId, f64)>, StoreError> {
        let courses = &event.courses;
        let source_ids = courses.sources.iter().map(|source| source.id);
        let source_indices: HashMap<i64, usize> = source_ids.zip(0..).collect();
        let (best_aggregate, scored_runs) = (get_best_aggregate(event), format_scored_runs(event));
        let sql =
            format!("SELECT seed, source, {best_aggregate} {scored_runs} GROUP BY seed, source");
        self.with_connection(|connection| {
            let mut query = connection.prepare(&sql)?;
            let mut scores = Vec::new();
            for row in query.query_map([&event.settings_hash, &event.game.success], |row| {
                row.try_into()
            })? {
                let (seed, source_id, score): (i64, i64, f64) = row?;
                let seed = seed.cast_unsigned();
                if let Some(&source_index) = source_indices.get(&source_id)
                    && (courses.has_file_sources() || courses.find_index(seed).is_some())
                {
                    scores.push((CourseId { seed, source_index }, score));
                }
            }
            Ok(scores)
        })
    }

    fn read_run_with_score(
        &self,
        event: &Event,
        course: CourseId,
        score: f64,
    ) -> Result<(CourseMetadata, Run), StoreError> {
        self.with_connection(|connection| {
            // Reading the course verifies the checksum of all its runs.
            let played_course =
                CourseReader::new(connection, event, ReadMode::BySeed).read_course(course)?;
            let played_course = played_course.ok_or_else(|| {
                StoreErrorKind::Corrupt(format!("seed {} cannot be found", course.seed))
            })?;
            let scored_runs = format_scored_runs(event);
            let sql =
                format!("SELECT runs.* {scored_runs} AND seed = ?3 AND source = ?4 AND score = ?5");
            let (seed, source_id) = (
                course.seed.cast_signed(),
                event.courses.get_source_id(course),
            );
            let key = params![
                event.settings_hash,
                event.game.success,
                seed,
                source_id,
                score
            ];
            connection.query_row_and_then(&sql, key, |row| {
                let (run, _) = rows::read_run(&rows::read_columns::<RUN_COLUMN_COUNT>(row)?)?;
                Ok((played_course.metadata, run))
            })
        })
    }
}

/// Returns the SQL clauses that select the runs whose scores count, with `settings_hash` as `?1`
/// and the passing verdict as `?2`. An excluded bot's runs are omitted, because the set of those
/// runs depends on the scheduling order.
fn format_scored_runs(event: &Event) -> String {
    let excluded = event
        .participants
        .iter()
        .filter(|participant| participant.exclusion.is_some());
    let fingerprints = excluded.flat_map(|participant| &participant.fingerprint);
    let literals = fingerprints.map(|text| format!("'{}'", text.replace('\'', "''")));
    // The cast yields the first version id in the lineup. All versions in a lineup have the same
    // settings hash.
    format!(
        "FROM runs JOIN versions ON versions.id = CAST(lineup AS INTEGER) \
         WHERE terms = ?1 AND verdict IN (?2, 'partial') AND score IS NOT NULL \
         AND fingerprint NOT IN ({})",
        literals.format(", ")
    )
}

/// Returns the SQL aggregate expression that selects the best score.
fn get_best_aggregate(event: &Event) -> &'static str {
    match event.game.objective {
        Objective::Min => "min(score)",
        Objective::Max => "max(score)",
    }
}

impl BestScores<'_> {
    pub fn get_best_score(&self, course: CourseId) -> Result<Option<f64>, StoreError> {
        let event = self.event;
        let source = &event.courses.sources[course.source_index];
        if source.file.is_some() {
            return Ok(self.scores_by_source_id.get(&source.id).copied());
        }
        self.store.with_connection(|connection| {
            let seed = course.seed.cast_signed();
            let key = params![event.settings_hash, event.game.success, seed, source.id];
            let mut query = connection.prepare_cached(&self.query_by_seed)?;
            Ok(query.query_row(key, |row| row.get(0))?)
        })
    }
}
