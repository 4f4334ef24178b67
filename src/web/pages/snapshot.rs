//! Loads a snapshot of an event and precomputes everything that requires a scan of its runs.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::{PageError, ReportKind, RunKey, format_replay_url, ratings};
use crate::analysis::{Results, RunIndex, RunSelector};
use crate::model::format_count;
use crate::report::html::{self, bracket, tuning};
use crate::report::view::columns;
use crate::report::{Column, ReproductionFlags, TuningView, View, sanitize_text};

/// An event's results at one point in time, with the data that the live pages need.
pub struct Snapshot {
    /// Sanitized description of the results file and the event.
    pub(super) description: String,
    /// Names of the bots that were added in a later, unfinished event.
    pub(super) pending_bots: Vec<String>,
    pub(super) run_index: RunIndex,
    pub(super) summary: SnapshotSummary,
    /// The event's 1-based number in the results file.
    event_number: usize,
    results: Mutex<Results>,
}

/// Precomputed content that covers the whole event.
#[derive(Default)]
pub(super) struct SnapshotSummary {
    pub kind: ReportKind,
    /// HTML content of the Standings tab. `ratings_html` is that of the Ratings tab, and is `None`
    /// for a knockout or a tuning.
    pub standings_html: String,
    pub ratings_html: Option<String>,
    /// Indices of the bots that have runs, in rank order. `columns` holds their standings rows in
    /// the same order.
    pub ranked_bots: Vec<usize>,
    pub columns: Vec<Column>,
}

impl Snapshot {
    pub fn from_results(
        mut results: Results,
        description: String,
        pending_bots: Vec<String>,
        reproduction_flags: ReproductionFlags,
    ) -> Result<Self> {
        results.store.use_short_pages();
        let (summary, run_index) = if results.is_knockout() || results.is_tuning() {
            let run_index = results.build_run_index(&results.collect_tag_names()?)?;
            (
                SnapshotSummary::build_without_ratings(&results, &reproduction_flags)?,
                run_index,
            )
        } else {
            SnapshotSummary::build_with_ratings(&results, reproduction_flags)?
        };
        Ok(Self {
            description: sanitize_text(&description),
            pending_bots,
            run_index,
            summary,
            event_number: results.number,
            results: Mutex::new(results),
        })
    }

    /// Returns whether `self` is a later event than `other` and has no standings yet, while `other`
    /// has standings.
    pub(super) fn is_empty_successor(&self, other: &Self) -> bool {
        self.event_number > other.event_number
            && self.summary.ranked_bots.is_empty()
            && !other.summary.ranked_bots.is_empty()
    }

    /// Locks `results`, ignoring mutex poisoning: the data is only read, so a panic cannot leave it
    /// inconsistent.
    pub(super) fn lock_results(&self) -> MutexGuard<'_, Results> {
        self.results.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the replay for `key` as JSON for the viewer script. `key` may refer to any event in
    /// the results file.
    pub(super) fn render_replay_json(&self, key: RunKey) -> Result<String, PageError> {
        let current_results = self.lock_results();
        let other_results;
        let (results, replay) = if key.event == current_results.number {
            (
                &*current_results,
                current_results.load_verified_replay(key.to_selector())?,
            )
        } else if (1..=current_results.event_count).contains(&key.event) {
            other_results = Results::open(current_results.store.path(), Some(key.event))?;
            (
                &other_results,
                other_results.load_replay(key.to_selector())?,
            )
        } else {
            return Err(PageError::NotFound(format!(
                "The file has no run {key}: that is of event {}, and the file has {}. The link may be to other results.",
                key.event,
                format_count(current_results.event_count, "event")
            )));
        };
        let replay = replay.ok_or_else(|| {
            PageError::NotFound(format!(
                "The file has no run {key}: event {} has not played it. The link may be to other results.",
                key.event
            ))
        })?;
        Ok(html::serialize_full_replay(&results.event, &replay).to_string())
    }
}

impl SnapshotSummary {
    fn build_with_ratings(
        results: &Results,
        reproduction_flags: ReproductionFlags,
    ) -> Result<(Self, RunIndex)> {
        let (standings, history) = results.compute_standings_with_history()?;
        let view = View::new(results, &standings, reproduction_flags, None);
        let ranked_bots: Vec<usize> = standings.iter_ranked_bots().collect();
        let row_indices = ranked_bots.iter().map(|&bot_index| {
            let row_index = standings
                .rank_order
                .iter()
                .position(|&other| other == bot_index);
            row_index.unwrap_or_default()
        });
        let row_indices: Vec<usize> = row_indices.collect();
        let columns = columns::build_standings_columns(&view)
            .into_iter()
            .map(|column| {
                let cells = row_indices
                    .iter()
                    .map(|&row_index| column.cells()[row_index].clone());
                Column::from_numbers(column.title(), cells)
            });
        let summary = Self {
            kind: ReportKind::Report,
            standings_html: html::render_fragment(&view, &|selector: RunSelector| {
                format_replay_url(results, selector)
            })?,
            ratings_html: Some(ratings::render_ratings_tab(
                &results.event,
                &ranked_bots,
                &history,
            )?),
            columns: columns.collect(),
            ranked_bots,
        };
        Ok((summary, results.build_run_index(&standings.tags)?))
    }

    fn build_without_ratings(
        results: &Results,
        reproduction_flags: &ReproductionFlags,
    ) -> Result<Self> {
        let (kind, standings_html) = if results.is_knockout() {
            let url_builder = |selector: RunSelector| format_replay_url(results, selector);
            (
                ReportKind::Bracket,
                bracket::render_fragment(results, &url_builder)?,
            )
        } else {
            let view = TuningView::from_results(results, reproduction_flags, None)?;
            let ranking = results.event.game.ranking;
            (ReportKind::Tuning, tuning::render_fragment(&view, ranking)?)
        };
        Ok(Self {
            kind,
            standings_html,
            ..Self::default()
        })
    }
}
