//! Defines [`BotSpec`] and [`BotSource`], which describe a bot as the user specified it, and
//! assigns bot names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::parameters::{Parameters, is_number};
use super::revision::Revision;
use crate::files::expand_home;
use crate::files::text_file::find_case_variant;
use crate::house::{self, HouseBot};
use crate::model::{Mode, find_closest_match, quote_token};
use crate::tools::find_on_path;

/// A bot as the user specified it: its source, its optional name and overrides, and its parameters.
#[derive(Clone)]
pub struct BotSpec {
    /// Set by the user, or later by [`assign_unique_names`].
    pub name: Option<String>,
    pub source: BotSource,
    /// The config file's `build` command for a `BotSource::Path`. `run` is the matching run
    /// command.
    pub build: Option<String>,
    pub run: Option<String>,
    pub mode: Option<Mode>,
    pub warm: Option<bool>,
    pub parameters: Parameters,
    /// The directory against which relative paths in `parameters` are resolved.
    pub base_directory: PathBuf,
}

/// Where a bot's program comes from: a house bot, a path, a git revision or a command.
#[derive(Clone)]
pub enum BotSource {
    House(&'static HouseBot),
    Path(PathBuf),
    /// A path that a glob pattern matched among untrusted submissions. It is not followed if it is
    /// a symlink.
    Submission(PathBuf),
    Revision(Box<Revision>),
    /// A command line. Relative paths in `args` are resolved against `base_directory`.
    Command {
        args: Vec<String>,
        base_directory: PathBuf,
    },
}

impl BotSpec {
    pub fn new(source: BotSource) -> Self {
        Self {
            name: None,
            source,
            build: None,
            run: None,
            mode: None,
            warm: None,
            parameters: Parameters::default(),
            base_directory: PathBuf::new(),
        }
    }

    pub fn add_parameters(
        &mut self,
        parameters: Parameters,
        base_directory: &Path,
    ) -> Result<(), String> {
        if matches!(self.source, BotSource::House(_)) && !parameters.is_empty() {
            return Err(format!(
                "{} takes no arguments and no variables; leave them out",
                self.source.format_source()
            ));
        }
        let mut values = parameters
            .arguments
            .iter()
            .chain(parameters.variables.values());
        if values.any(|value| value.contains('\0')) {
            return Err("an argument or a variable cannot hold a NUL; remove it".into());
        }
        self.parameters.extend(parameters);
        self.base_directory = base_directory.to_owned();
        Ok(())
    }

    /// Returns the bot's preferred name, followed by longer alternatives that resolve a name
    /// collision.
    fn list_candidate_names(&self) -> Vec<String> {
        if let Some(name) = &self.name {
            return vec![name.clone()];
        }
        let mut name_parameters = self.parameters.clone();
        if let BotSource::Command {
            args,
            base_directory,
        } = &self.source
        {
            let is_script = |token: &String| {
                find_path_in_token(1, token, base_directory)
                    .is_some_and(|(prefix, _)| prefix.is_empty())
            };
            let command_arguments = args[1..].iter().skip_while(|token| is_script(token));
            name_parameters
                .arguments
                .splice(..0, command_arguments.cloned());
        }
        if let BotSource::Revision(revision) = &self.source {
            name_parameters
                .arguments
                .splice(..0, revision.arguments.clone());
        }
        let (base_names, suffix) = (
            self.source.list_candidate_names(),
            name_parameters.format_name_suffix(),
        );
        let suffixed_names = base_names.iter().map(|name| format!("{name}{suffix}"));
        base_names.iter().cloned().chain(suffixed_names).collect()
    }

    /// Returns the existing paths that the bot's command and arguments would name if letter case
    /// were ignored.
    pub fn find_case_variants(&self) -> Vec<PathBuf> {
        let (args, base_directory) = match &self.source {
            BotSource::Command {
                args,
                base_directory,
            } => (&args[..], base_directory),
            _ => (&[][..], &self.base_directory),
        };
        let args = args.iter().chain(&self.parameters.arguments);
        let paths = args.filter_map(|token| token.rsplit('=').next());
        paths
            .filter_map(|path| find_case_variant(&base_directory.join(expand_home(path))))
            .map(|variant| {
                variant
                    .strip_prefix(base_directory)
                    .unwrap_or(&variant)
                    .to_owned()
            })
            .collect()
    }

    pub fn get_name(&self) -> String {
        self.list_candidate_names().swap_remove(0)
    }
}

impl BotSource {
    /// Parses `text` as a path, a house bot or a command, without parameters.
    pub(super) fn parse(text: &str, base_directory: &Path) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err(
                "a bot's name is empty; give a file, a directory, a command or house:NAME".into(),
            );
        }
        let path = base_directory.join(expand_home(text));
        if path.exists() {
            return Ok(Self::Path(path));
        }
        if let Some(name) = text.strip_prefix("house:") {
            return Self::find_house_bot(name).map(Self::House);
        }
        let args = shlex::split(text).filter(|args| !args.is_empty());
        match args {
            Some(args) if args.len() > 1 || is_program(&args[0], base_directory) => {
                Ok(Self::Command {
                    args,
                    base_directory: base_directory.to_owned(),
                })
            }
            None => Err(format!(
                "there is no file {text}, and as a command it has an unclosed quote"
            )),
            Some(_) if let Some(variant) = find_case_variant(&path) => Err(format!(
                "there is no file or directory {}; did you mean {}? Letter case must match",
                path.display(),
                variant.display()
            )),
            Some(_) => Err(
                match find_closest_match(text, house::BOTS.iter().map(|bot| bot.name))
                    .filter(|_| !text.contains(['.', '/']))
                {
                    Some(name) => {
                        format!(
                            "there is no file or directory {}; did you mean house:{name}?",
                            path.display()
                        )
                    }
                    None => format!(
                        "there is no file or directory {}; check the path",
                        path.display()
                    ),
                },
            ),
        }
    }

    pub fn find_house_bot(name: &str) -> Result<&'static HouseBot, String> {
        let names = || house::BOTS.iter().map(|bot| bot.name);
        house::find_house_bot(name).ok_or_else(|| match find_closest_match(name, names()) {
            Some(suggestion) => {
                format!("there is no house bot {name:?}; did you mean house:{suggestion}?")
            }
            None => format!(
                "there is no house bot {name:?}; choose from {}",
                names().join(", ")
            ),
        })
    }

    /// Returns whether the source is a file or a directory, to which `build` and `run` commands can
    /// apply.
    pub fn has_own_files(&self) -> bool {
        match self {
            Self::Path(_) | Self::Submission(_) => true,
            Self::Revision(revision) => revision.arguments.is_empty(),
            Self::House(_) | Self::Command { .. } => false,
        }
    }

    pub fn is_runnable_command(&self) -> bool {
        matches!(self, Self::Command { args, base_directory } if is_program(&args[0], base_directory))
    }

    /// Returns the user's files and directories that this source refers to.
    pub fn list_paths(&self) -> Vec<PathBuf> {
        match self {
            Self::House(_) => Vec::new(),
            Self::Path(path) | Self::Submission(path) => vec![path.clone()],
            Self::Revision(revision) => vec![revision.path.clone()],
            Self::Command {
                args,
                base_directory,
            } => args
                .iter()
                .enumerate()
                .filter_map(|(index, token)| {
                    Some(find_path_in_token(index, token, base_directory)?.1)
                })
                .collect(),
        }
    }

    pub fn format_source(&self) -> String {
        match self {
            Self::House(bot) => format!("house:{}", bot.name),
            Self::Path(path) | Self::Submission(path) => path.display().to_string(),
            Self::Revision(revision) => {
                let revision_text = revision.format_spec();
                let is_single_token =
                    shlex::split(&revision_text).is_some_and(|args| args == [&*revision_text]);
                // Quotes only text that would be split into several tokens, not every shell
                // metacharacter.
                let revision_text = if is_single_token {
                    revision_text
                } else {
                    quote_token(&revision_text)
                };
                let arguments = revision
                    .arguments
                    .iter()
                    .map(|argument| quote_token(argument));
                [revision_text].into_iter().chain(arguments).join(" ")
            }
            Self::Command { args, .. } => {
                shlex::try_join(args.iter().map(String::as_str)).unwrap_or_default()
            }
        }
    }

    fn list_candidate_names(&self) -> Vec<String> {
        let to_lossy_string = |part: Option<&std::ffi::OsStr>| {
            part.unwrap_or_default().to_string_lossy().into_owned()
        };
        let list_path_names = |path: &Path| {
            let path = if path.file_name().is_some() {
                std::path::absolute(path)
            } else {
                path.canonicalize()
            };
            let path = path.unwrap_or_default();
            let short_name = to_lossy_string(if path.is_dir() {
                path.file_name()
            } else {
                path.file_stem()
            });
            let qualified_name = format!(
                "{}/{short_name}",
                to_lossy_string(path.parent().and_then(Path::file_name))
            );
            vec![
                short_name,
                to_lossy_string(path.file_name()),
                qualified_name,
            ]
        };
        match self {
            Self::House(bot) => vec![bot.name.into(), self.format_source()],
            Self::Path(path) | Self::Submission(path) => list_path_names(path),
            Self::Revision(revision) => {
                let mut names = list_path_names(&revision.path);
                if revision.is_directory {
                    names[0] = to_lossy_string(Some(revision.get_file_name().as_os_str()));
                }
                let append_revision = |name| format!("{name}@{}", revision.label);
                names.into_iter().map(append_revision).collect()
            }
            Self::Command { args, .. } => {
                let paths = self.list_paths();
                // In `venv/bin/python bot.py`, the bot is named after the script.
                let script = paths
                    .iter()
                    .find(|path| path.extension().is_some() && !path.ends_with(&args[0]));
                let is_own_program = args[0].contains('/') && !args[0].contains("bin/");
                list_path_names(
                    script
                        .filter(|_| !is_own_program)
                        .map_or(Path::new(&args[0]), PathBuf::as_path),
                )
            }
        }
    }
}

pub(super) fn is_program(token: &str, base_directory: &Path) -> bool {
    base_directory.join(expand_home(token)).is_file() || find_on_path(token).is_some()
}

/// Finds an existing path in `token`, the argument at `index` of a command, either as the whole
/// token or after `--option=`. Returns the text before the path, and the resolved path. A numeric
/// argument is never a path.
pub fn find_path_in_token<'a>(
    index: usize,
    token: &'a str,
    base_directory: &Path,
) -> Option<(&'a str, PathBuf)> {
    if index == 0 && !token.contains('/') && find_on_path(token).is_some() {
        return None;
    }
    [0].into_iter()
        .chain(token.find('=').map(|equals_index| equals_index + 1))
        .find_map(|start| {
            let text = &token[start..];
            let path = base_directory.join(expand_home(text));
            let is_value = index > 0 && (text == "/" || is_number(text));
            (!text.is_empty() && !is_value && (path.is_file() || path.is_dir()))
                .then(|| (&token[..start], path))
        })
}

/// Returns whether `text` is unambiguously a path, as `data/book` and `bot.py` are but `fast` is
/// not.
pub fn has_path_syntax(text: &str) -> bool {
    let extension = Path::new(text)
        .extension()
        .unwrap_or_default()
        .to_string_lossy();
    text.contains('/') || ["~", ".."].contains(&text) || extension.starts_with(char::is_alphabetic)
}

/// Assigns a unique name to each of `specs`. A name that the user set is kept unless it collides
/// with another.
pub fn assign_unique_names(specs: &mut [BotSpec]) {
    let candidate_names: Vec<Vec<String>> =
        specs.iter().map(BotSpec::list_candidate_names).collect();
    let name_counts = candidate_names
        .iter()
        .flat_map(|names| names.iter().unique())
        .counts();
    let mut used_names = HashSet::new();
    for (spec, names) in specs.iter_mut().zip(&candidate_names) {
        let name = names
            .iter()
            .find(|name| name_counts[name] == 1)
            .unwrap_or(&names[0]);
        let numbered_names = (2..)
            .map(|number| format!("{name}-{number}"))
            .filter(|name| !name_counts.contains_key(name));
        spec.name = [name.clone()]
            .into_iter()
            .chain(numbered_names)
            .find(|name| used_names.insert(name.clone()));
    }
}
