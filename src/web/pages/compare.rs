//! Renders the Compare tab, a head-to-head comparison of two bots.

use askama::Template;
use itertools::Itertools;

use super::{
    PageError, PageQuery, RunTableRow, SelectOption, Snapshot, build_bot_options, find_bot_by_name,
};
use crate::analysis::{HeadToHead, HeadToHeadTotals, Metric, Results, RunSelector, TagColumn};
use crate::event::{Event, Ranking};
use crate::model::{format_count, format_thousands};
use crate::report::terminal::summary::scores;
use crate::report::{Column, PageTable, format_name, format_optional, get_course_noun, text};

#[derive(Template)]
#[template(path = "compare.html", config = "src/report/html/askama.toml")]
struct ComparePage {
    bot_options: [Vec<SelectOption>; 2],
    findings: Vec<String>,
    tables: Vec<PageTable>,
    /// The worst defeats of each bot, as `(heading, runs)` pairs.
    defeat_lists: Vec<(String, Vec<RunTableRow>)>,
}

pub fn render_compare_tab(snapshot: &Snapshot, query: &PageQuery) -> Result<String, PageError> {
    let results = snapshot.lock_results();
    let event = &results.event;
    let Some(bots) = select_bots(snapshot, event, query)? else {
        return Ok(super::render_message(
            "Compare",
            "It takes two bots with results.",
        )?);
    };
    let mut page = ComparePage {
        bot_options: bots.map(|bot| build_bot_options(event, Some(&event.participants[bot].name))),
        findings: vec!["Choose two different bots.".into()],
        tables: Vec::new(),
        defeat_lists: Vec::new(),
    };
    if bots[0] != bots[1] {
        let head_to_head = results.compute_head_to_head(&snapshot.run_index, bots)?;
        let names = bots.map(|bot| format_name(&event.participants[bot].name));
        let tags = snapshot.run_index.tags.iter().zip(&head_to_head.by_tag);
        let tag_tables =
            tags.filter_map(|(tag, groups)| build_tag_table(event, &names, tag, groups));
        page.findings = build_findings(event, &names, &head_to_head.overall);
        page.tables = build_standings_table(snapshot, &names, bots)
            .into_iter()
            .chain(tag_tables)
            .collect();
        page.defeat_lists = build_defeat_lists(&results, &names, bots, &head_to_head);
    }
    Ok(page.render()?)
}

/// Returns the indices of the bots named by `query.bot` and `query.vs`. An omitted name defaults to
/// the highest-ranked remaining bot. Returns `None` if too few bots are ranked.
fn select_bots(
    snapshot: &Snapshot,
    event: &Event,
    query: &PageQuery,
) -> Result<Option<[usize; 2]>, PageError> {
    let [first, second] = [&query.bot, &query.vs].map(|name| {
        let name = name.as_deref();
        name.map(|name| find_bot_by_name(event, name)).transpose()
    });
    let (first, second) = (first?, second?);
    let ranked = snapshot.summary.ranked_bots.iter().copied();
    let mut remaining_bots = ranked.filter(|&bot| ![first, second].contains(&Some(bot)));
    let first = first.or_else(|| remaining_bots.next());
    let second = second.or_else(|| remaining_bots.next());
    Ok(first.zip(second).map(Into::into))
}

fn build_findings(
    event: &Event,
    [bot, other]: &[String; 2],
    totals: &HeadToHeadTotals,
) -> Vec<String> {
    let noun = get_course_noun(event);
    let Some(points_fraction) = totals.estimate_point_proportion() else {
        return vec![format!(
            "{bot} and {other} have not met on a finished {noun}."
        )];
    };
    let mut findings = Vec::new();
    if let Some(difference) = compute_score_difference(totals) {
        findings.push(format!(
            "{bot}'s {} less {other}'s, {noun} by {noun}, is {}.",
            scores::format_score_unit(event),
            text::format_with_interval(difference, text::format_signed)
        ));
    }
    let [won_count, lost_count] = totals.won_course_counts.map(format_thousands);
    findings.push(format!(
        "{bot} took {} of the points against {other}; W-D-L {}. Of {}, it was ahead on {won_count} and behind on {lost_count}.",
        text::format_with_interval(points_fraction, text::format_percent),
        text::format_win_draw_loss(totals.get_score()),
        format_count(totals.course_count, noun)
    ));
    findings
}

/// Returns the score difference between the two bots, or `None` if the event is ranked by wins.
fn compute_score_difference(totals: &HeadToHeadTotals) -> Option<Metric> {
    let scoreboard = &totals.scoreboard;
    Some(scoreboard.estimate_difference(scoreboard.differences.first()?))
}

/// Builds a table of the two bots' standings rows, transposed to one column per bot.
fn build_standings_table(
    snapshot: &Snapshot,
    names: &[String; 2],
    bots: [usize; 2],
) -> Option<PageTable> {
    let displayed_columns = snapshot.summary.columns.iter();
    let displayed_columns = displayed_columns
        .filter(|column| column.title() != "bot")
        .collect_vec();
    let titles = displayed_columns.iter().map(|column| match column.title() {
        "#" => "rank".to_owned(),
        title => title.to_owned(),
    });
    let mut columns = vec![Column::from_text("", titles)];
    for (name, bot) in names.iter().zip(bots) {
        let row_index = snapshot
            .summary
            .ranked_bots
            .iter()
            .position(|&ranked| ranked == bot)?;
        let cells = displayed_columns
            .iter()
            .map(|column| column.cells()[row_index].clone());
        columns.push(Column::from_numbers(name, cells));
    }
    Some(PageTable {
        title: "In the standings".into(),
        note: None,
        columns,
    })
}

fn build_tag_table(
    event: &Event,
    [bot, other]: &[String; 2],
    tag: &TagColumn,
    groups: &[HeadToHeadTotals],
) -> Option<PageTable> {
    let labelled_groups = tag.group_labels.iter().zip(groups);
    let (labels, groups): (Vec<_>, Vec<_>) = labelled_groups
        .filter(|(_, totals)| totals.course_count > 0)
        .unzip();
    let build_column = |title: &str, format_cell: fn(&HeadToHeadTotals) -> Option<String>| {
        Column::from_numbers(
            title,
            groups
                .iter()
                .map(|group| format_optional(format_cell(group))),
        )
    };
    let mut columns = vec![
        Column::from_text(
            &format_name(&tag.name),
            labels.iter().map(|label| format_name(label)),
        ),
        build_column(&format!("{}s", get_course_noun(event)), |group| {
            Some(format_thousands(group.course_count))
        }),
    ];
    if event.game.ranking != Ranking::Wins {
        columns.extend([
            build_column("difference", |group| {
                Some(text::format_signed(compute_score_difference(group)?.value))
            }),
            build_column("95% interval", |group| {
                text::format_interval(compute_score_difference(group)?, text::format_signed)
            }),
        ]);
    }
    columns.extend([
        build_column("points", |group| {
            Some(text::format_percent(
                group.estimate_point_proportion()?.value,
            ))
        }),
        build_column("95% interval", |group| {
            text::format_interval(group.estimate_point_proportion()?, text::format_percent)
        }),
        build_column("W-D-L", |group| {
            Some(text::format_win_draw_loss(group.get_score()))
        }),
    ]);
    (!groups.is_empty()).then(|| PageTable {
        title: format!("By {}", format_name(&tag.name)),
        note: Some(format!("{bot} against {other}.")),
        columns,
    })
}

fn build_defeat_lists(
    results: &Results,
    names: &[String; 2],
    bots: [usize; 2],
    head_to_head: &HeadToHead,
) -> Vec<(String, Vec<RunTableRow>)> {
    let sides = (0..2).filter(|&side| !head_to_head.worst_losses[side].is_empty());
    let lists = sides.map(|side| {
        let rows = head_to_head.worst_losses[side].iter().map(|run| {
            let selector = RunSelector::from_run_with_winner(bots[side], run);
            RunTableRow::new(results, run, bots[side], selector)
        });
        let heading = format!("Where {} lost worst to {}", names[side], names[1 - side]);
        (heading, rows.collect())
    });
    lists.collect()
}
