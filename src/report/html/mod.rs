//! Renders self-contained HTML reports. All numbers and text are produced here; the page's script
//! only draws replays.
//!
//! The entry points are [`render_report`], which takes a `View`, and [`render_private_page`], which
//! takes a `Feedback`. Both fill a `ReportPage` with plots, [`PageTable`]s and run lists, and a
//! `ReplayCollector` embeds or links the replays. Knockouts and tunings have their own pages.

pub mod bracket;
pub mod chart_scale;
mod lists;
mod plots;
mod provenance;
mod replay_json;
mod replays;
pub mod tuning;

use std::fmt::Display;

use anyhow::Result;
use askama::Template;
use itertools::Itertools;

use self::lists::RunListItem;
pub(super) use self::lists::select_worst_runs;
use self::plots::{Heatmap, IntervalPlot};
use self::provenance::ReproductionDetails;
use self::replays::ReplayCollector;
pub use self::replays::{ReplayTarget, ReplayUrlBuilder, serialize_full_replay};
use super::feedback::Feedback;
use super::table::Column;
use super::terminal::summary::{self, duel, leaders, scores, timing};
use super::text::sanitize_text;
use super::view::{GroupingRow, View, columns, glossary, metrics};
use crate::analysis::TagSource;
use crate::files::signature;
use crate::report::labels::get_course_noun;

/// Maximum number of tags that get a table on the page. `arena standings --by` shows any tag, with
/// all bots.
const MAX_TAG_TABLES: usize = 8;
const MAX_BOTS_PER_TAG_TABLE: usize = 40;

pub const STYLE: &str = concat!(include_str!("page.css"), include_str!("viewer.css"));
/// Script of the replay viewer. It must be included after `viewer.html`, and defines `viewer` for
/// later scripts on the page.
pub const VIEWER_SCRIPT: &str = concat!(
    include_str!("board.js"),
    include_str!("viewer.js"),
    include_str!("links.js")
);
const EMBEDDED_SCRIPT: &str = include_str!("embedded.js");

#[derive(Template)]
#[template(path = "page.html", config = "src/report/html/askama.toml", blocks = ["main"])]
struct ReportPage<'a> {
    signature: &'static str,
    /// Headings of the standings section and the run lists section, in that order.
    headings: [&'static str; 2],
    title: String,
    caveats: Vec<String>,
    findings: Vec<String>,
    columns: Vec<Column>,
    note: Option<String>,
    ratings_plot: Option<IntervalPlot>,
    heatmaps: Vec<Heatmap>,
    tables: Vec<PageTable>,
    times_plot: Option<IntervalPlot>,
    /// The ranked bots in rank order, followed by the unplayable bots.
    bots: Vec<PageBot>,
    /// Introductory text of the run lists section.
    run_lists_description: String,
    replays: ReplayCollector<'a>,
    provenance: Option<ReproductionDetails>,
}

impl ReportPage<'_> {
    /// Returns whether the page has a run lists section: some bot has a problem or a listed run, or
    /// the page is private.
    fn has_run_lists(&self) -> bool {
        let has_content = |bot: &PageBot| bot.problem.is_some() || !bot.run_list.is_empty();
        self.provenance.is_none() || self.bots.iter().any(has_content)
    }

    /// Formats the `href` attribute that links to the run list of the 1-based `bot_number`. Returns
    /// an empty string if the page has no run lists.
    fn format_bot_href(&self, bot_number: impl Display) -> String {
        if self.has_run_lists() {
            format!(r##" href="#bot-{bot_number}""##)
        } else {
            String::new()
        }
    }
}

/// A table on an HTML page, with a title and an optional note.
pub struct PageTable {
    pub title: String,
    pub note: Option<String>,
    pub columns: Vec<Column>,
}

/// Returns the index of the column that holds the row headers: the "bot" column if present,
/// otherwise 0.
pub fn find_heading_column(columns: &[Column]) -> usize {
    let mut columns = columns.iter();
    let name_column_index = columns.position(|column| column.is_text() && column.title() == "bot");
    name_column_index.unwrap_or(0)
}

pub fn count_rows(columns: &[Column]) -> usize {
    columns[0].cells().len()
}

struct PageBot {
    name: String,
    problem: Option<String>,
    failure_summary: Option<String>,
    run_list: Vec<RunListItem>,
}

impl PageBot {
    fn new(
        name: &str,
        problem: Option<&str>,
        failure_summary: Option<String>,
        run_list: Vec<RunListItem>,
    ) -> Self {
        Self {
            name: sanitize_text(name),
            problem: problem.map(|problem| super::text::format_excerpt(problem, 0, 40)),
            failure_summary,
            run_list,
        }
    }
}

/// Renders one entrant's private page from `feedback`.
pub fn render_private_page(feedback: Feedback) -> Result<String> {
    let mut replays = ReplayCollector::new_embedded();
    let run_list = lists::build_private_run_list(&feedback, &mut replays);
    let bot = PageBot::new(
        &feedback.name,
        feedback.problem.as_deref(),
        feedback.failure_summary,
        run_list,
    );
    let page = ReportPage {
        signature: signature::PRIVATE_REPORT_SIGNATURE,
        headings: ["Result", "Failures and replays"],
        title: feedback.title,
        caveats: feedback.caveats,
        findings: Vec::new(),
        columns: feedback.standings_columns,
        note: feedback.note,
        ratings_plot: None,
        heatmaps: Vec::new(),
        tables: feedback.tables,
        times_plot: None,
        bots: vec![bot],
        run_lists_description: feedback.redaction_notice.into(),
        replays,
        provenance: None,
    };
    Ok(page.render()?)
}

pub fn render_report(view: &View<'_>) -> Result<String> {
    Ok(build_report_page(view, ReplayCollector::new_embedded())?.render()?)
}

/// Renders the content of the page's `<main>` element, with links from `url_builder` instead of
/// embedded replays.
pub fn render_fragment(view: &View<'_>, url_builder: ReplayUrlBuilder<'_>) -> Result<String> {
    Ok(
        build_report_page(view, ReplayCollector::new_linked(url_builder))?
            .as_main()
            .render()?,
    )
}

fn build_report_page<'a>(
    view: &View<'_>,
    mut replays: ReplayCollector<'a>,
) -> Result<ReportPage<'a>> {
    let View {
        event,
        results,
        standings,
        ..
    } = *view;
    let run_lists = lists::build_run_lists(results, standings, &mut replays)?;
    let run_lists_description = lists::describe_run_lists(&run_lists);
    let comparisons = view
        .comparisons
        .iter()
        .flatten()
        .filter(|_| view.should_describe_comparisons())
        .map(|comparison| timing::format_comparison(event, comparison).join("\n"));
    let differences = view
        .differences
        .iter()
        .filter(|_| view.should_describe_comparisons());
    let mut page = ReportPage {
        signature: signature::REPORT_SIGNATURE,
        headings: ["Standings", "Where each bot lost"],
        title: summary::format_event_title(event, standings),
        caveats: summary::build_caveats(event, standings),
        findings: duel::build_duel_conclusion(view)
            .into_iter()
            .chain(leaders::describe_leaders(view))
            .chain(differences.map(|row| scores::format_score_conclusion(view, row)))
            .chain(comparisons)
            .collect(),
        columns: columns::build_standings_columns(view),
        note: columns::build_standings_note(view),
        ratings_plot: None,
        heatmaps: Vec::new(),
        tables: Vec::new(),
        times_plot: None,
        bots: view
            .bots
            .iter()
            .zip(run_lists)
            .map(|(bot, run_list)| {
                PageBot::new(bot.name, bot.problem, bot.failure_summary.clone(), run_list)
            })
            .collect(),
        run_lists_description,
        replays,
        provenance: Some(ReproductionDetails::from_view(view)),
    };
    if standings.course_count == 0 {
        page.findings = vec![format!(
            "No {} has been completed, so there is nothing to plot.",
            get_course_noun(event)
        )];
        return Ok(page);
    }
    page.ratings_plot = plots::build_ratings_plot(view);
    page.heatmaps.extend(
        plots::build_head_to_head_heatmap(event, standings)
            .filter(|_| view.get_scoreboard().is_none()),
    );
    page.heatmaps.extend(plots::build_category_heatmap(view));
    page.tables = build_tables(view)?;
    page.times_plot = Some(plots::build_times_plot(event, standings));
    Ok(page)
}

/// Builds the table of bot-reported figures and one results table per tag. A built-in game's own
/// tags are skipped, because a heatmap shows them.
fn build_tables(view: &View<'_>) -> Result<Vec<PageTable>> {
    let mut tables = Vec::from_iter(
        metrics::build_figure_columns(view).map(|columns| PageTable {
            title: metrics::TABLE_TITLE.into(),
            note: None,
            columns,
        }),
    );
    let all_tags = view.standings.tags.list_with_sources().into_iter();
    let mut tags = all_tags
        .filter(|&(_, source)| source != TagSource::Game)
        .map(|(name, _)| name)
        .collect_vec();
    let is_partial =
        tags.len() > MAX_TAG_TABLES || view.iter_ranked_bots().count() > MAX_BOTS_PER_TAG_TABLE;
    tags.truncate(MAX_TAG_TABLES);
    for grouping in view.results.group_by_tags(&tags, view.standings.baseline)? {
        let grouping_row = GroupingRow::new(view, &grouping, MAX_BOTS_PER_TAG_TABLE);
        tables.push(PageTable {
            title: grouping_row.format_title(),
            note: is_partial.then(|| {
                format!("This page has up to {MAX_TAG_TABLES} tags and {MAX_BOTS_PER_TAG_TABLE} bots; arena standings --by TAG shows all.")
            }),
            columns: grouping_row.build_columns(view),
        });
    }
    Ok(tables)
}
