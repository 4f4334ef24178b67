//! Parses and validates a tester's `referee.toml`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::answers::AnswerLocation;
use super::{TesterSettings, selection};
use crate::config::courses::CoursePattern;
use crate::config::file::{ScalarSetting, parse_scalar};
use crate::config::{LimitFlags, values};
use crate::files::text_file::{InputError, TextFile};
use crate::model::find_closest_match;
use crate::rules::MAX_MAGNITUDE;
use crate::rules::referee::tester::{CommandRole, Placeholder, TesterDescription, VerdictFormat};

const MAX_TAG_NAME_LENGTH: usize = 64;

type CommandSetting = Option<Spanned<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawTesterConfig {
    build: Option<String>,
    /// A glob pattern, or an array of patterns.
    cases: ScalarSetting,
    exclude_cases: ScalarSetting,
    answers: ScalarSetting,
    generate: CommandSetting,
    interact: CommandSetting,
    drive: CommandSetting,
    check: CommandSetting,
    result: Option<VerdictFormat>,
    objective: ScalarSetting,
    failure_score: ScalarSetting,
    max_score: ScalarSetting,
    time_limit: ScalarSetting,
    memory_limit: ScalarSetting,
    #[serde(default)]
    tags: Vec<Spanned<String>>,
}

pub fn parse_tester_settings(
    file: &TextFile,
    directory: &Path,
    has_courses: bool,
) -> Result<TesterSettings, InputError> {
    let raw_config: RawTesterConfig = file.parse_toml()?;
    let verdict_format = require_verdict_format(file, &raw_config)?;
    for (value, key, required_format) in [
        (
            &raw_config.failure_score,
            "failure_score",
            VerdictFormat::ScoreLine,
        ),
        (&raw_config.max_score, "max_score", VerdictFormat::Testlib),
    ] {
        if let Some(value) = value.as_ref().filter(|_| verdict_format != required_format) {
            let message = format!(
                "`{key}` applies only to result = \"{}\"",
                required_format.as_str()
            );
            return Err(file.create_error(value.span(), &message, Some("remove it")));
        }
    }
    let description = TesterDescription {
        commands: parse_commands(file, &raw_config)?,
        verdict_format,
        failure_scores: (raw_config.failure_score.as_ref())
            .map(|value| parse_failure_scores(file, value))
            .transpose()?,
        max_score: parse_scalar(file, &raw_config.max_score, parse_max_score)?,
        output_limit: None,
        tag_names: parse_tag_names(file, &raw_config.tags)?,
        build: raw_config.build.clone(),
    };
    let excluded_files = find_files(file, &raw_config.exclude_cases, directory)?;
    let cases = match find_files(file, &raw_config.cases, directory) {
        Err(_) if has_courses => Vec::new(),
        Ok(mut cases) => {
            let excluded: HashSet<_> = excluded_files.iter().collect();
            cases.retain(|case| !excluded.contains(case));
            cases
        }
        Err(error) => return Err(error),
    };
    if let Some(value) = raw_config.cases.as_ref().filter(|_| !has_courses) {
        for pattern in parse_patterns(file, value, directory)? {
            let alternative = "name them in `exclude_cases`";
            selection::reject_unlisted_nested_cases(&pattern, &cases, &excluded_files, alternative)
                .map_err(|error_message| {
                    file.create_error_from_message(value.span(), &error_message)
                })?;
        }
    }
    let is_seeded = raw_config.generate.is_some()
        || (raw_config.interact.is_some() || raw_config.drive.is_some())
            && description.has_judge_placeholder(Placeholder::Seed);
    if cases.is_empty() && !has_courses && !is_seeded {
        let suggestion = r#"add cases = "in/*.txt" or generate = "./gen {seed}", or pass --course"#;
        return Err(file.create_error(0..0, "the tester has no cases", Some(suggestion)));
    }
    let answers = parse_scalar(file, &raw_config.answers, |text| {
        AnswerLocation::parse(text, directory)
    })?;
    Ok(TesterSettings {
        description,
        cases,
        excluded_files,
        answers: answers.unwrap_or(AnswerLocation::BesideCase),
        objective: parse_scalar(file, &raw_config.objective, values::parse_objective)?,
        limits: LimitFlags {
            time_limit: parse_scalar(file, &raw_config.time_limit, values::parse_time_limit)?,
            memory_limit: parse_scalar(file, &raw_config.memory_limit, values::parse_memory_limit)?,
            ..LimitFlags::default()
        },
    })
}

fn parse_commands(
    file: &TextFile,
    raw_config: &RawTesterConfig,
) -> Result<Vec<(CommandRole, String)>, InputError> {
    let conflict_suggestion = Some("keep one of the two");
    if let (Some(_), Some(generate)) = (&raw_config.cases, &raw_config.generate) {
        return Err(file.create_error(
            generate.span(),
            "there are both cases and a generator",
            conflict_suggestion,
        ));
    }
    match (&raw_config.interact, &raw_config.drive, &raw_config.check) {
        (Some(_), Some(drive), _) => {
            return Err(file.create_error(
                drive.span(),
                "there is both `interact` and `drive`",
                conflict_suggestion,
            ));
        }
        (None, None, None) => {
            let suggestion =
                r#"add `check`, `interact` or `drive`, such as check = "./vis {input} {output}""#;
            return Err(file.create_error(0..0, "the tester has no judge", Some(suggestion)));
        }
        _ => {}
    }
    let mut commands = Vec::new();
    for (role, command) in [
        (CommandRole::Generate, &raw_config.generate),
        (CommandRole::Interact, &raw_config.interact),
        (CommandRole::Drive, &raw_config.drive),
        (CommandRole::Check, &raw_config.check),
    ] {
        let Some(command) = command else { continue };
        validate_command(role, command.get_ref()).map_err(|error_message| {
            file.create_error_from_message(command.span(), &error_message)
        })?;
        commands.push((role, command.get_ref().trim().to_owned()));
    }
    Ok(commands)
}

fn validate_command(role: CommandRole, command: &str) -> Result<(), String> {
    if shlex::split(command).is_none_or(|tokens| tokens.is_empty()) {
        return Err(
            "the command is empty, or has an unclosed quote; write it as in a shell".into(),
        );
    }
    if command.contains('\u{a0}') {
        return Err(
            "the command has a no-break space, as text from a web page may; type a plain one"
                .into(),
        );
    }
    let allowed_names = role
        .get_allowed_placeholders()
        .iter()
        .map(|name| name.as_str());
    let known_names = Placeholder::ALL.map(Placeholder::as_str);
    for name in find_placeholders(command) {
        // Braces are also shell syntax, so a name is rejected only if it resembles a known
        // placeholder.
        let resembles_placeholder = find_closest_match(name, known_names).is_some();
        if resembles_placeholder && !allowed_names.clone().contains(&name) {
            let key = role.as_str();
            let choices = allowed_names.clone().join(", ");
            return Err(format!("`{key}` cannot name {name}; it can name {choices}"));
        }
    }
    match role {
        CommandRole::Generate if !command.contains(Placeholder::Seed.as_str()) => {
            Err("the generator is not told the seed; add {seed}".into())
        }
        CommandRole::Drive if !command.contains(Placeholder::Bot.as_str()) => {
            Err("the tester is not told what to start; add {bot}".into())
        }
        _ => Ok(()),
    }
}

/// Returns each alphabetic `{name}` in `command`, including its braces. Skips shell variables
/// (`${name}`).
fn find_placeholders(command: &str) -> impl Iterator<Item = &str> {
    command.match_indices('{').filter_map(|(start, _)| {
        let name = &command[start..=start + command[start..].find('}')?];
        let is_alphabetic = name[1..name.len() - 1].chars().all(char::is_alphabetic);
        (is_alphabetic && name != "{}" && !command[..start].ends_with('$')).then_some(name)
    })
}

fn require_verdict_format(
    file: &TextFile,
    raw_config: &RawTesterConfig,
) -> Result<VerdictFormat, InputError> {
    let Some(result) = &raw_config.result else {
        let suggestion = r#"add result = "score-line", "testlib" or "kattis""#;
        return Err(file.create_error(
            0..0,
            "the tester does not say how its result is read",
            Some(suggestion),
        ));
    };
    Ok(*result)
}

fn parse_tag_names(
    file: &TextFile,
    raw_names: &[Spanned<String>],
) -> Result<Vec<String>, InputError> {
    let mut names = Vec::new();
    for name in raw_names {
        let text = name.get_ref();
        if !(1..=MAX_TAG_NAME_LENGTH).contains(&text.chars().count()) || names.contains(text) {
            let suggestion =
                format!("give each a name of its own, of 1 to {MAX_TAG_NAME_LENGTH} characters");
            return Err(file.create_error(
                name.span(),
                "this cannot name a tag",
                Some(&suggestion),
            ));
        }
        names.push(text.clone());
    }
    Ok(names)
}

/// Returns the items of `value` if it is an array, or else `value` as a one-element slice.
fn list_items(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn parse_failure_scores(file: &TextFile, value: &Spanned<Value>) -> Result<Vec<f64>, InputError> {
    if value.get_ref().as_str() == Some("none") {
        return Ok(Vec::new());
    }
    let parse_score = |item: &Value| {
        item.as_float()
            .or(item.as_integer().map(|score| score as f64))
    };
    let scores = list_items(value.get_ref()).iter();
    let scores = scores.map(|item| parse_score(item).filter(|score| score.is_finite()));
    let suggestion = r#"write a number such as 0, a list of numbers, or "none""#;
    (scores.collect::<Option<_>>())
        .ok_or_else(|| file.create_error(value.span(), "this is not a score", Some(suggestion)))
}

fn parse_max_score(text: &str) -> Result<f64, String> {
    let score = text
        .parse()
        .ok()
        .filter(|&score| score > 0.0 && score <= MAX_MAGNITUDE);
    score.ok_or_else(|| "this is not a score above 0; write a number such as 100".into())
}

fn parse_patterns(
    file: &TextFile,
    value: &Spanned<Value>,
    base: &Path,
) -> Result<Vec<CoursePattern>, InputError> {
    let patterns = list_items(value.get_ref()).iter();
    let patterns = patterns.map(|item| Some(CoursePattern::new(item.as_str()?, base)));
    let error_message = r#"this is no pattern; write it like "in/*.txt""#;
    (patterns.collect::<Option<_>>())
        .ok_or_else(|| file.create_error_from_message(value.span(), error_message))
}

fn find_files(
    file: &TextFile,
    value: &ScalarSetting,
    base: &Path,
) -> Result<Vec<PathBuf>, InputError> {
    let Some(value) = value else {
        return Ok(Vec::new());
    };
    let patterns = parse_patterns(file, value, base)?;
    let files = patterns
        .iter()
        .map(selection::find_files)
        .flatten_ok()
        .try_collect();
    files.map_err(|error_message: String| {
        file.create_error_from_message(value.span(), &error_message)
    })
}
