//! Reconstructs the game, courses and limits of an [`EventRequest`] from a stored event.

use std::path::Path;

use anyhow::{Context, Result, anyhow};

use super::{EventRequest, LimitFlags};
use crate::bot::BotSpec;
use crate::engine::GameChoice;
use crate::event::{CompilerOptions, Event, RefereeOptions, RulesEntry};
use crate::game::{self, GeneratorSettings};

/// Returns a request with the settings of `event`, except for its game, bots, seed and course
/// count. Relative paths are resolved against `working_directory`, in which the event was started.
pub fn restore_request(event: &Event, working_directory: &Path) -> EventRequest {
    let (generator_settings, referee_options) = match &event.rules {
        RulesEntry::BuiltIn(settings) => (settings.clone(), RefereeOptions::default()),
        RulesEntry::Referee(referee) => (GeneratorSettings::default(), referee.get_options()),
    };
    let files = event.courses.sources.iter();
    let files = files.filter_map(|source| Some(working_directory.join(source.file.as_ref()?)));
    let include_directories = event.compiler_options.include.iter();
    EventRequest {
        generator_settings,
        referee_options,
        compiler_options: CompilerOptions {
            cxxflags: event.compiler_options.cxxflags.clone(),
            include: include_directories
                .map(|directory| working_directory.join(directory))
                .collect(),
        },
        limits: LimitFlags {
            time_limit: Some(event.limits.time),
            run_time_limit: Some(event.limits.run_time),
            startup_time_limit: Some(event.limits.startup_time),
            memory_limit: Some(event.limits.memory),
        },
        courses: files.collect(),
        ..EventRequest::default()
    }
}

/// Reconstructs the [`GameChoice`] of `event`. `config_game` is the game that the event's config
/// specifies.
pub fn restore_game(
    event: &Event,
    config_game: Option<GameChoice>,
    working_directory: &Path,
) -> Result<GameChoice> {
    let RulesEntry::Referee(referee) = &event.rules else {
        let game = game::find_game(&event.game.name).context("its game is unknown")?;
        return Ok(GameChoice::BuiltIn(game));
    };
    let program = match config_game {
        // Paths in a config's referee command are relative to the config's directory.
        Some(GameChoice::Refereed(spec)) if spec.format_spec() == referee.source => *spec,
        _ => BotSpec::parse_unnamed(&referee.source, working_directory)
            .map_err(|error| anyhow!(error))?,
    };
    Ok(GameChoice::Refereed(Box::new(BotSpec {
        name: Some(event.game.name.clone()),
        ..program
    })))
}

/// Returns whether `stored_source` refers to `bot`. Relative paths are resolved against the current
/// directory.
pub fn is_same_source(stored_source: &str, bot: &BotSpec) -> bool {
    let text = bot.format_spec();
    let canonicalize = |text: &str| Path::new(text).canonicalize().ok();
    stored_source == text
        || canonicalize(stored_source).is_some_and(|path| Some(path) == canonicalize(&text))
}
