//! Attaches replays to a page, either embedded within a size budget or as links.

use std::fmt::Display;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::replay_json::ReplaySerializer;
use crate::analysis::{Replay, Results, RunSelector};
use crate::event::Event;
use crate::report::terminal::replay::format_replay_title;

/// Byte budget for all replays in a page, excluding the bots' logs, whose budget is
/// `MAX_LOG_BYTES`.
const MAX_REPLAY_BYTES: usize = 3 << 20;
const MAX_LOG_BYTES: usize = 12 << 20;
/// The log budget of one replay is the remaining log budget divided by this value.
const LOG_BUDGET_DIVISOR: usize = 12;
/// After this many consecutive replays have exceeded the remaining budget, no more replays are
/// loaded.
const MAX_CONSECUTIVE_OVERSIZED: usize = 16;

/// Returns the URL of the selected run's replay.
pub type ReplayUrlBuilder<'a> = &'a dyn Fn(RunSelector) -> String;

/// The target of a Replay button.
pub enum ReplayTarget {
    /// Index into the array returned by [`ReplayCollector::to_json`].
    Embedded(usize),
    Url(String),
}

/// Collects a page's replays and returns a `ReplayTarget` for each.
pub struct ReplayCollector<'a> {
    /// If set, replays are linked and never embedded.
    url_builder: Option<ReplayUrlBuilder<'a>>,
    embedded_replays: Vec<Box<str>>,
    remaining_bytes: usize,
    remaining_log_bytes: usize,
    /// Number of replays rejected as too large since the last embedded replay.
    oversized_count: usize,
}

impl<'a> ReplayCollector<'a> {
    pub fn new_embedded() -> Self {
        Self {
            url_builder: None,
            embedded_replays: Vec::new(),
            remaining_bytes: MAX_REPLAY_BYTES,
            remaining_log_bytes: MAX_LOG_BYTES,
            oversized_count: 0,
        }
    }

    /// Creates a collector without the `MAX_REPLAY_BYTES` limit, for a page that needs all its
    /// replays.
    pub fn new_unlimited() -> Self {
        Self {
            remaining_bytes: usize::MAX,
            ..Self::new_embedded()
        }
    }

    pub fn new_linked(url_builder: ReplayUrlBuilder<'a>) -> Self {
        Self {
            url_builder: Some(url_builder),
            ..Self::new_embedded()
        }
    }

    /// Embeds or links the replay for `selector`. When embedding, returns `None` if the run does
    /// not exist or exceeds the remaining budget.
    pub fn add_replay(
        &mut self,
        results: &Results,
        selector: RunSelector,
    ) -> Result<Option<ReplayTarget>> {
        if let Some(url_builder) = self.url_builder {
            return Ok(Some(ReplayTarget::Url(url_builder(selector))));
        }
        if self.remaining_bytes < MAX_REPLAY_BYTES / 100
            || self.oversized_count >= MAX_CONSECUTIVE_OVERSIZED
        {
            return Ok(None);
        }
        let replay = results.load_verified_replay(selector)?;
        Ok(replay.and_then(|replay| {
            self.embed_replay(&format_replay_title(&results.event, &replay), &replay)
        }))
    }

    pub fn embed_replay(&mut self, title: &str, replay: &Replay) -> Option<ReplayTarget> {
        let log_budget = self.remaining_log_bytes / LOG_BUDGET_DIVISOR;
        let mut serializer = ReplaySerializer {
            remaining_log_bytes: Some(log_budget),
        };
        let json = serializer.serialize_replay(title, replay).to_string();
        let log_bytes = log_budget - serializer.remaining_log_bytes.unwrap_or_default();
        let Some(remaining_bytes) = self
            .remaining_bytes
            .checked_sub(json.len().saturating_sub(log_bytes))
        else {
            self.oversized_count += 1;
            return None;
        };
        self.oversized_count = 0;
        self.remaining_bytes = remaining_bytes;
        self.remaining_log_bytes -= log_bytes;
        self.embedded_replays.push(json.into_boxed_str());
        Some(ReplayTarget::Embedded(self.embedded_replays.len() - 1))
    }

    /// Returns the embedded replays as a JSON array, with `<` escaped for use inside a `<script>`
    /// element.
    pub fn to_json(&self) -> impl Display {
        std::fmt::from_fn(|out| {
            let escaped = self
                .embedded_replays
                .iter()
                .map(|json| json.replace('<', "\\u003c"));
            write!(out, "[{}]", escaped.format(","))
        })
    }
}

/// Serializes `replay` for `viewer.open`, with every move and the complete log.
pub fn serialize_full_replay(event: &Event, replay: &Replay) -> Value {
    ReplaySerializer {
        remaining_log_bytes: None,
    }
    .serialize_replay(&format_replay_title(event, replay), replay)
}
