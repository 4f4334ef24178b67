//! Collects the settings and bot versions that are needed to reproduce an event. Private pages omit
//! this section.

use bytesize::ByteSize;
use humantime::format_duration;
use itertools::Itertools;

use crate::event::{EventKind, LineupPolicy};
use crate::model::{Mode, format_count};
use crate::report::labels::get_course_noun;
use crate::report::table::Column;
use crate::report::text::{format_optional, sanitize_text};
use crate::report::view::View;

/// The settings and bot fingerprints that a report lists for reproducing its event.
pub struct ReproductionDetails {
    pub settings: Vec<(&'static str, String)>,
    pub bot_columns: Vec<Column>,
}

impl ReproductionDetails {
    pub fn from_view(view: &View<'_>) -> Self {
        let bots = view.bots.iter();
        let mut provenance = Self {
            settings: list_settings(view),
            bot_columns: vec![
                Column::from_text("bot", bots.clone().map(|bot| sanitize_text(bot.name))),
                Column::from_text(
                    "named as",
                    bots.clone().map(|bot| sanitize_text(bot.source)),
                ),
                Column::from_text(
                    "mode",
                    bots.clone()
                        .map(|bot| format_optional(bot.mode.map(Mode::as_str))),
                ),
                Column::from_text(
                    "fingerprint",
                    bots.map(|bot| format_optional(bot.fingerprint)),
                ),
            ],
        };
        // A bot has its own mode only in a game that does not prescribe one, such as the maze.
        if view.event.game.mode.is_some() {
            provenance
                .bot_columns
                .retain(|column| column.title() != "mode");
        }
        provenance
    }
}

fn list_settings(view: &View<'_>) -> Vec<(&'static str, String)> {
    let event = view.event;
    let limits = event.limits;
    let files = event
        .courses
        .sources
        .iter()
        .filter_map(|source| source.file.as_deref())
        .collect_vec();
    let mut settings = vec![
        ("Game", event.game.name.clone()),
        ("Seed", event.courses.seed.to_string()),
        (
            "Count",
            format_count(event.courses.count, get_course_noun(event)),
        ),
    ];
    settings.push(
        view.reproduction_flags
            .course_generator
            .clone()
            .unwrap_or_else(|| {
                let names = files.iter().take(100).join(", ");
                (
                    if event.game.is_scored {
                        "Cases"
                    } else {
                        "Courses"
                    },
                    format!("{}: {names}", format_count(files.len(), "file")),
                )
            }),
    );
    settings
        .extend((event.kind == EventKind::Time).then(|| ("Repeats", event.repeats.to_string())));
    let time_limit = format_duration(limits.time).to_string();
    if event.game.is_scored {
        settings.extend(view.league.map(|league| ("League", league.to_string())));
        settings.extend(view.game_seed.clone().map(|seed| ("Game seed", seed)));
        settings.extend([
            ("Players", event.game.seats.to_string()),
            ("Objective", event.game.objective.as_str().into()),
            (
                "Time limit",
                format!("{time_limit}, where the referee sets none"),
            ),
        ]);
    } else {
        settings.push(("Time limit", time_limit));
    }
    settings.extend(
        view.get_scoreboard()
            .map(|_| ("Ranking", event.game.ranking.as_str().into())),
    );
    settings.extend((event.lineups == LineupPolicy::Sample).then(|| ("Lineups", "sample".into())));
    settings.extend([
        (
            "Run time limit",
            format_duration(limits.run_time).to_string(),
        ),
        (
            "Start-up time limit",
            format_duration(limits.startup_time).to_string(),
        ),
        ("Memory limit", ByteSize(limits.memory).to_string()),
        ("Sandbox", if event.sandbox { "on" } else { "off" }.into()),
        ("Played by", format!("arena {}", event.release)),
    ]);
    settings
        .into_iter()
        .map(|(name, value)| (name, sanitize_text(&value)))
        .collect()
}
