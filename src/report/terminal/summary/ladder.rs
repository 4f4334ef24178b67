//! Writes the terminal summary of a ladder: the standings, the head-to-head table and each bot's
//! first fault.

use std::io::{self, Write};

use itertools::Itertools;

use super::{leaders, write_bot_figures};
use crate::analysis::WorstRun;
use crate::report::commands;
use crate::report::labels::{format_name, format_run_location, format_run_verdict};
use crate::report::table::{self, Column};
use crate::report::text::{
    BOLD_STYLE, DIM_STYLE, MISSING_VALUE, apply_style, format_whole_percent,
};
use crate::report::view::{View, columns, weakness};

const MAX_CROSS_TABLE_BOTS: usize = 10;
const MAX_LISTED_FAULTS: usize = 10;

pub fn write_ladder_summary(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    write_standings_table(out, view)?;
    let ranked_bots = view
        .iter_ranked_bots()
        .map(|bot| bot.bot_index)
        .collect_vec();
    if view.is_ranked_by_wins() && (3..=MAX_CROSS_TABLE_BOTS).contains(&ranked_bots.len()) {
        write!(out, "\n{}", render_cross_table(view, &ranked_bots))?;
    }
    if let Some(grid) = weakness::build_category_grid(view) {
        write!(out, "\n{}", table::render_table(grid))?;
    }
    write_faults(out, view, &[])?;
    write_leaders(out, view)
}

pub fn write_leaders(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    let sentences = leaders::describe_leaders(view);
    if !sentences.is_empty() {
        writeln!(out, "\n{}", apply_style(BOLD_STYLE, sentences.join("\n")))?;
    }
    Ok(())
}

pub fn write_standings_table(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    write!(
        out,
        "\n{}",
        table::render_table(columns::build_standings_columns(view))
    )?;
    if let Some(note) = columns::build_standings_note(view) {
        writeln!(out, "{}", apply_style(DIM_STYLE, note))?;
    }
    write_bot_figures(out, view)
}

fn render_cross_table(view: &View<'_>, ranked_bots: &[usize]) -> String {
    let View {
        event, standings, ..
    } = *view;
    let names = ranked_bots.iter().zip(1..).map(|(&bot_index, number)| {
        format!(
            "{number} {}",
            format_name(&event.participants[bot_index].name)
        )
    });
    let build_opponent_column = |(&opponent_index, number): (&usize, u8)| {
        let format_cell = |&bot_index: &usize| {
            standings
                .get_head_to_head(bot_index, opponent_index)
                .get_point_fraction()
                .map_or(MISSING_VALUE.into(), format_whole_percent)
        };
        Column::from_numbers(&number.to_string(), ranked_bots.iter().map(format_cell))
            .with_drop_priority(number)
    };
    table::render_table(
        [Column::from_text("score against", names)]
            .into_iter()
            .chain(ranked_bots.iter().zip(1..).map(build_opponent_column))
            .collect(),
    )
}

/// Writes the first fault of up to `MAX_LISTED_FAULTS` bots, each with the command that replays the
/// run. Omits the first bot's fault if it is in `listed_losses`, which the caller has printed.
pub fn write_faults(
    out: &mut dyn Write,
    view: &View<'_>,
    listed_losses: &[&WorstRun],
) -> io::Result<()> {
    let View {
        event,
        results,
        standings,
        ..
    } = *view;
    let find_first_fault = |bot_index: usize| {
        Some((
            bot_index,
            standings.bots[bot_index]
                .failures
                .iter()
                .find(|failure| failure.run.run_verdict.verdict.is_fault())?,
        ))
    };
    let faults = standings
        .rank_order
        .iter()
        .copied()
        .filter_map(find_first_fault)
        .filter(|&(bot_index, fault)| {
            let is_same_run = |loss: &&WorstRun| {
                (loss.seed, loss.seat) == (fault.seed, fault.seat)
                    && loss.run.run_verdict.verdict == fault.run.run_verdict.verdict
            };
            bot_index != 0 || !listed_losses.iter().any(is_same_run)
        })
        .collect_vec();
    for &(bot_index, fault) in faults.iter().take(MAX_LISTED_FAULTS) {
        writeln!(
            out,
            "\n{} on {}: {}",
            format_name(&event.participants[bot_index].name),
            format_run_location(event, fault),
            format_run_verdict(&fault.run)
        )?;
        writeln!(
            out,
            "  {}",
            apply_style(
                DIM_STYLE,
                commands::format_replay_command(results, bot_index, fault)
            )
        )?;
    }
    if faults.len() > MAX_LISTED_FAULTS {
        writeln!(
            out,
            "\n{} more bots have faults; see one with `arena replay --bot NAME`.",
            faults.len() - MAX_LISTED_FAULTS
        )?;
    }
    Ok(())
}
