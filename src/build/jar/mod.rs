//! Detects and validates a CodinGame referee jar by inspecting its classes.

mod metadata;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zip::ZipArchive;
use zip::result::ZipError;

use self::metadata::GameMetadata;
use super::{Bot, Builder, PrepareError, UnplayableReason};
use crate::bot::{BotSource, BotSpec};
use crate::model::Digest;

/// The SDK entry point that starts no bots and uses the referee protocol on stdin and stdout.
pub(super) const MAIN_CLASS: &str = "com.codingame.gameengine.core.RefereeMain";
/// The class names by which the SDK finds a game's referee and player.
const REFEREE_CLASS: &str = "com.codingame.game.Referee";
const PLAYER_CLASS: &str = "com.codingame.game.Player";
/// System properties that disable Commons Logging, which the SDK uses. Each value is a class name,
/// and together they select a no-op logger.
pub(super) const SILENT_LOGGING: [(&str, &str); 2] = [
    (
        "org.apache.commons.logging.LogFactory",
        "org.apache.commons.logging.impl.LogFactoryImpl",
    ),
    (
        "org.apache.commons.logging.Log",
        "org.apache.commons.logging.impl.NoOpLog",
    ),
];
/// The superclass of a solo game's player, as a class file encodes its name.
const SOLO_PLAYER_CLASS: &[u8] = b"com/codingame/gameengine/core/AbstractSoloPlayer";
const SDK_DIRECTORY: &str = "com/codingame/gameengine/";
/// The SDK method from which a game reads its league.
const LEAGUE_METHOD: &[u8] = b"getLeagueLevel";
const MAX_CLASS_BYTES: u64 = 16 << 20;
/// Subtracting this offset from a class file's major version yields the Java release that it
/// requires.
const CLASS_VERSION_OFFSET: u16 = 44;

/// A validated CodinGame multiplayer referee jar.
pub struct CodinGameJar {
    pub(super) path: PathBuf,
    /// The oldest Java release that can run the jar.
    pub(super) min_java_release: u16,
    /// Whether the jar contains the classes in [`SILENT_LOGGING`]. A minimized jar omits them.
    pub(super) can_disable_logging: bool,
    pub metadata: GameMetadata,
}

impl CodinGameJar {
    /// Returns whether `spec` names a jar that contains the SDK's entry point.
    /// [`Builder::detect_codingame_jar`] does the full validation.
    pub fn is_named_by(spec: &BotSpec) -> bool {
        let archive = get_file_path(spec).and_then(|path| open_archive(path).ok());
        archive
            .is_some_and(|mut archive| matches!(read_class(&mut archive, MAIN_CLASS), Ok(Some(_))))
    }

    /// Returns whether a class outside the SDK refers to [`LEAGUE_METHOD`]. This can decompress
    /// every class in the jar.
    pub fn calls_league_api(&self) -> io::Result<bool> {
        let mut archive = open_archive(&self.path)?;
        let class_names: Vec<String> = (archive.file_names().flatten())
            .filter(|name| !name.starts_with(SDK_DIRECTORY))
            .filter_map(|name| Some(name.strip_suffix(".class")?.to_owned()))
            .collect();
        for name in class_names {
            let class = read_class(&mut archive, &name)?.unwrap_or_default();
            if memchr::memmem::find(&class, LEAGUE_METHOD).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Bot {
    /// Returns a copy of this CodinGame referee with `league` added to its command and its
    /// fingerprint.
    pub fn with_league(&self, league: u8) -> Self {
        let option = format!("-Dleague.level={league}");
        let fingerprint = Digest::default()
            .with_part(&self.fingerprint)
            .with_part(&option);
        let mut program = (*self.program).clone();
        program.command.insert(1, option.into());
        Self {
            fingerprint: fingerprint.to_hex(),
            program: Arc::new(program),
            ..self.clone()
        }
    }
}

/// The reason that a jar cannot be used as a CodinGame referee.
#[derive(Clone, Debug, thiserror::Error)]
pub enum JarError {
    #[error("{} is damaged, or is no jar ({cause}); build or download it again", path.display())]
    Corrupt { path: PathBuf, cause: String },
    #[error(
        "{} does not hold CodinGame's SDK ({MAIN_CLASS}). Pack a CodinGame referee together with \
         its dependencies; name any other as a command, such as \"java -jar referee.jar\"",
        .0.display()
    )]
    MissingSdk(PathBuf),
    #[error(
        "{} is a solo game, which is played on test cases; only CodinGame's multiplayer games can \
         be played",
        .0.display()
    )]
    SoloGame(PathBuf),
    #[error(
        "{} needs Java {required_release} or later, but {} is Java {installed_release}; put a newer java first on PATH",
        path.display(),
        java.display()
    )]
    JavaTooOld {
        path: PathBuf,
        required_release: u16,
        java: PathBuf,
        installed_release: u16,
    },
}

impl From<JarError> for PrepareError {
    fn from(error: JarError) -> Self {
        UnplayableReason::Jar(error).into()
    }
}

impl Builder {
    /// Validates the CodinGame jar that `spec` names. Returns `None` for any other kind of referee.
    pub fn detect_codingame_jar(
        &self,
        spec: &BotSpec,
    ) -> Result<Option<CodinGameJar>, PrepareError> {
        let Some(path) = get_file_path(spec) else {
            return Ok(None);
        };
        let file = File::open(path)
            .map_err(|error| PrepareError::from_file_error(UnplayableReason::CannotRead, error))?;
        // If the user's language table has a row for `.jar` files, that row can run a jar that is
        // not from CodinGame.
        let must_be_codingame = crate::files::get_lowercase_extension(path) == "jar"
            && self.languages.find_by_source_file(path).is_none();
        let mut archive = match ZipArchive::new(BufReader::new(file)) {
            Ok(archive) => archive,
            Err(error) if must_be_codingame => {
                return Err(create_corrupt_error(path, &error).into());
            }
            Err(_) => return Ok(None),
        };
        let mut load_class = |name| {
            read_class(&mut archive, name).map_err(|error| create_corrupt_error(path, &error))
        };
        let main_class = match load_class(MAIN_CLASS)? {
            Some(main_class) => main_class,
            None if must_be_codingame => return Err(JarError::MissingSdk(path.clone()).into()),
            None => return Ok(None),
        };
        let player_class = load_class(PLAYER_CLASS)?.unwrap_or_default();
        if memchr::memmem::find(&player_class, SOLO_PLAYER_CLASS).is_some() {
            return Err(JarError::SoloGame(path.clone()).into());
        }
        let referee_class = load_class(REFEREE_CLASS)?.unwrap_or_default();
        let mut can_disable_logging = true;
        for (_, class) in SILENT_LOGGING {
            can_disable_logging &= load_class(class)?.is_some();
        }
        Ok(Some(CodinGameJar {
            can_disable_logging,
            metadata: GameMetadata::from_jar(&mut archive, path),
            path: path.clone(),
            min_java_release: parse_java_release(&main_class)
                .max(parse_java_release(&referee_class)),
        }))
    }
}

fn get_file_path(spec: &BotSpec) -> Option<&PathBuf> {
    match &spec.source {
        BotSource::Path(path) if path.is_file() && spec.run.is_none() => Some(path),
        _ => None,
    }
}

fn open_archive(path: &Path) -> Result<ZipArchive<BufReader<File>>, ZipError> {
    ZipArchive::new(BufReader::new(File::open(path)?))
}

fn create_corrupt_error(path: &Path, error: &ZipError) -> JarError {
    JarError::Corrupt {
        path: path.to_owned(),
        cause: error.to_string(),
    }
}

fn read_class(
    archive: &mut ZipArchive<impl Read + io::Seek>,
    name: &str,
) -> Result<Option<Vec<u8>>, ZipError> {
    let entry = match archive.by_name(&format!("{}.class", name.replace('.', "/"))) {
        Err(ZipError::FileNotFound) => return Ok(None),
        entry => entry?,
    };
    let mut class = Vec::new();
    entry.take(MAX_CLASS_BYTES).read_to_end(&mut class)?;
    Ok(Some(class))
}

/// Returns the Java release that the class file `class` requires, or 0 if its header is invalid.
fn parse_java_release(class: &[u8]) -> u16 {
    match *class {
        [0xca, 0xfe, 0xba, 0xbe, _, _, high, low, ..] => {
            u16::from_be_bytes([high, low]).saturating_sub(CLASS_VERSION_OFFSET)
        }
        _ => 0,
    }
}
