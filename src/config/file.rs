//! Parses a ladder's TOML config file into an [`EventRequest`].

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::{Spanned, Value};

use super::bots::{BotEntry, read_bots};
use super::courses::{self, CoursePattern};
use super::{EventRequest, GameFlags, LimitFlags, validate_bot, values};
use crate::bot::BotSpec;
use crate::engine::GameChoice;
use crate::event::{CompilerOptions, RefereeOptions};
use crate::files::text_file::{InputError, TextFile};
use crate::game::{GeneratorSettings, maze, racetrack};
use crate::model::find_closest_match;

/// An optional config value of any TOML type. It is converted to text and parsed by the parser of
/// the corresponding flag.
pub(super) type ScalarSetting = Option<Spanned<Value>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawLadderConfig {
    game: ScalarSetting,
    referee: ScalarSetting,
    players: ScalarSetting,
    league: ScalarSetting,
    objective: ScalarSetting,
    ranking: ScalarSetting,
    cxxflags: ScalarSetting,
    #[serde(default)]
    include: Vec<Spanned<String>>,
    seed: ScalarSetting,
    count: ScalarSetting,
    lineups: ScalarSetting,
    time_limit: ScalarSetting,
    run_time_limit: ScalarSetting,
    startup_time_limit: ScalarSetting,
    memory_limit: ScalarSetting,
    courses: Option<Spanned<Vec<Spanned<String>>>>,
    bots: Option<Spanned<Vec<Spanned<BotEntry>>>>,
    #[serde(default)]
    gauntlet: Vec<Spanned<String>>,
    #[serde(default)]
    maze: maze::MazeOptions,
    #[serde(default)]
    racetrack: racetrack::RoadOptions,
}

/// Returns whether `path` has a config's name: a `.toml` file other than a bot's `bot.toml`.
pub fn is_config(path: &Path) -> bool {
    path.extension() == Some("toml".as_ref()) && !path.ends_with("bot.toml") && !path.is_dir()
}

/// Returns whether `path` parses as TOML with a `bots` key, regardless of its extension. A pipe is
/// assumed to be a config, because it can be read only once and cannot be a bot.
pub(super) fn has_bots_key(path: &Path) -> bool {
    if !path.is_file() {
        return path.exists() && !path.is_dir();
    }
    TextFile::read(path).is_ok_and(|mut file| {
        strip_title_line(&mut file.text);
        let table = file.parse_toml::<toml::Table>();
        table.is_ok_and(|table| table.contains_key("bots"))
    })
}

/// Reads the ladder config at `path`. If `flags` select a game or a referee, the config need not
/// specify one.
pub fn read_ladder_config(path: &Path, flags: &GameFlags) -> Result<EventRequest, InputError> {
    let mut file = TextFile::read(path)?;
    strip_title_line(&mut file.text);
    let raw_config: RawLadderConfig = file.parse_toml()?;
    let base = path.parent().unwrap_or(Path::new(""));
    let is_overridden = flags.game.is_some() || flags.referee.is_some();
    let game = match (
        parse_scalar(&file, &raw_config.game, values::parse_game)?,
        &raw_config.referee,
    ) {
        (Some(_), Some(referee)) => {
            return Err(file.create_error(
                referee.span(),
                "there is both a game and a referee",
                Some("keep one of the two"),
            ));
        }
        (Some(game), None) => Some(GameChoice::BuiltIn(game)),
        (None, _) => parse_scalar(&file, &raw_config.referee, |text| {
            BotSpec::parse(text, base)
        })?
        .map(Box::new)
        .map(GameChoice::Refereed),
    };
    if game.is_none() && !is_overridden {
        let suggestion =
            r#"add game = "maze", game = "racetrack" or referee = "PROGRAM" at the top"#;
        return Err(file.create_error(0..0, "the config names no game", Some(suggestion)));
    }
    let mut request = EventRequest {
        config_path: Some(path.to_owned()),
        generator_settings: GeneratorSettings {
            maze: raw_config.maze,
            racetrack: raw_config.racetrack,
        },
        referee_options: RefereeOptions {
            players: parse_scalar(&file, &raw_config.players, values::parse_player_count)?,
            league: parse_scalar(&file, &raw_config.league, values::parse_league)?,
            objective: parse_scalar(&file, &raw_config.objective, values::parse_objective)?,
            ranking: parse_scalar(&file, &raw_config.ranking, values::parse_ranking)?,
            game_seed: None,
        },
        compiler_options: CompilerOptions {
            cxxflags: parse_scalar(&file, &raw_config.cxxflags, values::parse_compiler_flags)?
                .map_or_else(Vec::new, |flags| flags.0),
            include: resolve_include_directories(&file, &raw_config.include, base)?,
        },
        seed: parse_scalar(&file, &raw_config.seed, values::parse_seed)?,
        course_count: parse_scalar(&file, &raw_config.count, values::parse_course_count)?,
        lineups: parse_scalar(&file, &raw_config.lineups, values::parse_lineup_policy)?,
        limits: LimitFlags {
            time_limit: parse_scalar(&file, &raw_config.time_limit, values::parse_time_limit)?,
            run_time_limit: parse_scalar(
                &file,
                &raw_config.run_time_limit,
                values::parse_time_limit,
            )?,
            startup_time_limit: parse_scalar(
                &file,
                &raw_config.startup_time_limit,
                values::parse_startup_time,
            )?,
            memory_limit: parse_scalar(
                &file,
                &raw_config.memory_limit,
                values::parse_memory_limit,
            )?,
        },
        course_patterns: (raw_config.courses.iter().flat_map(Spanned::get_ref))
            .map(|text| CoursePattern::new(text.get_ref(), base))
            .collect(),
        courses: raw_config
            .courses
            .map(|patterns| resolve_course_paths(&file, &patterns, base))
            .transpose()?
            .unwrap_or_default(),
        ..EventRequest::default()
    };
    let Some(entries) = raw_config.bots else {
        return Err(file.create_error(
            0..0,
            "the config lists no bots",
            Some(r#"add a line such as bots = ["house:explorer", "mine.py"]"#),
        ));
    };
    let mut event_files = request.courses.clone();
    event_files.extend_from_slice(&request.compiler_options.include);
    event_files.push(path.to_owned());
    if let Some(GameChoice::Refereed(referee)) = &game {
        event_files.extend(referee.source.list_paths());
    }
    let validate_for_game = |bot: &BotSpec| {
        game.as_ref()
            .filter(|_| !is_overridden)
            .map_or(Ok(()), |game| validate_bot(bot, game))
    };
    (request.bots, request.skipped_files) =
        read_bots(&file, &entries, base, &event_files, validate_for_game)?;
    request.gauntlet = resolve_gauntlet(&file, raw_config.gauntlet, &request.bots, game.as_ref())?;
    Ok(EventRequest { game, ..request })
}

/// Removes the first non-blank line of `text` if it is a plain-text title. A line whose first token
/// resembles a config key is kept, so that it causes a parse error.
fn strip_title_line(text: &mut String) {
    let line = text.trim_start().lines().next().unwrap_or_default();
    let first_token = line
        .split(|character: char| !character.is_alphabetic())
        .next()
        .unwrap_or_default();
    let keys = [
        "game",
        "referee",
        "seed",
        "count",
        "time",
        "run",
        "startup",
        "memory",
        "courses",
        "bots",
        "gauntlet",
        "lineups",
        "players",
        "league",
        "objective",
        "ranking",
        "cxxflags",
        "include",
    ];
    if !first_token.is_empty()
        && !line.contains('=')
        && find_closest_match(first_token, keys).is_none()
    {
        *text = text.replacen(line, "", 1);
    }
}

pub(super) fn parse_scalar<T>(
    file: &TextFile,
    value: &ScalarSetting,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, InputError> {
    let Some(spanned_value) = value else {
        return Ok(None);
    };
    let text = spanned_value
        .get_ref()
        .as_str()
        .map_or_else(|| spanned_value.get_ref().to_string(), str::to_owned);
    parse(&text)
        .map(Some)
        .map_err(|error| file.create_error_from_message(spanned_value.span(), &error))
}

fn resolve_include_directories(
    file: &TextFile,
    directories: &[Spanned<String>],
    base: &Path,
) -> Result<Vec<PathBuf>, InputError> {
    let resolve_directory = |directory: &Spanned<String>| {
        values::resolve_include_directory(directory.get_ref(), base)
            .map_err(|error| file.create_error_from_message(directory.span(), &error))
    };
    directories.iter().map(resolve_directory).collect()
}

fn resolve_course_paths(
    file: &TextFile,
    patterns: &Spanned<Vec<Spanned<String>>>,
    base: &Path,
) -> Result<Vec<PathBuf>, InputError> {
    if patterns.get_ref().is_empty() {
        return Err(file.create_error(
            patterns.span(),
            "the list of courses is empty",
            Some("leave it out to play generated courses"),
        ));
    }
    let mut paths = Vec::new();
    for pattern in patterns.get_ref() {
        let matched_paths = courses::find_course_files(pattern.get_ref().as_ref(), base);
        paths.extend(
            matched_paths
                .map_err(|error| file.create_error_from_message(pattern.span(), &error))?,
        );
    }
    Ok(paths)
}

fn resolve_gauntlet(
    file: &TextFile,
    raw_names: Vec<Spanned<String>>,
    bots: &[BotSpec],
    game: Option<&GameChoice>,
) -> Result<Vec<String>, InputError> {
    let names: Vec<String> = bots.iter().map(BotSpec::get_name).collect();
    let resolve_name = |name: Spanned<String>| {
        if game.is_some_and(|game| game.as_built_in().is_some()) {
            let suggestion =
                "leave it out: each bot plays alone here, so a full ladder costs no more";
            return Err(file.create_error(
                name.span(),
                "a gauntlet is for a refereed game",
                Some(suggestion),
            ));
        }
        let bot_index = values::find_bot_by_name(name.get_ref(), &names)
            .map_err(|error| file.create_error_from_message(name.span(), &error))?;
        Ok(names[bot_index].clone())
    };
    raw_names.into_iter().map(resolve_name).collect()
}
