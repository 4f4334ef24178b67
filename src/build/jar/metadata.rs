//! Reads what a CodinGame game declares in its `config` directory: its leagues and its player count.

use std::fs;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use crate::model::Seat;

const CONFIG_DIRECTORY: &str = "config";
const CONFIG_FILE: &str = "config.ini";
const MAX_CONFIG_BYTES: u64 = 1 << 16;
/// Where Maven and Gradle write a jar, relative to the project's root.
const OUTPUT_DIRECTORIES: [&str; 2] = ["target", "build/libs"];

/// The last league and the minimum player count that a CodinGame game declares.
#[derive(Default)]
pub struct GameMetadata {
    /// The highest N among the `config/levelN` directories.
    pub last_league: Option<u8>,
    /// `min_players` in `config.ini`.
    pub min_player_count: Option<Seat>,
}

impl GameMetadata {
    /// Reads the metadata in `archive`. A missing value falls back to the `config` directory of the
    /// project that contains `jar_path`.
    pub(super) fn from_jar(archive: &mut ZipArchive<impl Read + Seek>, jar_path: &Path) -> Self {
        let entry_names = archive.file_names().flatten().filter_map(|name| {
            let name = Path::new(&*name).strip_prefix(CONFIG_DIRECTORY).ok()?;
            Some(name.iter().next()?.to_str()?.to_owned())
        });
        let entry_names = entry_names.collect();
        let jar_metadata = Self::parse_config(entry_names, |name| {
            read_text(
                archive
                    .by_name(&format!("{CONFIG_DIRECTORY}/{name}"))
                    .ok()?,
            )
        });
        let project_metadata = find_config_directory(jar_path).map(|directory| {
            let entries = fs::read_dir(&directory).into_iter().flatten().flatten();
            let entry_names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            Self::parse_config(entry_names.collect(), |name| {
                let path = Some(directory.join(name)).filter(|path| path.is_file())?;
                read_text(fs::File::open(path).ok()?)
            })
        });
        let project_metadata = project_metadata.unwrap_or_default();
        Self {
            last_league: jar_metadata.last_league.or(project_metadata.last_league),
            min_player_count: jar_metadata
                .min_player_count
                .or(project_metadata.min_player_count),
        }
    }

    /// Parses a `config` directory that contains `entry_names`. `read_file` takes a path relative
    /// to that directory. The last league's `config.ini` overrides the top-level one.
    fn parse_config(
        entry_names: Vec<String>,
        mut read_file: impl FnMut(&str) -> Option<String>,
    ) -> Self {
        let leagues = entry_names
            .iter()
            .filter_map(|name| name.strip_prefix("level")?.parse().ok());
        let last_league = leagues.filter(|league| (1..=19).contains(league)).max();
        let league_file = last_league.map(|league| format!("level{league}/{CONFIG_FILE}"));
        let mut file_names = league_file.as_deref().into_iter().chain([CONFIG_FILE]);
        let min_player_count = file_names.find_map(|name| {
            let text = read_file(name)?;
            let mut settings = text.lines().filter_map(|line| line.split_once('='));
            let (_, value) = settings.find(|(key, _)| key.trim() == "min_players")?;
            value.trim().parse().ok()
        });
        Self {
            last_league,
            min_player_count,
        }
    }
}

fn find_config_directory(jar_path: &Path) -> Option<PathBuf> {
    let jar_path = jar_path.canonicalize().ok()?;
    let directory = jar_path.parent()?;
    let output_directory = OUTPUT_DIRECTORIES
        .into_iter()
        .find(|name| directory.ends_with(name));
    let depth = output_directory.map_or(0, |name| Path::new(name).iter().count());
    Some(directory.ancestors().nth(depth)?.join(CONFIG_DIRECTORY))
}

fn read_text(file: impl Read) -> Option<String> {
    let mut bytes = Vec::new();
    file.take(MAX_CONFIG_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
