//! Redacts paths and secrets from bot and compiler output. All such output on a private page passes
//! through these filters.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

const REDACTION_MARKER: &str = "[hidden]";
/// Minimum length of an input token or line that is redacted when the bot prints it. A shorter
/// match, such as a column number, may be a coincidence.
const MIN_ECHO_BYTES: usize = 3;

/// Matches a path that starts with `/`, `~/` or `../`. Directory names may contain spaces and
/// apostrophes.
static PATH_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let path_char = r#"[^\s"'`‘’:/()<>]"#;
    let directory = format!(r#"{path_char}([^\n"'`‘’:/]|['’]\w)*"#);
    let before = r#"^|[^\w/.<*)\]]|file://|\\[nt]|-[IL]|\[[0-9;]*m"#;
    Regex::new(&format!(
        r"(?m)(?<before>{before})(~|\.\.)?/({directory}/+)*(?<last>{path_char}+)/?"
    ))
    .expect("it is valid")
});
/// Matches a long number in decimal, in decimal with thousands separators, or in hexadecimal.
static LONG_NUMBER_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[0-9]{1,3}([,_][0-9]{3}){2,}|[0-9a-fA-F]{5,}").expect("it is valid")
});
/// Matches an alphanumeric token. Backslash escapes and ANSI colour codes match separately, so they
/// do not become part of the following token.
static TOKEN_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\[nrt]|\[[0-9;]*m|[\p{L}\p{N}]+").expect("it is valid"));

/// Reduces each path in a text to its file name.
pub struct PathFilter {
    /// Directories to redact, longest first. They are matched literally, so they may contain any
    /// character.
    directories: Vec<String>,
}

/// Redacts paths, long numbers and echoed input from the output of one run.
pub struct RunFilter<'a> {
    path_filter: &'a PathFilter,
    sent_lines: HashSet<&'a str>,
    sent_tokens: HashSet<&'a str>,
}

impl PathFilter {
    /// Creates a filter for `known_directories` and the parent directory of `source`, the bot's
    /// source as stored in the event.
    pub fn new(source: &str, known_directories: &[PathBuf]) -> Self {
        // Skip top-level directories such as `/tmp`: a literal match could be part of another name,
        // and `PATH_PATTERN` matches them anyway.
        let directories = known_directories
            .iter()
            .map(PathBuf::as_path)
            .filter(|directory| directory.components().count() > 2);
        let directories = directories
            .chain(Path::new(source).parent())
            .filter(|directory| directory.file_name().is_some())
            .map(|directory| directory.to_string_lossy().into_owned())
            .sorted_by_key(String::len);
        Self {
            directories: directories.rev().collect(),
        }
    }

    pub fn redact_paths(&self, text: &str) -> String {
        let (absolute, relative): (Vec<_>, Vec<_>) =
            (self.directories.iter()).partition(|directory| directory.starts_with('/'));
        let mut text = text.to_owned();
        for directory in absolute {
            text = text.replace(directory, "/folder");
        }
        text = PATH_PATTERN
            .replace_all(&text, replace_path_match)
            .into_owned();
        for directory in relative {
            text = text.replace(&format!("{directory}/"), "");
        }
        text
    }
}

fn replace_path_match(path: &Captures<'_>) -> String {
    let last_component = &path["last"];
    let is_file = last_component.trim_matches('.').contains('.');
    format!(
        "{}{}",
        &path["before"],
        if is_file {
            last_component
        } else {
            REDACTION_MARKER
        }
    )
}

impl<'a> RunFilter<'a> {
    /// Creates a filter that redacts `secrets`, the inputs that were sent to the bot and must not
    /// be disclosed.
    pub fn new(path_filter: &'a PathFilter, secrets: &'a [String]) -> Self {
        let lines = secrets.iter().flat_map(|text| text.lines()).map(str::trim);
        let tokens = secrets
            .iter()
            .flat_map(|text| TOKEN_PATTERN.find_iter(text));
        Self {
            path_filter,
            sent_lines: lines.filter(|line| line.len() >= MIN_ECHO_BYTES).collect(),
            sent_tokens: tokens
                .map(|token| token.as_str())
                .filter(|token| token.len() >= MIN_ECHO_BYTES)
                .collect(),
        }
    }

    /// Redacts paths, long numbers and echoed input from `text`. Any long number may be an
    /// `ARENA_SEED` or derived from it, which would let an entrant verify guesses of the event's
    /// seed.
    pub fn redact_text(&self, text: &str) -> String {
        let text = self.path_filter.redact_paths(text);
        let text = LONG_NUMBER_PATTERN.replace_all(&text, |captures: &Captures<'_>| {
            let has_digit = captures[0].contains(|character: char| character.is_ascii_digit());
            if has_digit {
                REDACTION_MARKER
            } else {
                &captures[0]
            }
            .to_owned()
        });
        let mut lines = text.split('\n').map(|line| self.redact_echoes(line));
        lines.join("\n")
    }

    fn redact_echoes(&self, line: &str) -> String {
        if self.sent_lines.contains(line.trim()) {
            return REDACTION_MARKER.into();
        }
        let line = TOKEN_PATTERN.replace_all(line, |token: &Captures<'_>| {
            let is_echo = self.sent_tokens.contains(&token[0]);
            if is_echo { REDACTION_MARKER } else { &token[0] }.to_owned()
        });
        line.into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn path_is_reduced_to_file_name() {
        let filter = PathFilter::new("late work/ann", &["/srv/a: b".into()]);
        for (text, expected) in [
            (
                r#"File "/home/O'Neil/My Class (2)/x/bot.py", line 3"#,
                r#"File "bot.py", line 3"#,
            ),
            ("at f (/tmp/run-1/0/a.js:3:9)", "at f (a.js:3:9)"),
            ("at file:///tmp/run-1/a.mjs:3", "at file://a.mjs:3"),
            ("/srv/a: b/c/main.c:1:2: error", "main.c:1:2: error"),
            ("late work/ann/bot.toml:2", "ann/bot.toml:2"),
            ("\x1b[1m/var/x/a.c:1", "\x1b[1ma.c:1"),
            ("HOME=/home/teacher", "HOME=[hidden]"),
            ("x = a / b + c/d; // half", "x = a / b + c/d; // half"),
        ] {
            assert_eq!(filter.redact_paths(text), expected);
        }
    }
}
