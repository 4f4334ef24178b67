//! Finds the entry point that a `package.json` declares.

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;
use serde_json::{Map, Value};

use crate::files::{self, BotFiles};

const OUTPUT_DIRECTORIES: [&str; 4] = ["dist", "build", "out", "lib"];
const EXTENSIONS: [&str; 4] = ["js", "mjs", "cjs", "ts"];

fn read_package_json(files: &BotFiles) -> Option<serde_json::Result<Map<String, Value>>> {
    let text = files.read_text(Path::new("package.json")).ok()?;
    Some(serde_json::from_str(&text))
}

/// Returns the parse error, including its position, if `package.json` exists and is not a JSON
/// object.
pub fn find_parse_error(files: &BotFiles) -> Option<String> {
    Some(read_package_json(files)?.err()?.to_string())
}

/// Returns whether `path` has an extension that the entry point in a `package.json` can have.
pub fn has_script_extension(path: &Path) -> bool {
    EXTENSIONS.contains(&&*files::get_lowercase_extension(path))
}

/// Returns the first existing source that is named by `scripts.start`, `main` or a single `bin`
/// entry, in that order.
pub fn find_entry_point(files: &BotFiles) -> Option<PathBuf> {
    let package = Value::Object(read_package_json(files)?.ok()?);
    let start_script = package["scripts"]["start"].as_str().unwrap_or_default();
    // In `tsc && node dist/bot.js`, the last command is the bot.
    let last_command = start_script.rsplit(['&', ';']).next().unwrap_or_default();
    let tokens = shlex::split(last_command).unwrap_or_default();
    let bin = match &package["bin"] {
        Value::Object(binaries) => binaries.values().exactly_one().ok(),
        binary => Some(binary),
    };
    let declared_names = [Some(&package["main"]), bin];
    let declared_names = declared_names
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let mut candidate_names = iterate_script_arguments(&tokens).chain(declared_names);
    candidate_names.find_map(|name| resolve_source_path(name, files))
}

/// Returns the `tokens` after the program name, except modules preloaded by options such as
/// `--require`.
fn iterate_script_arguments(tokens: &[String]) -> impl Iterator<Item = &str> {
    let preload_options = ["-r", "--require", "--import", "--loader"];
    let pairs = tokens.iter().tuple_windows();
    pairs
        .filter(move |(previous, _)| !preload_options.contains(&previous.as_str()))
        .map(|(_, token)| token.as_str())
}

/// Resolves `name` to a file in `files`. Prefers a TypeScript source to its JavaScript in an output
/// directory, which may be stale.
fn resolve_source_path(name: &str, files: &BotFiles) -> Option<PathBuf> {
    let components = Path::new(name).components();
    let path: PathBuf = components
        .filter(|component| *component != Component::CurDir)
        .collect();
    path.file_name()?;
    let mut candidate_paths = Vec::new();
    for output_directory in OUTPUT_DIRECTORIES {
        if let Ok(relative_path) = path.strip_prefix(output_directory) {
            let typescript_path = relative_path.with_extension("ts");
            candidate_paths.extend([Path::new("src").join(&typescript_path), typescript_path]);
        }
    }
    if has_script_extension(&path) {
        candidate_paths.extend([path.clone(), path.with_extension("ts")]);
    } else if path.extension().is_none() {
        candidate_paths.extend(EXTENSIONS.map(|extension| path.with_extension(extension)));
        candidate_paths.extend([path.join("index.js"), path]);
    }
    candidate_paths
        .into_iter()
        .find(|candidate_path| files.has_regular_file(candidate_path))
}
