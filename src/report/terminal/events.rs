//! Formats the events of a results file as one-line descriptions, as a table and as JSON.

use itertools::Itertools;
use serde::Serialize;

use crate::analysis::{EventSummary, Results};
use crate::event::{Event, EventKind};
use crate::model::{format_count, format_thousands};
use crate::report::commands;
use crate::report::labels::format_course_range;
use crate::report::table::{self, Column};
use crate::report::text::sanitize_text;
use crate::report::view::Flag;

/// Returns the flags for the settings in which an event differs from the defaults.
pub type SettingsFormatter = fn(&Event) -> Vec<Flag>;

/// Describes the selected event of `results`, e.g. "results/maze.db, event 2 of 3: a maze ladder of
/// ...".
pub fn describe_selected_event(results: &Results, settings_formatter: SettingsFormatter) -> String {
    let file = results.store.path().display();
    format!(
        "{file}, event {} of {}: {}",
        results.number,
        results.event_count,
        format_event_summary(&results.event, settings_formatter)
    )
}

/// Formats the properties that distinguish `event` from the other events in its file: game, kind,
/// shard, bots, courses, seed and settings.
pub fn format_event_summary(event: &Event, settings_formatter: SettingsFormatter) -> String {
    let shard = event
        .shard
        .map(|shard| format!(" (shard {shard})"))
        .unwrap_or_default();
    let settings = format_settings(event, settings_formatter);
    let settings_prefix = if settings.is_empty() { "" } else { ", with " };
    let (bots, course_count) = match &event.tuning {
        Some(tuning) => (tuning.bot.clone(), tuning.budget),
        None => (
            format_count(event.participants.len(), "bot"),
            event.courses.count,
        ),
    };
    format!(
        "a {} {}{shard} of {bots} on {}{settings_prefix}{settings}",
        event.game.name,
        event.kind,
        format_course_range(event, course_count),
    )
}

fn format_settings(event: &Event, settings_formatter: SettingsFormatter) -> String {
    let flags = settings_formatter(event);
    let displayed_flags = flags
        .iter()
        .filter(|(name, _)| !["game", "referee"].contains(name));
    displayed_flags.map(commands::format_flag).join(" ")
}

/// JSON listing of the events in a results file.
#[derive(Serialize)]
pub struct EventList {
    results: String,
    /// Number of the event that commands read when `--event` is omitted.
    default: usize,
    events: Vec<EventRow>,
}

#[derive(Serialize)]
struct EventRow {
    event: usize,
    kind: EventKind,
    game: String,
    bots: usize,
    seed: u64,
    count: u64,
    courses: u64,
    finished: bool,
    settings: String,
    release: String,
}

pub fn build_event_list(
    results: &Results,
    summaries: &[EventSummary],
    settings_formatter: SettingsFormatter,
) -> EventList {
    let rows = summaries.iter().map(
        |EventSummary {
             number,
             event,
             completion,
             is_finished,
         }| EventRow {
            event: *number,
            kind: event.kind,
            game: event.game.name.clone(),
            bots: event.participants.len(),
            seed: event.courses.seed,
            count: event.courses.count,
            courses: completion.course_count,
            finished: *is_finished,
            settings: format_settings(event, settings_formatter),
            release: event.release.clone(),
        },
    );
    EventList {
        results: results.store.path().to_string_lossy().into_owned(),
        default: results.number,
        events: rows.collect(),
    }
}

pub fn render_event_table(
    summaries: &[EventSummary],
    settings_formatter: SettingsFormatter,
) -> String {
    let events = || summaries.iter().map(|summary| &summary.event);
    table::render_table(vec![
        Column::from_numbers(
            "event",
            summaries.iter().map(|summary| summary.number.to_string()),
        ),
        Column::from_text(
            "kind",
            events().map(|event| sanitize_text(&format!("{} {}", event.game.name, event.kind))),
        )
        .with_drop_priority(3),
        Column::from_numbers(
            "bots",
            events().map(|event| format_thousands(event.participants.len())),
        ),
        Column::from_numbers(
            "courses",
            events().map(|event| format_thousands(event.count_shard_courses())),
        ),
        Column::from_numbers("seed", events().map(|event| event.courses.seed.to_string()))
            .with_drop_priority(1),
        Column::from_text(
            "release",
            events().map(|event| sanitize_text(&event.release)),
        )
        .with_drop_priority(4),
        Column::from_text("state", summaries.iter().map(format_completion_state)),
        Column::from_text(
            "settings",
            events().map(|event| format_settings(event, settings_formatter)),
        ),
    ])
}

fn format_completion_state(
    EventSummary {
        is_finished,
        completion,
        ..
    }: &EventSummary,
) -> String {
    if *is_finished {
        return "finished".into();
    }
    format!(
        "unfinished: {} played",
        format_count(completion.course_count, "course")
    )
}
