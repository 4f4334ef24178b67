//! Caches compile errors, so that later events do not rebuild a source that is known to fail.
//!
//! Caching an error wrongly excludes a valid bot, whereas discarding one wrongly costs only a
//! rebuild. A failure is therefore cached only if it matches a compiler's diagnostic format and
//! shows no environmental cause.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::RegexSet;
use serde::{Deserialize, Serialize};

use crate::build::error::{BuildFailure, BuildTermination};
use crate::build::recipe::Recipe;
use crate::build::{Builder, OUTPUT_DIRECTORY, UnplayableReason};
use crate::diagnostics::{ErrorPattern, HintContext};
use crate::model::Digest;

/// The file in `$OUT` to which a build script redirects the errors of its fallback attempts, which
/// it never prints.
const SUPPRESSED_ERRORS_FILE: &str = "unshown";
/// The file in `$OUT` with the errors of a script's first attempt, which it prints only if every
/// attempt fails.
const FIRST_ATTEMPT_ERRORS_FILE: &str = "errors";
const MAX_ERROR_FILE_BYTES: u64 = 16 << 20;

/// The system's header and library directories, and the package databases of apt, rpm, pacman and
/// apk.
const SYSTEM_PACKAGE_PATHS: [&str; 8] = [
    "/usr/include",
    "/usr/lib",
    "/usr/local/include",
    "/usr/local/lib",
    "/var/lib/dpkg/status",
    "/var/lib/rpm/rpmdb.sqlite",
    "/var/lib/pacman/local",
    "/lib/apk/db/installed",
];

pub static SOURCE_ERROR_PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new([
        // gcc, clang, javac and kotlinc.
        r"\.[A-Za-z+]+:[0-9]+(:[0-9]+)?: error: ",
        // rustc.
        r"(?m)^error(\[E[0-9]+\])?: .*\n *--> ",
        // C# and tsc.
        r"\([0-9]+,[0-9]+\): error (CS|TS)[0-9]+",
        // esbuild.
        r"✘ \[ERROR\]",
        r"\.go:[0-9]+:[0-9]+: ",
        // Interpreters.
        r"(Syntax|Indentation|Tab)Error|syntax error",
    ])
    .expect("the patterns are valid")
});

const ENVIRONMENT_ERROR_PATTERNS: [ErrorPattern; 11] = [
    ErrorPattern::ResourceExhaustion,
    ErrorPattern::DiskFull,
    ErrorPattern::CompilerAborted,
    ErrorPattern::MissingFile,
    ErrorPattern::MissingPackage,
    ErrorPattern::MissingCrate,
    ErrorPattern::FileDenied,
    ErrorPattern::OperationDenied,
    ErrorPattern::UnknownSyscall,
    ErrorPattern::NeedsNetwork,
    ErrorPattern::RegistryUnavailable,
];

/// Whether to reuse or discard a compile error that an earlier event cached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CachedErrorPolicy {
    Reuse,
    Discard,
}

/// The stored form of a compile error. It omits the hint, which depends on the files next to the
/// bot and is recomputed.
#[derive(Serialize, Deserialize)]
struct CachedCompileError {
    command: Option<String>,
    #[serde(rename = "words")]
    stderr: String,
}

impl Builder {
    /// Returns the cached compile error of `recipe`, if there is one. `key` is the cache key that a
    /// successful build would have.
    pub fn read_cached_error(
        &self,
        recipe: &Recipe,
        key: &str,
        hints: &HintContext,
    ) -> Option<UnplayableReason> {
        let json = fs::read(self.compute_error_cache_path(recipe, key)).ok()?;
        let CachedCompileError { command, stderr } = serde_json::from_slice(&json).ok()?;
        Some(UnplayableReason::Build(Box::new(BuildFailure {
            termination: BuildTermination::NonZeroExit,
            command,
            hint: hints.find_build_hint(&stderr),
            stderr,
        })))
    }

    /// Returns the path of the cached compile error for `key`. The path changes whenever a package
    /// that a build could read is installed.
    pub fn compute_error_cache_path(&self, recipe: &Recipe, key: &str) -> PathBuf {
        let mut digest = Digest::default().with_part(key);
        let tool_paths = recipe.tools.iter().flat_map(|tool| &tool.readable_paths);
        let system_paths = SYSTEM_PACKAGE_PATHS.map(Path::new);
        for path in tool_paths.map(PathBuf::as_path).chain(system_paths) {
            if let Ok(metadata) = path.metadata() {
                digest.add_part(metadata.ctime().to_le_bytes());
                digest.add_part(metadata.ctime_nsec().to_le_bytes());
            }
        }
        // The cached message contains the include directories as the user wrote them.
        for (_, original_path) in recipe
            .headers
            .iter()
            .flat_map(|headers| &headers.directories)
        {
            digest.add_part(original_path.as_os_str().as_encoded_bytes());
        }
        self.cache
            .get_entry_path(&digest.with_part("refusal").to_hex())
    }

    /// Writes `failure`, from the build that ran in `work_directory`, to `path` if the bot's source
    /// caused it.
    pub fn cache_compile_error(&self, path: &Path, failure: &BuildFailure, work_directory: &Path) {
        // A build outside the sandbox may depend on any file or environment variable.
        let is_reproducible = self.host.sandbox && self.host.scratch.check_exists().is_ok();
        if !is_reproducible || !is_caused_by_source(failure, work_directory) {
            return;
        }
        let cached_error = CachedCompileError {
            command: failure.command.clone(),
            stderr: failure.stderr.clone(),
        };
        // A truncated file does not parse, so a failed write results in a cache miss.
        if let Ok(json) = serde_json::to_vec(&cached_error) {
            let _ = fs::write(path, json);
        }
    }
}

fn is_caused_by_source(failure: &BuildFailure, work_directory: &Path) -> bool {
    matches!(failure.termination, BuildTermination::NonZeroExit)
        && SOURCE_ERROR_PATTERNS.is_match(&failure.stderr)
        && !has_environment_error(&failure.stderr)
        && read_error_file(work_directory, SUPPRESSED_ERRORS_FILE)
            .is_some_and(|errors| !has_environment_error(&errors))
}

fn has_environment_error(errors: &str) -> bool {
    ENVIRONMENT_ERROR_PATTERNS
        .iter()
        .any(|pattern| pattern.matches_text(errors))
}

/// Returns the errors that the build script in `directory` redirected to files, or `None` if one of
/// those files cannot be read.
pub fn read_redirected_errors(directory: &Path) -> Option<String> {
    Some(
        read_error_file(directory, FIRST_ATTEMPT_ERRORS_FILE)?
            + &read_error_file(directory, SUPPRESSED_ERRORS_FILE)?,
    )
}

/// Reads `file_name` in the build's output directory. Returns an empty string if it does not exist,
/// and `None` if it is unreadable, too large or not a regular file: the build may have created
/// anything at that path.
fn read_error_file(work_directory: &Path, file_name: &str) -> Option<String> {
    let output_directory = work_directory.join(OUTPUT_DIRECTORY);
    let path = output_directory.join(file_name);
    let Ok(metadata) = path.symlink_metadata() else {
        return Some(String::new());
    };
    if output_directory.is_symlink() || !metadata.is_file() || metadata.len() > MAX_ERROR_FILE_BYTES
    {
        return None;
    }
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}
