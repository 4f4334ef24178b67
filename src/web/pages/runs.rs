//! Renders the Runs tab, a filtered and paginated list of all runs.

use std::num::NonZero;

use askama::Template;
use itertools::Itertools;

use super::{
    PageError, PageQuery, RunTableRow, SelectOption, Snapshot, Tab, build_bot_options,
    find_bot_by_name,
};
use crate::analysis::{Results, RunIndex, RunQuery, RunSelector, TagColumn};
use crate::model::{Verdict, format_count, format_thousands, quote_text};

const RUNS_PER_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "runs.html", config = "src/report/html/askama.toml")]
struct RunsPage {
    bot_options: Vec<SelectOption>,
    verdict_options: Vec<SelectOption>,
    tag_options: Vec<SelectOption>,
    range_summary: String,
    rows: Vec<RunTableRow>,
    /// Pagination links, as `(label, URL)`. The URL is `None` if the target is the current page or
    /// is out of range.
    pagination_links: [(&'static str, Option<String>); 4],
}

pub fn render_runs_tab(snapshot: &Snapshot, query: &PageQuery) -> Result<String, PageError> {
    let (results, run_index) = (snapshot.lock_results(), &snapshot.run_index);
    let filter = build_run_query(&results, run_index, query)?;
    let run_count = run_index.count_runs(&filter);
    let last = run_count.div_ceil(RUNS_PER_PAGE).max(1);
    let page = query.page.map_or(1, |page| page.get() as usize);
    if page > last {
        let pages = format_count(last, "page");
        let message = format!("The list has {pages}, so there is no page {page}.");
        return Err(PageError::NotFound(message));
    }
    let run_range = (page - 1) * RUNS_PER_PAGE..run_count.min(page * RUNS_PER_PAGE);
    let range_summary = if run_count == 0 {
        "No stored run fits.".into()
    } else {
        let [first, last, run_count] =
            [run_range.start + 1, run_range.end, run_count].map(|n| format_thousands(n as u64));
        format!("Runs {first} to {last} of {run_count}.")
    };
    let page_runs = results.list_runs(run_index, &filter, run_range)?;
    let rows = page_runs.iter().map(|run| {
        RunTableRow::new(
            &results,
            &run.run,
            run.bot,
            RunSelector::from_run(run.bot, &run.run),
        )
    });
    let link_targets = [
        ("First", 1),
        ("Previous", page - 1),
        ("Next", page + 1),
        ("Last", last),
    ];
    let pagination_links = link_targets.map(|(link_text, target)| {
        let target_query = PageQuery {
            page: NonZero::new(target as u32),
            ..query.clone()
        };
        let exists = target != page && (1..=last).contains(&target);
        (link_text, exists.then(|| target_query.to_url(Tab::Runs)))
    });
    let verdicts = run_index.verdicts.iter().sorted().map(Verdict::to_string);
    let tags = run_index.tags.iter().flat_map(|tag| {
        let labels = tag.group_labels.iter();
        labels.map(|label| format!("{}={label}", tag.name))
    });
    let page = RunsPage {
        bot_options: build_bot_options(&results.event, query.bot.as_deref()),
        verdict_options: SelectOption::from_values(verdicts, query.verdict.as_deref()),
        tag_options: SelectOption::from_values(tags, query.tag.as_deref()),
        range_summary,
        rows: rows.collect(),
        pagination_links,
    };
    Ok(page.render()?)
}

fn build_run_query<'a>(
    results: &Results,
    run_index: &'a RunIndex,
    query: &'a PageQuery,
) -> Result<RunQuery<'a>, PageError> {
    let bot = query.bot.as_deref();
    let bot = bot.map(|name| find_bot_by_name(&results.event, name));
    let tag = query
        .tag
        .as_deref()
        .map(|text| parse_tag_filter(run_index, text));
    if let Some(name) = &query.verdict {
        let verdict = Verdict::from(name.clone());
        // A fault verdict is valid even if no run has it (the bug is fixed or has not occurred
        // yet), and yields an empty list.
        if !verdict.is_fault() && !run_index.verdicts.contains(&verdict) {
            return Err(PageError::NotFound(format!(
                "No run has the verdict {}; the verdicts are {}.",
                quote_text(name),
                run_index.verdicts.iter().sorted().join(", ")
            )));
        }
    }
    Ok(RunQuery {
        bot: bot.transpose()?,
        verdict: query.verdict.as_deref(),
        tag: tag.transpose()?,
    })
}

fn parse_tag_filter<'a>(
    run_index: &'a RunIndex,
    text: &'a str,
) -> Result<(&'a TagColumn, &'a str), PageError> {
    let Some((name, _)) = text.split_once('=') else {
        let message = "Write a tag as NAME=VALUE, or as NAME=3 to 7 for a range of numbers.";
        return Err(PageError::InvalidQuery(message.into()));
    };
    // A referee's tag name may contain `=`, so match known names as prefixes of `text`.
    let matching_tag = run_index.tags.iter().find_map(|tag| {
        let tag_value = text.strip_prefix(&tag.name)?.strip_prefix('=')?;
        Some((tag, tag_value))
    });
    matching_tag
        .ok_or_else(|| PageError::NotFound(format!("No course has the tag {}.", quote_text(name))))
}
