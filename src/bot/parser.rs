//! Parses and formats the text form of a bot spec: `[NAME=] [VARIABLE=VALUE ...] BOT [ARGUMENT
//! ...]`.

use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::parameters::{Parameters, is_number, is_variable_name};
use super::revision::{self, Revision};
use super::spec::{BotSource, BotSpec, find_path_in_token, has_path_syntax, is_program};
use crate::files::{expand_home, is_executable, read_file_head};
use crate::model::{quote_text, quote_token};
use crate::tools::{LanguageTable, find_on_path};

/// The language table without user rows, so that a spec parses the same way for every user.
static BUILT_IN_LANGUAGES: LazyLock<LanguageTable> =
    LazyLock::new(|| LanguageTable::with_rows(LanguageTable::default()));

/// Matches an argument with a tuning placeholder, such as `{K}` or `--depth={K}`, but not an inline
/// script that contains braces.
static PLACEHOLDER_ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^[^\s'"$(]*\{[A-Za-z_]\w*\}[^\s'"]*$"#).expect("the pattern is valid")
});

/// Strings that are always parsed as a variable's value, although most are also programs on `PATH`.
const LITERAL_VALUES: [&str; 5] = ["", "true", "false", "yes", "test"];

impl BotSpec {
    /// Parses `text`, which must specify exactly one bot. Relative paths are resolved against
    /// `base_directory`.
    pub fn parse(text: &str, base_directory: &Path) -> Result<Self, String> {
        require_single_spec(text, Self::parse_all(text, base_directory)?)
    }

    /// Parses `text` into one spec, or into one spec per matching git tag if it contains a tag
    /// pattern.
    pub fn parse_all(text: &str, base_directory: &Path) -> Result<Vec<Self>, String> {
        match split_name(text, base_directory) {
            (Some(name), bot_text) => Ok(vec![Self {
                name: Some(name.to_owned()),
                ..Self::parse_unnamed(bot_text, base_directory)?
            }]),
            (None, bot_text) => parse_specs(bot_text, base_directory),
        }
    }

    /// Parses `text` without a `NAME=` prefix, as [`Self::format_spec`] produces it.
    pub fn parse_unnamed(text: &str, base_directory: &Path) -> Result<Self, String> {
        require_single_spec(text, parse_specs(text, base_directory)?)
    }

    /// Formats the spec as command-line text, with its parameters and without its name.
    pub fn format_spec(&self) -> String {
        if self.parameters.is_empty() {
            return self.source.format_source();
        }
        let variables = self.parameters.variables.iter();
        let assignments = variables.map(|(name, value)| match is_literal_value(value) {
            true => format!("{name}={value}"),
            false => format!("{name}='{}'", value.replace('\'', r"'\''")),
        });
        let program = match &self.source {
            BotSource::Command { .. } | BotSource::Revision(_) => self.source.format_source(),
            source => {
                let path = source.format_source();
                // Without `./`, the path would be parsed as a program on `PATH` or as a variable
                // assignment.
                let is_ambiguous = !path.contains('/') && find_on_path(&path).is_some();
                match is_ambiguous || parse_assignment(&path).is_some() {
                    true => quote_token(&format!("./{path}")),
                    false => quote_token(&path),
                }
            }
        };
        let arguments = self.parameters.arguments.iter();
        let arguments = arguments.map(|argument| quote_token(&self.rebase_argument(argument)));
        assignments.chain([program]).chain(arguments).join(" ")
    }

    /// Prepends the spec's base directory to a relative path in `argument`, because paths in a
    /// config file are relative to that file's directory.
    fn rebase_argument(&self, argument: &str) -> String {
        match find_path_in_token(1, argument, &self.base_directory) {
            Some((prefix, path)) if has_path_syntax(&argument[prefix.len()..]) => {
                format!("{prefix}{}", path.display())
            }
            _ => argument.to_owned(),
        }
    }
}

fn is_existing_path(text: &str, base_directory: &Path) -> bool {
    base_directory.join(expand_home(text)).exists()
}

/// Returns whether `token` is an existing path or a revision of one, in which case an `=` in it is
/// not an assignment.
fn is_existing_path_or_revision(token: &str, base_directory: &Path) -> bool {
    is_existing_path(token, base_directory) || is_revision_of_existing_path(token, base_directory)
}

fn is_revision_spec(token: &str, base_directory: &Path) -> bool {
    let has_two_parts = revision::iterate_spec_splits(token).next().is_some();
    has_two_parts && !is_existing_path(token, base_directory) && find_on_path(token).is_none()
}

/// Returns whether `text` is `PATH@REVISION` for an existing path. Such a path needs no quotes,
/// just as it needs none without a revision.
fn is_revision_of_existing_path(text: &str, base_directory: &Path) -> bool {
    let mut splits = revision::iterate_spec_splits(text);
    splits.any(|(path, label)| {
        !label.contains([' ', '\t', '=']) && is_existing_path(path, base_directory)
    })
}

fn parse_assignment(token: &str) -> Option<(&str, &str)> {
    token
        .split_once('=')
        .filter(|(name, _)| is_variable_name(name))
}

fn is_literal_value(value: &str) -> bool {
    is_number(value) || LITERAL_VALUES.contains(&value)
}

/// Splits `text` into the name in its optional `NAME=` prefix and the remaining spec.
fn split_name<'a>(text: &'a str, base_directory: &Path) -> (Option<&'a str>, &'a str) {
    let Some((name, bot_text)) = text.split_once('=') else {
        return (None, text);
    };
    let tokens = shlex::split(text).unwrap_or_default();
    // If the first token is the bot, the `=` belongs to its path or to one of its arguments.
    let starts_with_bot = tokens.len() > 1
        && (is_existing_path_or_revision(&tokens[0], base_directory)
            || !tokens[0].contains('=') && can_start_bot_spec(&tokens[0], base_directory));
    let is_name = !name.is_empty()
        && !is_revision_of_existing_path(text, base_directory)
        && !is_existing_path(text, base_directory)
        && !starts_with_bot
        && (is_existing_path(bot_text, base_directory)
            || is_revision_of_existing_path(bot_text, base_directory)
            || !starts_with_assignment(&tokens, bot_text, base_directory));
    match is_name {
        true => (Some(name), bot_text),
        false => (None, text),
    }
}

/// Distinguishes an assignment (`K=3 ./bot`) from a name (`fast=python3 bot.py`) by `after_equals`,
/// the text after the first `=`.
fn starts_with_assignment(tokens: &[String], after_equals: &str, base_directory: &Path) -> bool {
    let [first, rest @ ..] = tokens else {
        return false;
    };
    let next = rest.iter().find(|token| parse_assignment(token).is_none());
    let next = next.or(rest.last());
    let (Some((name, value)), Some(next)) = (first.split_once('='), next) else {
        return false;
    };
    if is_literal_value(value) {
        // `my bot= x.py` starts with a name, but `2K=3 ./bot` starts with an invalid variable.
        return !name.contains(' ') && (!value.is_empty() || is_variable_name(name));
    }
    if !is_variable_name(name) || next.starts_with('-') {
        return false;
    }
    let is_quoted = after_equals.starts_with(['\'', '"']);
    if is_quoted || base_directory.join(expand_home(value)).is_dir() {
        return can_start_bot_spec(next, base_directory);
    }
    parse_assignment(value).is_none() && !can_start_bot_spec(value, base_directory)
}

/// Returns whether `token` can be the first token of a bot's path or command. A nonexistent path
/// counts if it starts with `./` or has a source extension.
fn can_start_bot_spec(token: &str, base_directory: &Path) -> bool {
    let path = base_directory.join(expand_home(token));
    let is_runnable = |head: String| head.starts_with("#!") || head.starts_with("\x7fELF");
    token.starts_with("house:")
        || is_revision_spec(token, base_directory)
        || BUILT_IN_LANGUAGES.find_by_source_file(&path).is_some()
        || BUILT_IN_LANGUAGES.find_tool_config(token).is_some()
        || find_on_path(token).is_some()
        || path.is_dir()
        || is_executable(&path)
        || path.is_file() && read_file_head(&path).is_ok_and(is_runnable)
        || token.starts_with("./") && !path.exists()
}

fn require_single_spec(text: &str, specs: Vec<BotSpec>) -> Result<BotSpec, String> {
    let spec_count = specs.len();
    specs.into_iter().exactly_one().map_err(|_| {
        format!(
            "{} matches {spec_count} tags, but only one bot can stand here; name one tag, or rank them \
             all, without a name, with `arena ladder`",
            quote_text(text)
        )
    })
}

fn parse_specs(text: &str, base_directory: &Path) -> Result<Vec<BotSpec>, String> {
    let tokens = shlex::split(text).filter(|_| !is_existing_path_or_revision(text, base_directory));
    let parsed_sources = match tokens.as_deref() {
        Some([token]) if is_revision_spec(token, base_directory) => {
            parse_program(token, Parameters::default(), base_directory)?
        }
        Some(tokens @ [_, _, ..]) => parse_tokens(tokens.to_vec(), base_directory)
            .map_err(|error| format!("in {}, {error}", quote_text(text)))?,
        _ => parse_program(text, Parameters::default(), base_directory)?,
    };
    let mut specs = Vec::new();
    for (source, parameters) in parsed_sources {
        let mut spec = BotSpec::new(source);
        spec.add_parameters(parameters, base_directory)?;
        specs.push(spec);
    }
    Ok(specs)
}

/// Parses `token` as a file or directory, in the work tree or at git revisions, or else as a house
/// bot or a command. Pairs each resulting source with its `parameters`.
fn parse_program(
    token: &str,
    parameters: Parameters,
    base_directory: &Path,
) -> Result<Vec<(BotSource, Parameters)>, String> {
    if !is_revision_spec(token, base_directory) {
        return Ok(vec![(BotSource::parse(token, base_directory)?, parameters)]);
    }
    let revisions = Revision::resolve_spec(token, base_directory)
        .map_err(|error| format!("there is no file {}, and {error}", quote_text(token)))?;
    let attach_parameters = |mut revision: Revision| {
        let mut parameters = parameters.clone();
        if !revision.is_directory && !is_compiled_source(&revision.path) {
            let fixed_count = count_fixed_arguments(&parameters.arguments);
            revision.arguments = parameters.arguments.drain(..fixed_count).collect();
        }
        (BotSource::Revision(Box::new(revision)), parameters)
    };
    Ok(revisions.into_iter().map(attach_parameters).collect())
}

fn parse_tokens(
    mut tokens: Vec<String>,
    base_directory: &Path,
) -> Result<Vec<(BotSource, Parameters)>, String> {
    let mut parameters = Parameters::default();
    while tokens.len() > 1
        && !is_existing_path_or_revision(&tokens[0], base_directory)
        && let Some((name, value)) = tokens[0].split_once('=')
    {
        Parameters::validate_variable_name(name)?;
        parameters.variables.insert(name.into(), value.into());
        tokens.remove(0);
    }
    if tokens.len() == 1 || is_non_command_bot(&tokens[0], base_directory) {
        parameters.arguments = tokens.split_off(1);
        return parse_program(&tokens[0], parameters, base_directory);
    }
    parameters.arguments = tokens.split_off(1 + count_fixed_arguments(&tokens[1..]));
    let base_directory = base_directory.to_owned();
    Ok(vec![(
        BotSource::Command {
            args: tokens,
            base_directory,
        },
        parameters,
    )])
}

/// Returns the number of leading `arguments` that belong to the command itself: those before the
/// first tuning placeholder.
fn count_fixed_arguments(arguments: &[String]) -> usize {
    let is_fixed = |token: &&String| !PLACEHOLDER_ARGUMENT.is_match(token);
    arguments.iter().take_while(is_fixed).count()
}

/// Returns whether the first `token` is a compiled source, a directory, a house bot or a revision,
/// so that the remaining tokens are its parameters. Any other token starts a command.
fn is_non_command_bot(token: &str, base_directory: &Path) -> bool {
    let path = base_directory.join(expand_home(token));
    let is_directory = path.is_dir() && (token.contains('/') || !is_program(token, base_directory));
    is_compiled_source(&path)
        || is_directory
        || token.starts_with("house:")
        || is_revision_spec(token, base_directory)
}

fn is_compiled_source(source: &Path) -> bool {
    BUILT_IN_LANGUAGES
        .find_by_source_file(source)
        .is_some_and(|language| {
            let run_command = &BUILT_IN_LANGUAGES.languages[language].run;
            run_command.iter().any(|token| token.contains("{out}"))
        })
}
