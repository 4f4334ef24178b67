//! Resolves the `bots` list of a config, or the bot arguments of a command line, to [`BotSpec`]s.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, MapAccess, Visitor};
use toml::Spanned;

use super::parameters::{ParameterValue, VariableName};
use super::{MAX_BOTS, RESULTS_DIRECTORY, courses, pattern};
use crate::bot::{BotSource, BotSpec, Parameters, assign_unique_names};
use crate::files::text_file::{InputError, TextFile};
use crate::files::{expand_home, is_system_artifact};
use crate::model::{Mode, quote_text};

/// An element of a config's `bots` list: a string or a table.
pub enum BotEntry {
    Text(String),
    Table(BotTable),
}

impl BotEntry {
    /// Returns `PATH` for an entry of the form `"!PATH"`, unless a file with that literal name
    /// exists in `base`.
    fn get_exclusion_pattern(&self, base: &Path) -> Option<&str> {
        match self {
            Self::Text(text) if !base.join(text).exists() => text.strip_prefix('!'),
            _ => None,
        }
    }
}

/// The table form of a [`BotEntry`], with per-bot settings.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BotTable {
    name: Option<String>,
    path: Option<String>,
    build: Option<String>,
    run: Option<String>,
    mode: Option<Mode>,
    warm: Option<bool>,
    #[serde(default)]
    args: Vec<ParameterValue>,
    #[serde(default)]
    env: BTreeMap<VariableName, ParameterValue>,
}

// Implemented manually, because `#[serde(untagged)]` discards the span and the cause of an error
// inside a table.
impl<'de> Deserialize<'de> for BotEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct BotEntryVisitor;
        impl<'de> Visitor<'de> for BotEntryVisitor {
            type Value = BotEntry;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter
                    .write_str(r#"a bot, such as "mine.py" or { name = "mine", path = "mine.py" }"#)
            }

            fn visit_str<E>(self, text: &str) -> Result<BotEntry, E> {
                Ok(BotEntry::Text(text.to_owned()))
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<BotEntry, M::Error> {
                BotTable::deserialize(MapAccessDeserializer::new(map)).map(BotEntry::Table)
            }
        }
        deserializer.deserialize_any(BotEntryVisitor)
    }
}

/// Resolves `entries` relative to `base`. Returns the named bots, and the files that matched a
/// pattern but are documents or courses.
///
/// Patterns never match `event_files`. `validate_bot` is called on each bot, and its error is
/// reported at the span of the bot's entry.
pub fn read_bots(
    file: &TextFile,
    entries: &Spanned<Vec<Spanned<BotEntry>>>,
    base: &Path,
    event_files: &[PathBuf],
    validate_bot: impl Fn(&BotSpec) -> Result<(), String>,
) -> Result<(Vec<BotSpec>, Vec<PathBuf>), InputError> {
    let mut reader = EntryReader::new(base, "the config's directory", event_files);
    let mut listed_bots = Vec::new();
    let mut exclusions = Vec::new();
    for entry in entries.get_ref() {
        if let Some(text) = entry.get_ref().get_exclusion_pattern(base) {
            exclusions.push((text, entry.span()));
            continue;
        }
        let entry_bots = reader
            .read_entry(entry.get_ref())
            .and_then(|entry_bots| {
                entry_bots
                    .iter()
                    .try_for_each(&validate_bot)
                    .map(|()| entry_bots)
            })
            .map_err(|error| file.create_error_from_message(entry.span(), &error))?;
        listed_bots.extend(entry_bots.into_iter().map(|bot| ListedBot::new(bot, entry)));
    }
    let matched_paths = listed_bots.iter().filter(|bot| bot.is_from_pattern());
    let matched_paths: HashSet<PathBuf> = matched_paths
        .filter_map(|bot| bot.normalized_path.clone())
        .chain(reader.skipped_files.iter().map(|path| normalize_path(path)))
        .collect();
    let mut excluded_paths = HashSet::new();
    for (text, span) in exclusions {
        let paths = resolve_exclusion(text, base, &matched_paths);
        excluded_paths.extend(paths.map_err(|error| file.create_error_from_message(span, &error))?);
    }
    reader
        .skipped_files
        .retain(|path| !excluded_paths.contains(&normalize_path(path)));
    let listed_bots = remove_redundant_matches(listed_bots, excluded_paths);
    if let Some(first_excess_bot) = listed_bots.get(MAX_BOTS) {
        return Err(file.create_error(
            first_excess_bot.entry.span(),
            &format!("this passes the limit of {MAX_BOTS} bots"),
            Some("split the field"),
        ));
    }
    let mut bots: Vec<BotSpec> = listed_bots
        .into_iter()
        .map(|listed_bot| listed_bot.bot)
        .collect();
    if bots.is_empty() {
        return Err(file.create_error(
            entries.span(),
            "the list of bots is empty",
            Some(r#"add one, such as "house:explorer""#),
        ));
    }
    assign_unique_names(&mut bots);
    Ok((bots, reader.skipped_files))
}

/// Like [`read_bots`], but for the command-line `args`, which may come from a shell's glob
/// expansion.
pub fn parse_bot_args(
    args: &[String],
    base: &Path,
    event_files: &[PathBuf],
) -> Result<(Vec<BotSpec>, Vec<PathBuf>), String> {
    let mut reader = EntryReader::new(base, "the working directory", event_files);
    let mut bots = Vec::new();
    for arg in args {
        let path = base.join(arg);
        if path.is_file() && (pattern::is_document(&path) || courses::is_course_file(&path)) {
            reader.skipped_files.push(path);
        } else {
            bots.extend(reader.resolve_bots(arg)?);
        }
    }
    let mut seen_paths = HashSet::new();
    bots.retain(|bot| match &bot.source {
        BotSource::Submission(path) => seen_paths.insert(normalize_path(path)),
        _ => true,
    });
    if bots.is_empty() {
        return Err(format!(
            "{args:?} are documents or courses; name a config, or bots"
        ));
    }
    if bots.len() > MAX_BOTS {
        return Err(format!(
            "{} bots are over the limit of {MAX_BOTS}; split the field",
            bots.len()
        ));
    }
    assign_unique_names(&mut bots);
    Ok((bots, reader.skipped_files))
}

/// A bot and the entry of the `bots` list that produced it.
struct ListedBot<'a> {
    bot: BotSpec,
    entry: &'a Spanned<BotEntry>,
    /// The normalized path of the bot's file or directory. `None` for any other source.
    normalized_path: Option<PathBuf>,
}

impl<'a> ListedBot<'a> {
    fn new(bot: BotSpec, entry: &'a Spanned<BotEntry>) -> Self {
        let normalized_path = match &bot.source {
            BotSource::Path(path) | BotSource::Submission(path) => Some(normalize_path(path)),
            _ => None,
        };
        Self {
            bot,
            entry,
            normalized_path,
        }
    }

    fn is_from_pattern(&self) -> bool {
        matches!(self.bot.source, BotSource::Submission(_))
    }

    fn is_from_table(&self) -> bool {
        matches!(self.entry.get_ref(), BotEntry::Table(_))
    }
}

/// Canonicalizes the parent directory of `path`, so that equivalent paths compare equal. The last
/// component is not resolved, so a symbolic link differs from its target.
fn normalize_path(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let directory = path
        .parent()
        .and_then(|directory| directory.canonicalize().ok());
    match (directory, path.file_name()) {
        (Some(directory), Some(name)) => directory.join(name),
        _ => path,
    }
}

/// Returns the elements of `matched_paths` that the exclusion pattern `text` matches. Fails if
/// there are none.
fn resolve_exclusion(
    text: &str,
    base: &Path,
    matched_paths: &HashSet<PathBuf>,
) -> Result<Vec<PathBuf>, String> {
    let paths = pattern::expand_pattern(text, base, false)?;
    let mut excluded_paths: Vec<PathBuf> = paths.iter().map(|path| normalize_path(path)).collect();
    excluded_paths.retain(|normalized_path| matched_paths.contains(normalized_path));
    if excluded_paths.is_empty() {
        return Err(format!(
            "{} is no entry of a pattern, so this leaves nothing out; write its path from the config's directory",
            quote_text(text)
        ));
    }
    Ok(excluded_paths)
}

/// Removes each pattern match that is in `claimed_paths` or that a more specific entry also lists:
/// an explicit path, or a pattern in a table. The more specific entry configures the bot; it does
/// not add a second copy.
fn remove_redundant_matches(
    mut listed_bots: Vec<ListedBot<'_>>,
    mut claimed_paths: HashSet<PathBuf>,
) -> Vec<ListedBot<'_>> {
    let explicit_bots = listed_bots
        .iter()
        .filter(|listed_bot| !listed_bot.is_from_pattern());
    let overriding_bots = explicit_bots.filter(|listed_bot| {
        listed_bot.is_from_table()
            || listed_bot.bot.name.is_none() && listed_bot.bot.parameters.is_empty()
    });
    claimed_paths
        .extend(overriding_bots.filter_map(|listed_bot| listed_bot.normalized_path.clone()));
    let (removed_paths, mut seen_variants) = (claimed_paths.clone(), HashSet::new());
    for is_table_pass in [true, false] {
        listed_bots.retain(|listed_bot| match &listed_bot.normalized_path {
            Some(normalized_path)
                if listed_bot.is_from_pattern()
                    && is_table_pass
                    && !listed_bot.bot.parameters.is_empty() =>
            {
                claimed_paths.insert(normalized_path.clone());
                !removed_paths.contains(normalized_path)
                    && seen_variants.insert(listed_bot.bot.format_spec())
            }
            Some(normalized_path)
                if listed_bot.is_from_pattern() && listed_bot.is_from_table() == is_table_pass =>
            {
                claimed_paths.insert(normalized_path.clone())
            }
            _ => true,
        });
    }
    listed_bots
}

/// Expands entries to bots, and collects the matched files that are not bots.
struct EntryReader<'a> {
    base: &'a Path,
    /// How error messages refer to `base`.
    base_description: &'static str,
    event_files: HashSet<PathBuf>,
    skipped_files: Vec<PathBuf>,
}

impl<'a> EntryReader<'a> {
    fn new(base: &'a Path, base_description: &'static str, event_files: &[PathBuf]) -> Self {
        let event_files = event_files
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new(RESULTS_DIRECTORY)]);
        Self {
            base,
            base_description,
            event_files: event_files
                .filter_map(|path| path.canonicalize().ok())
                .collect(),
            skipped_files: Vec::new(),
        }
    }

    fn read_entry(&mut self, entry: &BotEntry) -> Result<Vec<BotSpec>, String> {
        let BotTable {
            name,
            path,
            build,
            run,
            mode,
            warm,
            args,
            env,
        } = match entry {
            BotEntry::Text(text) => return self.resolve_bots(text),
            BotEntry::Table(table) => table.clone(),
        };
        let (mut bots, run) = match (path, run) {
            (Some(path), run) => (self.resolve_bots(&path)?, run),
            (None, Some(_)) if build.is_some() => {
                return Err("a `build` needs a directory to work in; add its `path`".into());
            }
            (None, Some(run)) => (vec![BotSpec::parse_unnamed(&run, self.base)?], None),
            (None, None) => {
                return Err("this bot has no `path` and no `run`; add one of them".into());
            }
        };
        if (run.is_some() || build.is_some()) && bots.iter().any(|bot| !bot.source.has_own_files())
        {
            return Err(
                "`run` and `build` work in a bot's own directory; make `path` a directory or a file"
                    .into(),
            );
        }
        if name
            .as_ref()
            .is_some_and(|name| name.trim().is_empty() || bots.len() > 1)
        {
            return Err(
                "a `name` must be some text, and for one bot; change it, or leave it out".into(),
            );
        }
        let parameters = Parameters {
            arguments: args.into_iter().map(|value| value.0).collect(),
            variables: env
                .into_iter()
                .map(|(name, value)| (name.0, value.0))
                .collect(),
        };
        for bot in &mut bots {
            bot.add_parameters(parameters.clone(), self.base)?;
        }
        let apply_settings = |bot: BotSpec| BotSpec {
            name: name.clone().or(bot.name),
            build: build.clone(),
            run: run.clone(),
            mode,
            warm,
            ..bot
        };
        Ok(bots.into_iter().map(apply_settings).collect())
    }

    fn resolve_bots(&mut self, text: &str) -> Result<Vec<BotSpec>, String> {
        let literal_result = BotSpec::parse_all(text, self.base);
        if !pattern::is_pattern(text) || self.base.join(expand_home(text)).exists() {
            return literal_result;
        }
        let mut matched_paths = pattern::expand_pattern(text, self.base, false)?;
        matched_paths.retain(|path| !is_system_artifact(path.file_name().unwrap_or_default()));
        matched_paths.retain(|path| {
            path.is_symlink()
                || path
                    .canonicalize()
                    .is_ok_and(|canonical_path| !self.event_files.contains(&canonical_path))
        });
        self.skipped_files
            .extend(matched_paths.extract_if(.., |path| {
                pattern::is_document(path) || courses::is_course_file(path)
            }));
        let is_non_file_spec = |bot: &BotSpec| {
            bot.source.is_runnable_command()
                || !bot.parameters.is_empty()
                || matches!(bot.source, BotSource::Revision(_))
        };
        let is_tag_pattern = text
            .split_once('@')
            .is_some_and(|(path, _)| !pattern::is_pattern(path));
        match literal_result {
            _ if !matched_paths.is_empty() => Ok(matched_paths
                .into_iter()
                .map(BotSource::Submission)
                .map(BotSpec::new)
                .collect()),
            // A command's arguments may contain a literal `*` or `[`.
            Ok(bots) if bots.iter().all(is_non_file_spec) => Ok(bots),
            Err(error) if is_tag_pattern => Err(error),
            _ => Err(format!(
                "{} matches no bot; paths start at {}",
                quote_text(text),
                self.base_description
            )),
        }
    }
}
