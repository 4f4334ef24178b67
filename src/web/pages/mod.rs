//! Renders the pages of `arena serve`: the report, the run list, the rating history and a
//! comparison of two bots.
//!
//! The entry type is [`LiveState`], which holds the current [`Snapshot`] and renders a [`Tab`] for
//! a [`PageQuery`]. Every page is rendered completely on the server; the client-side script only
//! patches the new markup into the document.

mod compare;
mod query;
mod ratings;
mod runs;
mod snapshot;

use std::sync::Arc;

use askama::Template;
use itertools::Itertools;

use self::query::RunKey;
pub use self::query::{PageQuery, Tab};
pub use self::snapshot::Snapshot;
use crate::analysis::{Results, RunSelector, WorstRun};
use crate::event::Event;
use crate::model::{format_count, quote_text};
use crate::report::html::{bracket, tuning};
use crate::report::{
    STYLE, VIEWER_SCRIPT, format_defeat_suffix, format_name, format_run_location,
    format_run_verdict, sanitize_text, text,
};

const CSS_CONTENT_TYPE: &str = "text/css; charset=utf-8";
const JAVASCRIPT_CONTENT_TYPE: &str = "text/javascript; charset=utf-8";

/// Static assets of the pages, as `(file name, content type, parts to concatenate)`.
pub const ASSETS: [(&str, &str, &[&str]); 5] = [
    (
        "live.css",
        CSS_CONTENT_TYPE,
        &[STYLE, include_str!("live.css")],
    ),
    ("bracket.css", CSS_CONTENT_TYPE, &[bracket::STYLE]),
    ("tuning.css", CSS_CONTENT_TYPE, &[tuning::STYLE]),
    ("bracket.js", JAVASCRIPT_CONTENT_TYPE, &[bracket::SCRIPT]),
    (
        "live.js",
        JAVASCRIPT_CONTENT_TYPE,
        &[
            VIEWER_SCRIPT,
            include_str!("update.js"),
            include_str!("address.js"),
        ],
    ),
];

/// The server's current state, from which every page is rendered.
#[derive(Clone)]
pub struct LiveState {
    /// Change counter. It starts at a random value, so that a page loaded from an earlier server
    /// process is not considered up to date.
    version: u64,
    /// Results path that the status line displays while `snapshot` is `None`.
    awaited_path: String,
    snapshot: Option<Arc<Snapshot>>,
    /// Whether the results file has a later event than the event in `snapshot`.
    has_newer_event: bool,
    /// Error message from the last failed reload of the results file.
    reload_error: Option<String>,
}

/// The reason why a request cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum PageError {
    #[error("{0}")]
    InvalidQuery(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0:#}")]
    Internal(#[from] anyhow::Error),
}

/// The kind of report that the layout contains.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum ReportKind {
    #[default]
    Report,
    Bracket,
    Tuning,
}

#[derive(Template)]
#[template(path = "shell.html", config = "src/report/html/askama.toml")]
struct LayoutTemplate<'a> {
    state: &'a LiveState,
    tabs: &'static [Tab],
    tab: Tab,
    kind: ReportKind,
    content: String,
}

#[derive(Template)]
#[template(path = "note.html", config = "src/report/html/askama.toml")]
struct MessagePage<'a> {
    title: &'a str,
    text: &'a str,
}

/// An `<option>` of a form's `<select>` element.
struct SelectOption {
    value: String,
    is_selected: bool,
}

/// One formatted row of a run list.
struct RunTableRow {
    bot: String,
    location: String,
    verdict_text: String,
    has_failed: bool,
    metrics_text: String,
    replay_url: String,
}

impl LiveState {
    pub fn new(awaited_path: Option<&std::path::Path>) -> Self {
        let awaited_path = awaited_path.map(|file| sanitize_text(&file.to_string_lossy()));
        Self {
            version: rand::random::<u32>().into(),
            awaited_path: awaited_path.unwrap_or_else(|| "results/".into()),
            snapshot: None,
            has_newer_event: false,
            reload_error: None,
        }
    }

    /// Replaces the current snapshot, unless `snapshot` is a later event that has no finished
    /// course yet. A watched ladder starts an event on every edit, and an empty page between two
    /// events would reset the reader's scroll position.
    pub fn set_snapshot(&mut self, snapshot: Option<Arc<Snapshot>>) {
        let new_and_old = snapshot.as_ref().zip(self.snapshot.as_ref());
        self.has_newer_event = new_and_old.is_some_and(|(new, old)| new.is_empty_successor(old));
        if !self.has_newer_event {
            self.snapshot = snapshot;
        }
        self.version += 1;
        self.reload_error = None;
    }

    /// Records a reload error. The previous snapshot remains displayed.
    pub fn set_reload_error(&mut self, message: String) {
        let message = Some(sanitize_text(&message));
        self.version += u64::from(self.reload_error != message);
        self.reload_error = message;
    }

    pub fn has_reload_error(&self) -> bool {
        self.reload_error.is_some()
    }

    /// Formats `version` as an `ETag` header value.
    pub fn format_etag(&self) -> String {
        format!("\"{}\"", self.version)
    }

    pub fn format_status(&self) -> String {
        match &self.snapshot {
            Some(snapshot) => format!("Showing {}.", snapshot.description),
            None => format!("Waiting for results in {}.", self.awaited_path),
        }
    }

    /// Explains why the page does not show the latest results. Returns an empty string if the page
    /// is up to date.
    fn format_stale_notice(&self) -> String {
        if let Some(message) = &self.reload_error {
            return format!("This page is not up to date: {message}");
        }
        if self.has_newer_event {
            return "A later event has begun. It is shown once it has a finished course.".into();
        }
        let pending_bots = self
            .snapshot
            .iter()
            .flat_map(|snapshot| &snapshot.pending_bots);
        let names = pending_bots
            .map(|bot_name| format_name(bot_name))
            .join(", ");
        if names.is_empty() {
            return names;
        }
        format!(
            "Catching up: {}. Until every course is played, this page shows the last finished standings and their runs.",
            text::truncate_end(&names, 200)
        )
    }

    /// Renders the content of the `<main>` element for `tab` and `query`.
    pub fn render_content(&self, tab: Tab, query: &PageQuery) -> Result<String, PageError> {
        let Some(snapshot) = &self.snapshot else {
            let text = format!("{} They will appear here.", self.format_status());
            return Ok(render_message("No results yet", &text)?);
        };
        match (tab, &snapshot.summary.ratings_html) {
            (Tab::Standings, _) => Ok(snapshot.summary.standings_html.clone()),
            (Tab::Runs, _) => runs::render_runs_tab(snapshot, query),
            (Tab::Ratings, Some(ratings)) => Ok(ratings.clone()),
            (Tab::Compare, Some(_)) => compare::render_compare_tab(snapshot, query),
            (Tab::Ratings | Tab::Compare, None) => Err(PageError::NotFound(
                "A knockout or a tuning has no ratings to plot or compare.".into(),
            )),
        }
    }

    /// Wraps `content` in the page layout. An error is also rendered as a full page, which updates
    /// to the requested content once that content exists.
    pub fn render_page(
        &self,
        tab: Tab,
        content: Result<String, PageError>,
    ) -> askama::Result<String> {
        let kind = self.snapshot.as_ref().map(|snapshot| snapshot.summary.kind);
        let kind = kind.unwrap_or_default();
        let layout = LayoutTemplate {
            state: self,
            tabs: match kind {
                ReportKind::Report => &Tab::ALL,
                ReportKind::Bracket | ReportKind::Tuning => &[Tab::Standings, Tab::Runs],
            },
            tab,
            kind: if tab == Tab::Standings && content.is_ok() {
                kind
            } else {
                ReportKind::Report
            },
            content: content.or_else(|error| {
                render_message("Nothing to show", &sanitize_text(&error.to_string()))
            })?,
        };
        layout.render()
    }

    /// Returns the replay selected by `query.replay` as JSON for the viewer script.
    pub fn render_replay_json(&self, query: &PageQuery) -> Result<String, PageError> {
        let Some(key) = query.replay else {
            return Err(PageError::InvalidQuery("Name a run with ?replay=.".into()));
        };
        let snapshot = self.snapshot.as_ref();
        snapshot
            .ok_or_else(|| PageError::NotFound(self.format_status()))?
            .render_replay_json(key)
    }
}

impl From<askama::Error> for PageError {
    fn from(error: askama::Error) -> Self {
        Self::Internal(error.into())
    }
}

impl ReportKind {
    fn get_stylesheet(self) -> Option<&'static str> {
        match self {
            Self::Report => None,
            Self::Bracket => Some("bracket.css"),
            Self::Tuning => Some("tuning.css"),
        }
    }
}

impl SelectOption {
    /// Builds one option per distinct value. `selected` is appended if `values` does not contain
    /// it.
    fn from_values(values: impl Iterator<Item = String>, selected: Option<&str>) -> Vec<Self> {
        let values = values.chain(selected.map(str::to_owned)).unique();
        let options = values.map(|value| Self {
            is_selected: selected == Some(&value),
            value,
        });
        options.collect()
    }

    fn format_label(&self) -> String {
        text::truncate_end(&sanitize_text(&self.value), 100)
    }
}

impl RunTableRow {
    fn new(
        results: &Results,
        worst_run: &WorstRun,
        bot_index: usize,
        selector: RunSelector,
    ) -> Self {
        let (event, run) = (&results.event, &worst_run.run);
        let mut location = format_run_location(event, worst_run);
        if worst_run.repeat > 0 {
            location += &format!(", repeat {}", worst_run.repeat + 1);
        }
        let seated_bots = worst_run
            .lineup
            .iter_bot_indices()
            .zip(worst_run.lineup.get_seat_range());
        let opponents = seated_bots.filter(|&(_, seat)| seat != worst_run.seat);
        let opponents = (opponents
            .map(|(opponent_index, _)| format_name(&event.participants[opponent_index].name)))
        .join(", ");
        if !opponents.is_empty() {
            location += &format!(", against {opponents}");
        }
        let moves = (run.move_count > 0).then(|| format_count(run.move_count, "move"));
        let par = run.par.map(|par| format!("par {par}"));
        let time = format!("{} charged", text::format_time(run.usage.charged_time));
        let measures = [moves, par, Some(time)];
        Self {
            bot: format_name(&event.participants[bot_index].name),
            location,
            verdict_text: text::truncate_end(&format_run_verdict(run), 200)
                + &format_defeat_suffix(event, worst_run),
            has_failed: worst_run.severity.has_failed,
            metrics_text: measures.into_iter().flatten().join(", "),
            replay_url: format_replay_url(results, selector),
        }
    }
}

fn render_message(title: &str, text: &str) -> askama::Result<String> {
    MessagePage { title, text }.render()
}

/// Returns a query-only URL, so that the replay opens on top of the current tab.
fn format_replay_url(results: &Results, selector: RunSelector) -> String {
    let key = RunKey::new(results.number, selector);
    key.map(|key| format!("?replay={key}")).unwrap_or_default()
}

fn build_bot_options(event: &Event, selected: Option<&str>) -> Vec<SelectOption> {
    let names = event
        .iter_playable_indices()
        .map(|bot_index| event.participants[bot_index].name.clone());
    SelectOption::from_values(names.sorted(), selected)
}

fn find_bot_by_name(event: &Event, requested_name: &str) -> Result<usize, PageError> {
    let found_index = (event.iter_playable_indices())
        .find(|&bot_index| event.participants[bot_index].name == requested_name);
    found_index.ok_or_else(|| {
        PageError::NotFound(format!(
            "No bot that plays is named {}.",
            quote_text(requested_name)
        ))
    })
}
