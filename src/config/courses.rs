//! Finds and reads the course files that the user specifies, and distinguishes them from bots.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use glob::Pattern;
use itertools::Itertools;
use walkdir::WalkDir;

use super::{EventFlags, pattern, tester};
use crate::engine::{CourseFile, GameChoice};
use crate::files::text_file::TextFile;
use crate::files::{expand_home, is_system_artifact};
use crate::game::{GAMES, Game};
use crate::model::quote_text;

const MAX_COURSE_FILES: usize = 10_000;

/// A path or glob pattern from a flag or a config, and the directory that it is relative to.
pub struct CoursePattern {
    pub text: PathBuf,
    pub base: PathBuf,
}

impl CoursePattern {
    pub fn new(text: impl Into<PathBuf>, base: &Path) -> Self {
        Self {
            text: text.into(),
            base: base.to_owned(),
        }
    }
}

/// Expands `pattern_text`, a file, directory or glob pattern relative to `base`, to a list of
/// files. A directory is searched recursively only if no file is found at the top level.
pub fn find_course_files(pattern_text: &Path, base: &Path) -> Result<Vec<PathBuf>, String> {
    let path = base.join(expand_home(pattern_text));
    if path.exists() && !path.is_dir() {
        return Ok(vec![path]);
    }
    let matches = if path.is_dir() {
        vec![path]
    } else {
        pattern::expand_pattern(&pattern_text.to_string_lossy(), base, true)?
    };
    let (directories, mut files): (Vec<_>, Vec<_>) =
        matches.into_iter().partition(|path| path.is_dir());
    files.retain(|path| is_course_candidate(path));
    if files.is_empty() {
        files = directories
            .iter()
            .flat_map(|directory| list_files(directory))
            .collect();
    }
    if files.is_empty() {
        let nested_files = directories
            .iter()
            .map(|directory| list_files_recursively(directory));
        files = nested_files.flatten_ok().try_collect()?;
    }
    if files.is_empty() {
        return Err(format_no_match_error(pattern_text, base));
    }
    Ok(files)
}

pub fn format_no_match_error(pattern_text: &Path, base: &Path) -> String {
    let base_directory = if base.as_os_str().is_empty() {
        Path::new(".")
    } else {
        base
    };
    format!(
        "{} matches no course file; check the path, which starts at {}. Only `**` matches nested directories, as in tests/**/*.in",
        quote_text(&pattern_text.to_string_lossy()),
        quote_text(&base_directory.to_string_lossy())
    )
}

/// Lists the non-hidden files in `directory` recursively, sorted by name. Follows symbolic links.
pub fn list_files_recursively(directory: &Path) -> Result<Vec<PathBuf>, String> {
    let is_visible = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || (!is_hidden && is_course_candidate(entry.path()))
    };
    let walk = WalkDir::new(directory)
        .follow_links(true)
        .sort_by_file_name();
    let entries = walk.into_iter().filter_entry(is_visible);
    let files = entries.filter_ok(|entry| !entry.file_type().is_dir());
    let paths = files.map_ok(walkdir::DirEntry::into_path).try_collect();
    paths.map_err(|error| {
        format!(
            "cannot list the cases in {}: {error}; repair or remove that entry",
            directory.display()
        )
    })
}

fn list_files(directory: &Path) -> Vec<PathBuf> {
    let wildcard = Pattern::new("*").expect("this is a pattern");
    let paths = pattern::list_matching_entries(directory, &wildcard).into_iter();
    paths
        .filter(|path| !path.is_dir() && is_course_candidate(path))
        .sorted()
        .collect()
}

pub fn is_course_candidate(path: &Path) -> bool {
    !is_system_artifact(path.file_name().unwrap_or_default())
        && !pattern::is_readme_or_license(path)
}

pub fn expand_course_flags(patterns: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let matches = patterns
        .iter()
        .map(|path| find_course_files(path, Path::new("")));
    matches
        .flatten_ok()
        .try_collect()
        .map_err(|error| anyhow!("--course: {error}"))
}

impl EventFlags {
    /// Moves the course paths among the positional `args` to `self.course`, if there are more than
    /// `required_count` arguments. Returns the remaining arguments.
    ///
    /// A shell expands `--course roads/*` to one flag value followed by positional arguments.
    pub fn extract_course_args<Argument: AsRef<Path>>(
        &mut self,
        mut args: Vec<Argument>,
        required_count: usize,
    ) -> Vec<Argument> {
        if !self.course.is_empty() && args.len() > required_count {
            let course_args = args
                .extract_if(.., |arg| is_course_argument(arg.as_ref(), &self.course))
                .collect_vec();
            self.course
                .extend(course_args.iter().map(|arg| arg.as_ref().to_owned()));
        }
        args
    }
}

/// Returns whether the positional argument `path` is a course, given the `--course` values in
/// `courses`. A malformed course also counts, so that it is rejected as a course instead of being
/// run as a bot.
fn is_course_argument(path: &Path, courses: &[PathBuf]) -> bool {
    if path.is_dir() {
        let files = list_files(path);
        let contains_courses = files.iter().any(|file| is_course_file(file))
            && files.iter().all(|file| is_course_argument(file, courses));
        let are_all_cases = |files: Vec<PathBuf>| {
            !files.is_empty() && files.iter().all(|file| tester::is_case_or_answer(file))
        };
        return contains_courses || list_files_recursively(path).is_ok_and(are_all_cases);
    }
    if !path.is_file() || is_config_or_program(path) {
        return false;
    }
    let has_same_extension =
        |course: &PathBuf| course.is_file() && course.extension() == path.extension();
    let is_executable = path
        .metadata()
        .is_ok_and(|file| file.permissions().mode() & 0o111 != 0);
    let may_be_program = is_executable && path.extension().is_none();
    pattern::is_document(path)
        || (tester::is_case_or_answer(path) && !is_executable)
        || (!may_be_program && courses.iter().any(has_same_extension))
        || is_course_file(path)
}

fn is_config_or_program(path: &Path) -> bool {
    let mut magic_bytes = Vec::new();
    // A read error is ignored here; it is reported when the file is loaded as a bot or a course.
    let _ = File::open(path).and_then(|file| file.take(4).read_to_end(&mut magic_bytes));
    magic_bytes.starts_with(b"#!")
        || magic_bytes == b"\x7fELF"
        || path
            .extension()
            .is_some_and(|extension| extension == "toml")
}

/// Returns whether `path` parses as a course of any built-in game.
pub fn is_course_file(path: &Path) -> bool {
    path.is_file()
        && !is_config_or_program(path)
        && TextFile::read(path).is_ok_and(|file| detect_game(&file).is_some())
}

fn detect_game(file: &TextFile) -> Option<&'static dyn Game> {
    GAMES
        .into_iter()
        .find(|game| game.parse_course_file(&file.text).is_ok())
}

pub fn validate_file_count(file_count: usize) -> Result<()> {
    ensure!(
        file_count <= MAX_COURSE_FILES,
        "{file_count} course files are over the limit of {MAX_COURSE_FILES}"
    );
    Ok(())
}

/// Parses `paths` as courses of `game`. Returns an empty list for a tester, which reads its own
/// cases.
pub fn read_course_files(paths: &[PathBuf], game: &GameChoice) -> Result<Vec<CourseFile>> {
    if let GameChoice::Tester(_) = game {
        return Ok(Vec::new());
    }
    validate_file_count(paths.len())?;
    let read_file = |path: &PathBuf| match game.as_built_in() {
        Some(game) => read_course_file(path, game),
        None => {
            bail!(
                "{}: a referee makes its own courses from the seed; leave course files out",
                path.display()
            )
        }
    };
    paths.iter().map(read_file).collect()
}

fn read_course_file(path: &Path, game: &dyn Game) -> Result<CourseFile> {
    let file = TextFile::read(path)?;
    let source = game.parse_course_file(&file.text).map_err(|error| {
        let suggestion = detect_game(&file).map_or(error.suggestion, |detected_game| {
            format!(
                "this is a course of {0}: pass --game {0}",
                detected_game.get_info().name
            )
        });
        file.create_error(error.span, &error.message, Some(&suggestion))
    })?;
    Ok(CourseFile {
        path: path.to_owned(),
        source: source.into(),
    })
}
