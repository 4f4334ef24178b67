//! Selects the results file when `--out` is not given.
//!
//! A ladder must find its existing results from any working directory, since they store its seed,
//! and must never use the results of another config.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::{RESULTS_DIRECTORY, from_event, pattern};
use crate::bot::{BotSource, BotSpec};
use crate::engine::GameChoice;
use crate::event::{Event, EventKind, RulesEntry, Shard};
use crate::model::Digest;
use crate::process::private_file;
use crate::store::{AccessMode, Store};

/// Returns a new path in the results directory, composed of `kind`, a timestamp and a random
/// suffix.
pub fn generate_unique_path(kind: EventKind) -> PathBuf {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let now = now.replace(['-', ':', 'Z'], "").replace('T', "-");
    Path::new(RESULTS_DIRECTORY).join(format!("{kind}-{now}-{:04x}.db", rand::random::<u16>()))
}

/// Returns the results file of the config at `config_path`. Searches `./results`, the directory
/// recorded by the previous command, and `results` in each ancestor directory of the config. If
/// none has a matching file, returns an unused path in `./results`.
pub fn find_path_for_config(
    config_path: &Path,
    bots: &[BotSpec],
    shard: Option<Shard>,
) -> Result<PathBuf> {
    let canonical_path = config_path
        .canonicalize()
        .with_context(|| format!("cannot read {}", config_path.display()))?;
    let search = ResultsFileSearch {
        config_path: &canonical_path,
        names: ResultsFileNames {
            stem: config_path.file_stem().unwrap_or_default().into(),
            shard,
        },
        bots,
    };
    let local_directory = PathBuf::from(RESULTS_DIRECTORY);
    let recorded_directory = search
        .get_location_record_path()
        .and_then(|record_path| fs::read(record_path).ok())
        .map(|bytes| PathBuf::from(OsString::from_vec(bytes)));
    let ancestor_directories = canonical_path
        .ancestors()
        .skip(1)
        .map(|directory| directory.join(RESULTS_DIRECTORY));
    let directories = [local_directory.clone()]
        .into_iter()
        .chain(recorded_directory)
        .chain(ancestor_directories)
        .collect_vec();

    let existing_path = directories
        .iter()
        .find_map(|directory| search.find_matching_file(directory, *directory == local_directory));
    let path = match existing_path {
        Some(path) => path,
        None => search.names.find_unused_path(&local_directory)?,
    };
    search.record_results_directory(&path);
    Ok(path)
}

/// Returns the file in `./results` whose latest event is a ladder without a config, with the same
/// `game` and at least one common bot or pattern. If there is none, returns an unused path.
pub fn find_path_for_args(
    bot_args: &[String],
    bots: &[BotSpec],
    game: &GameChoice,
    shard: Option<Shard>,
) -> Result<PathBuf> {
    let names = ResultsFileNames {
        stem: "ladder".into(),
        shard,
    };
    let local_directory = Path::new(RESULTS_DIRECTORY);
    let existing_path = names.iter_existing_paths(local_directory).find(|path| {
        // A corrupt file is selected, so that the engine reports its error instead of silently
        // starting a new file.
        let events = Store::open(path, AccessMode::Read).and_then(|store| store.read_events());
        let events = events.unwrap_or_default();
        events.last().is_none_or(|event| {
            has_same_game(event, game) && has_common_bots(event, bot_args, bots)
        })
    });
    existing_path.map_or_else(|| names.find_unused_path(local_directory), Ok)
}

fn has_same_game(event: &Event, game: &GameChoice) -> bool {
    match (&event.rules, game) {
        (RulesEntry::BuiltIn(_), GameChoice::BuiltIn(game)) => {
            event.game.name == game.get_info().name
        }
        (RulesEntry::Referee(_), GameChoice::Refereed(spec)) => event.game.name == spec.get_name(),
        (RulesEntry::Referee(_), GameChoice::Tester(tester)) => event.game.name == tester.name,
        _ => false,
    }
}

/// Returns whether `event` has a pattern of `bot_args` or one of `bots`. House bots occur in many
/// ladders, so they are compared only if `event` has no other bots.
fn has_common_bots(event: &Event, bot_args: &[String], bots: &[BotSpec]) -> bool {
    let Some(ladder_arguments) = &event.ladder_arguments else {
        return false;
    };
    let is_house = |source: &str| source.starts_with("house:");
    let has_only_house_bots = event
        .participants
        .iter()
        .all(|participant| is_house(&participant.source));
    let sources = event
        .participants
        .iter()
        .map(|participant| &participant.source);
    let mut identifying_sources = sources.filter(|source| has_only_house_bots || !is_house(source));
    let mut patterns = bot_args.iter().filter(|arg| pattern::is_pattern(arg));
    patterns.any(|arg| ladder_arguments.args.contains(arg))
        || identifying_sources.any(|source| {
            bots.iter()
                .any(|bot| from_event::is_same_source(source, bot))
        })
}

/// The sequence of results file names for one `stem`: `maze.db`, `maze-2.db`, `maze-3.db` and so
/// on.
struct ResultsFileNames {
    stem: OsString,
    shard: Option<Shard>,
}

impl ResultsFileNames {
    fn iter_candidate_paths(&self, directory: &Path) -> impl Iterator<Item = PathBuf> {
        (1..).map(move |number| {
            let mut name = self.stem.clone();
            name.extend((number > 1).then(|| OsString::from(format!("-{number}"))));
            name.extend(self.shard.map(|shard| {
                OsString::from(format!("-{}-of-{}", shard.number, shard.shard_count))
            }));
            name.push(".db");
            directory.join(name)
        })
    }

    fn iter_existing_paths(&self, directory: &Path) -> impl Iterator<Item = PathBuf> {
        // Deleted files leave gaps in the numbering, so the search continues past `entry_count`.
        let entry_count = fs::read_dir(directory).map_or(0, Iterator::count);
        self.iter_candidate_paths(directory)
            .take(entry_count + 16)
            .filter(|path| path.exists())
    }

    fn find_unused_path(&self, directory: &Path) -> Result<PathBuf> {
        self.iter_candidate_paths(directory)
            .find(|path| !path.exists())
            .context("no name is free")
    }
}

/// The criteria that identify the results file of one config.
struct ResultsFileSearch<'a> {
    /// The canonical path of the config.
    config_path: &'a Path,
    names: ResultsFileNames,
    bots: &'a [BotSpec],
}

impl ResultsFileSearch<'_> {
    fn find_matching_file(&self, directory: &Path, is_local: bool) -> Option<PathBuf> {
        self.names.iter_existing_paths(directory).find(|path| {
            let Ok(store) = Store::open(path, AccessMode::Read) else {
                // Selects a corrupt local file, so that the engine reports its error instead of
                // silently starting a new file.
                return is_local;
            };
            store.read_events().map_or(is_local, |events| {
                self.is_matching_store(&store, &events, is_local)
            })
        })
    }

    fn is_matching_store(&self, store: &Store, events: &[Event], is_local: bool) -> bool {
        let configs = events
            .iter()
            .filter_map(|event| store.resolve_relative_path(event.config.as_ref()?))
            .collect_vec();
        if !configs.is_empty() {
            return configs.iter().any(|config| config == self.config_path);
        }
        // No stored config path exists any more, so the bots are compared instead.
        let Some(event) = events.last() else {
            return is_local;
        };
        if event.ladder_arguments.is_some() {
            return false;
        }
        let stored_bots = event
            .participants
            .iter()
            .filter(|participant| !participant.source.starts_with("house:"))
            .collect_vec();
        let stored_paths = stored_bots
            .iter()
            .filter_map(|participant| {
                store.resolve_relative_path(&Path::new("..").join(&participant.source))
            })
            .collect_vec();
        if !stored_paths.is_empty() {
            let mut current_paths = self.bots.iter().flat_map(|bot| bot.source.list_paths());
            return current_paths.any(|path| {
                path.canonicalize()
                    .is_ok_and(|path| stored_paths.contains(&path))
            });
        }
        let has_stored_name = |bot: &BotSpec| {
            !matches!(bot.source, BotSource::House(_))
                && stored_bots
                    .iter()
                    .any(|participant| participant.name == bot.get_name())
        };
        let common_name_count = self.bots.iter().filter(|bot| has_stored_name(bot)).count();
        // A file outside `./results` matches only if most bot names match, as after the ladder's
        // directory is renamed.
        (is_local && (stored_bots.is_empty() || common_name_count > 0))
            || 2 * common_name_count > stored_bots.len()
    }

    /// Returns the path of the state file that records this config's results directory.
    fn get_location_record_path(&self) -> Option<PathBuf> {
        let name = Digest::default()
            .with_part(self.config_path.as_os_str().as_encoded_bytes())
            .to_hex();
        Some(dirs::state_dir()?.join("bot-arena/results").join(name))
    }

    /// Records the directory of `results_path`, unless the search of the config's ancestors would
    /// find it. Does nothing if the user has no state directory.
    fn record_results_directory(&self, results_path: &Path) {
        let (Some(record_path), Ok(results_path)) = (
            self.get_location_record_path(),
            std::path::absolute(results_path),
        ) else {
            return;
        };
        let (Some(record_directory), Some(directory)) =
            (record_path.parent(), results_path.parent())
        else {
            return;
        };
        if !directory
            .parent()
            .is_some_and(|parent| self.config_path.starts_with(parent))
        {
            let _ = fs::create_dir_all(record_directory).and_then(|()| {
                private_file::write_file(&record_path, directory.as_os_str().as_encoded_bytes())
            });
        }
    }
}
