//! Finds the file names that a build file refers to. A documentation file is part of a bot's
//! fingerprint only if the build can read it.

use std::path::Path;

use itertools::Itertools;

use super::MAKEFILE_NAMES;

/// A kind of file that can make the build read a documentation file.
#[derive(Clone, Copy)]
pub enum BuildFileKind {
    Rust,
    Go,
    /// A makefile, a `bot.toml` or a command.
    Script,
}

impl BuildFileKind {
    pub fn from_path(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        match name.rsplit_once('.') {
            Some((_, "rs")) => Some(Self::Rust),
            Some((_, "go")) => Some(Self::Go),
            Some((_, "mk") | ("bot", "toml")) => Some(Self::Script),
            None if MAKEFILE_NAMES.contains(&name) => Some(Self::Script),
            _ => None,
        }
    }

    /// Returns the parts of `text` that can name a build input: the arguments of Rust's include
    /// macros, Go's embed directives, or a script without its comments.
    pub fn extract_file_references(self, text: &str) -> String {
        match self {
            Self::Rust => {
                let calls = ["include_str!", "include_bytes!"]
                    .into_iter()
                    .flat_map(|name| text.split(name).skip(1));
                calls
                    .filter_map(|call| call.split([';', ']']).next())
                    .join("\n")
            }
            Self::Go => text
                .lines()
                .filter_map(|line| line.trim_start().strip_prefix("//go:embed"))
                .join("\n"),
            Self::Script => text
                .lines()
                .filter_map(|line| line.split('#').next())
                .join("\n"),
        }
    }
}
