//! Parsers for scalar values, shared by the command-line flags and the config keys.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use itertools::Itertools;

use crate::event::{LineupPolicy, Objective, Ranking, Shard};
use crate::files::expand_home;
use crate::game::{self, GAMES, Game, maze, racetrack};
use crate::model::{
    MAX_COURSES, MAX_SEATS, SEED_LIMIT, Seat, find_closest_match, format_thousands, quote_text,
};

fn parse_integer(text: &str, description: &str, range: RangeInclusive<u64>) -> Result<u64, String> {
    let number = text
        .trim()
        .replace('_', "")
        .parse()
        .ok()
        .filter(|number| range.contains(number));
    number.ok_or_else(|| {
        format!(
            "{description} must be a whole number from {} to {}",
            range.start(),
            format_thousands(range.end())
        )
    })
}

pub fn parse_seed(text: &str) -> Result<u64, String> {
    parse_integer(text, "a seed", 0..=SEED_LIMIT - 1).map_err(|error| match parse_game_seed(text) {
        Ok(_) => format!("{error}; to play a seed from CodinGame's site, use --game-seed in `arena duel` or `arena check`"),
        Err(_) => error,
    })
}

/// Parses a CodinGame seed. Accepts the prefix `seed=`, which CodinGame's site displays.
pub fn parse_game_seed(text: &str) -> Result<i64, String> {
    let text = text.trim();
    let number = text.strip_prefix("seed=").unwrap_or(text);
    number.parse().map_err(|_| {
        format!(
            "a game seed is a signed 64-bit integer, from {} to {}",
            i64::MIN,
            i64::MAX
        )
    })
}

pub fn parse_course_count(text: &str) -> Result<u64, String> {
    parse_integer(text, "the count of courses", 1..=MAX_COURSES)
}

pub fn parse_job_count(text: &str) -> Result<usize, String> {
    parse_integer(text, "the number of workers", 1..=256).map(|jobs| jobs as usize)
}

pub fn parse_repeat_count(text: &str) -> Result<u32, String> {
    parse_integer(text, "the number of repeats", 1..=1000).map(|repeats| repeats as u32)
}

pub fn parse_shard(text: &str) -> Result<Shard, String> {
    let (number, shard_count) = text
        .split_once('/')
        .ok_or("a shard is written K/N, such as 1/4")?;
    let shard_count = parse_integer(shard_count, "the number of shards", 1..=100_000)?;
    Ok(Shard {
        number: parse_integer(number, "the shard's number", 1..=shard_count)?,
        shard_count,
    })
}

fn require_unit(text: &str, examples: [&str; 2]) -> Result<(), String> {
    let [first_unit, second_unit] = examples;
    match text.trim().parse::<f64>() {
        Ok(_) => Err(format!(
            "the limit {text} has no unit; write it like \"{text}{first_unit}\" or \"{text}{second_unit}\""
        )),
        Err(_) => Ok(()),
    }
}

pub fn parse_time_limit(text: &str) -> Result<Duration, String> {
    require_unit(text, ["ms", "s"])?;
    let time = humantime::parse_duration(text.trim()).map_err(|_| {
        format!(
            "{} is not a time; write it like \"500ms\", \"2s\" or \"1min\"",
            quote_text(text)
        )
    })?;
    let is_in_range = (Duration::from_millis(1)..=Duration::from_hours(24)).contains(&time);
    is_in_range
        .then_some(time)
        .ok_or_else(|| "a time limit must be from 1ms to 24h".into())
}

/// Like [`parse_time_limit`], but also accepts zero, which disables the start-up allowance.
pub fn parse_startup_time(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text.trim()) {
        Ok(Duration::ZERO) => Ok(Duration::ZERO),
        _ => parse_time_limit(text),
    }
}

pub fn parse_memory_limit(text: &str) -> Result<u64, String> {
    require_unit(text, ["MiB", "GiB"])?;
    let ByteSize(bytes) = (text.trim().parse()).map_err(|_| {
        format!(
            "{} is not a size; write it like \"256MiB\" or \"2GiB\"",
            quote_text(text)
        )
    })?;
    (8 << 20..=1 << 40)
        .contains(&bytes)
        .then_some(bytes)
        .ok_or_else(|| "a memory limit must be from 8MiB to 1TiB".into())
}

pub fn parse_game(text: &str) -> Result<&'static dyn Game, String> {
    let names = || GAMES.iter().map(|game| game.get_info().name);
    game::find_game(text).ok_or_else(|| match find_closest_match(text, names()) {
        Some(closest_name) => format!(
            "there is no game {}; did you mean {closest_name}?",
            quote_text(text)
        ),
        None => {
            format!(
                "there is no game {}; choose {}, or name a referee",
                quote_text(text),
                names().join(" or ")
            )
        }
    })
}

/// Parses a single size such as `15`, or a range such as `5-30`.
pub fn parse_maze_size(text: &str) -> Result<maze::SizeRange, String> {
    let (min_text, max_text) = text.split_once(['-', ',']).unwrap_or((text, text));
    let parse_side = |parse_side: &str| {
        parse_side
            .trim()
            .parse()
            .map_err(|_| "a size is a number, such as 15, or a range, such as 5-30")
    };
    maze::SizeRange::new(parse_side(min_text)?, parse_side(max_text)?)
}

pub fn parse_maze_style(text: &str) -> Result<maze::MazeStyle, String> {
    text.to_owned().try_into()
}

pub fn parse_start_region(text: &str) -> Result<maze::StartRegion, String> {
    text.to_owned().try_into()
}

pub fn parse_player_count(text: &str) -> Result<Seat, String> {
    let players = text.trim().parse().ok();
    players
        .filter(|players| (1..=MAX_SEATS).contains(players))
        .ok_or_else(|| format!("a game has 1 to {MAX_SEATS} players"))
}

pub fn parse_league(text: &str) -> Result<u8, String> {
    let league = text.trim().parse().ok();
    league
        .filter(|league| (1..=19).contains(league))
        .ok_or_else(|| "a league is a number from 1, the beginners' rules, to 19".into())
}

pub fn parse_objective(text: &str) -> Result<Objective, String> {
    match text.trim().to_lowercase().as_str() {
        "min" => Ok(Objective::Min),
        "max" => Ok(Objective::Max),
        _ => Err(r#"the objective is "min" if the lowest score wins, or "max""#.into()),
    }
}

pub fn parse_ranking(text: &str) -> Result<Ranking, String> {
    match text.trim().to_lowercase().as_str() {
        "wins" => Ok(Ranking::Wins),
        "relative" => Ok(Ranking::Relative),
        "total" => Ok(Ranking::Total),
        _ => Err(r#"the ranking is "wins", "relative" or "total""#.into()),
    }
}

/// Compiler flags, split by shell quoting rules.
#[derive(Clone)]
pub struct CompilerFlags(pub Vec<String>);

pub fn parse_compiler_flags(text: &str) -> Result<CompilerFlags, String> {
    let flags = shlex::split(text).ok_or("the flags have an unclosed quote; close it")?;
    Ok(CompilerFlags(flags))
}

pub fn resolve_include_directory(text: &str, base: &Path) -> Result<PathBuf, String> {
    let directory = base.join(expand_home(text));
    if !directory.is_dir() {
        return Err(format!(
            "there is no directory {}; name the one that an #include's path starts in",
            directory.display()
        ));
    }
    Ok(directory)
}

pub fn parse_lineup_policy(text: &str) -> Result<LineupPolicy, String> {
    match text.trim().to_lowercase().as_str() {
        "all" => Ok(LineupPolicy::All),
        "sample" => Ok(LineupPolicy::Sample),
        _ => Err(r#"lineups are "all" or "sample""#.into()),
    }
}

pub fn parse_road_length(text: &str) -> Result<racetrack::RoadLength, String> {
    text.trim()
        .parse::<i64>()
        .map_err(|_| "a length is a number of rows, such as 300")?
        .try_into()
}

/// Returns a clap path parser that expands `~`, which a shell does not expand in quotes or after
/// `=`.
pub fn create_path_parser() -> impl clap::builder::TypedValueParser<Value = PathBuf> {
    use clap::builder::TypedValueParser;
    clap::builder::PathBufValueParser::new().map(expand_home)
}

/// Like [`find_bot_by_name`], but also accepts a unique case-insensitive substring of a name. A
/// match of the full name takes precedence over a substring match.
pub fn find_bot_by_substring(text: &str, names: &[String]) -> Result<usize, String> {
    const MAX_LISTED_NAMES: usize = 20;
    let not_found_error = match find_bot_by_name(text, names) {
        Ok(index) => return Ok(index),
        Err(error) => error,
    };
    let substring = text.to_lowercase();
    let lowercase_names = names.iter().map(|name| name.to_lowercase()).collect_vec();
    let mut matching_indices = lowercase_names
        .iter()
        .positions(|name| *name == substring)
        .collect_vec();
    if matching_indices.is_empty() && !substring.is_empty() {
        matching_indices.extend(
            lowercase_names
                .iter()
                .positions(|name| name.contains(&substring)),
        );
    }
    match matching_indices[..] {
        [] => Err(not_found_error),
        [index] => Ok(index),
        _ => Err(format!(
            "{} fits {} bots: {}{}; give more of the name",
            quote_text(text),
            matching_indices.len(),
            matching_indices
                .iter()
                .take(MAX_LISTED_NAMES)
                .map(|&index| quote_text(&names[index]))
                .join(", "),
            if matching_indices.len() > MAX_LISTED_NAMES {
                ", ..."
            } else {
                ""
            }
        )),
    }
}

/// Returns the index in `names` of `text`, which may have a `house:` prefix.
pub fn find_bot_by_name(text: &str, names: &[String]) -> Result<usize, String> {
    let find_index = |text: &str| names.iter().position(|name| name == text);
    find_index(text)
        .or_else(|| find_index(text.strip_prefix("house:")?))
        .ok_or_else(
            || match find_closest_match(text, names.iter().map(String::as_str)) {
                Some(closest_name) => format!(
                    "there is no bot named {}; did you mean {closest_name}?",
                    quote_text(text)
                ),
                None => format!(
                    "there is no bot named {}; the names are {}",
                    quote_text(text),
                    names.iter().take(20).join(", ")
                ),
            },
        )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::create_proptest_config(500))]

        #[test]
        fn limit_parses_with_unit_and_is_rejected_without(number in 9..100_000u64, gap in " ?") {
            prop_assert_eq!(parse_time_limit(&format!("{number}{gap}ms")), Ok(Duration::from_millis(number)));
            prop_assert_eq!(parse_memory_limit(&format!("{number}{gap}MiB")), Ok(number << 20));
            prop_assert!(parse_time_limit(&number.to_string()).is_err() && parse_memory_limit(&number.to_string()).is_err());
        }

        #[test]
        fn parsed_shard_number_is_within_shard_count(text in "[-0-9 ]{0,3}/?[-0-9/]{0,3}") {
            prop_assert!(parse_shard(&text).ok().is_none_or(|shard| (1..=shard.shard_count).contains(&shard.number)));
        }
    }
}
