//! Converts a stored event to the flags that reproduce it: the inverse of [`super::flags`].

use std::time::Duration;

use itertools::Itertools;

use super::LimitFlags;
use super::flags::get_default_limits;
use crate::event::{CompilerOptions, Event, RefereeKind, RulesEntry};
use crate::game::{self, GeneratorSettings, maze};
use crate::model::Limits;

/// A flag's long name, and its value if it takes one.
type FlagArgument = (&'static str, Option<String>);

/// Returns the flags that select the game of `event`.
pub fn list_game_flags(event: &Event) -> Vec<FlagArgument> {
    let RulesEntry::Referee(referee) = &event.rules else {
        return vec![("game", Some(event.game.name.clone()))];
    };
    let options = referee.get_options();
    let flags = [
        ("referee", Some(referee.source.clone())),
        ("players", options.players.map(|count| count.to_string())),
        ("league", options.league.map(|level| level.to_string())),
        (
            "game-seed",
            options.get_fixed_game_seed().map(|seed| seed.to_string()),
        ),
        (
            "objective",
            options.objective.map(|objective| objective.as_str().into()),
        ),
        (
            "ranking",
            options.ranking.map(|ranking| ranking.as_str().into()),
        ),
    ];
    flags.into_iter().filter(|flag| flag.1.is_some()).collect()
}

/// Returns the flags that reproduce the game, courses and limits of `event`, omitting those that
/// equal a duel's defaults.
pub fn list_settings_flags(event: &Event) -> Vec<FlagArgument> {
    let mut flags = Vec::new();
    match &event.rules {
        RulesEntry::BuiltIn(settings) => {
            if event.game.name != maze::NAME {
                flags.extend(list_game_flags(event));
            }
            flags.extend(list_generator_flags(settings));
            flags.extend(list_limit_flags(
                event.limits,
                get_default_limits(game::find_game(&event.game.name), false),
            ));
        }
        // A tester's default limits are not stored, so both flags are always included.
        RulesEntry::Referee(referee) if matches!(referee.kind, RefereeKind::Tester { .. }) => {
            flags.extend(list_game_flags(event));
            let formatted_limits = format_limits(event.limits).into_iter();
            let tester_limits =
                formatted_limits.filter(|(name, _)| ["time-limit", "memory-limit"].contains(name));
            flags.extend(tester_limits.map(|(name, value)| (name, Some(value))));
        }
        RulesEntry::Referee(_) => {
            flags.extend(list_game_flags(event));

            flags.extend(list_limit_flags(
                event.limits,
                get_default_limits(None, event.rules.is_codingame()),
            ));
        }
    }
    flags.extend(list_compiler_flags(&event.compiler_options));
    flags.extend((!event.sandbox).then_some(("no-sandbox", None)));
    flags
}

/// Returns a label and a description of the generator or referee that produces the courses of
/// `event`. Returns `None` if the courses of a built-in game come from files.
pub fn describe_course_generator(event: &Event) -> Option<(&'static str, String)> {
    let mut sources = event.courses.sources.iter();
    match &event.rules {
        RulesEntry::Referee(referee) => Some((
            "Referee",
            format!("{}, fingerprint {}", referee.source, referee.fingerprint),
        )),
        RulesEntry::BuiltIn(_) if sources.any(|source| source.file.is_some()) => None,
        RulesEntry::BuiltIn(settings) => {
            let generator = game::find_game(&event.game.name)?.create_generator(settings);
            Some(("Courses", generator.format_descriptor()))
        }
    }
}

fn list_compiler_flags(options: &CompilerOptions) -> impl Iterator<Item = FlagArgument> {
    let cxxflags = shlex::try_join(options.cxxflags.iter().map(String::as_str)).ok();
    let cxxflags = cxxflags.filter(|flags| !flags.is_empty());
    let directories = options.include.iter();
    directories
        .map(|directory| ("include", Some(directory.display().to_string())))
        .chain(cxxflags.map(|flags| ("cxxflags", Some(flags))))
}

fn list_generator_flags(settings: &GeneratorSettings) -> impl Iterator<Item = FlagArgument> {
    filter_non_default_flags(
        format_generator_settings(settings),
        format_generator_settings(&GeneratorSettings::default()),
    )
}

fn format_generator_settings(
    GeneratorSettings { maze, racetrack }: &GeneratorSettings,
) -> Vec<(&'static str, String)> {
    vec![
        (
            "size",
            <[usize; 2]>::from(maze.size).iter().dedup().join("-"),
        ),
        ("style", maze.styles.iter_names().join(",")),
        ("starts", maze.starts.as_str().into()),
        ("length", racetrack.length.get_row_count().to_string()),
    ]
}

fn list_limit_flags(limits: Limits, defaults: Limits) -> impl Iterator<Item = FlagArgument> {
    // The default run time limit depends on the per-move time limit.
    let time_limit_flag = LimitFlags {
        time_limit: Some(limits.time),
        ..LimitFlags::default()
    };
    let effective_defaults = Limits {
        run_time: time_limit_flag.resolve_limits(defaults).run_time,
        ..defaults
    };
    filter_non_default_flags(format_limits(limits), format_limits(effective_defaults))
}

fn format_limits(limits: Limits) -> Vec<(&'static str, String)> {
    let memory = if limits.memory.is_multiple_of(1 << 20) {
        format!("{}MiB", limits.memory >> 20)
    } else {
        format!("{}B", limits.memory)
    };
    vec![
        ("time-limit", format_duration(limits.time)),
        ("run-time-limit", format_duration(limits.run_time)),
        ("startup-time-limit", format_duration(limits.startup_time)),
        ("memory-limit", memory),
    ]
}

fn format_duration(duration: Duration) -> String {
    humantime::format_duration(duration)
        .to_string()
        .replace(' ', "")
}

fn filter_non_default_flags(
    flags: Vec<(&'static str, String)>,
    defaults: Vec<(&'static str, String)>,
) -> impl Iterator<Item = FlagArgument> {
    flags
        .into_iter()
        .filter(move |flag| !defaults.contains(flag))
        .map(|(name, value)| (name, Some(value)))
}
