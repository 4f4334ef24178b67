//! `arena init`: writes starter bots and ladder configs without overwriting existing files.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use super::{CommandStatus, print_data};
use crate::config::values;
use crate::report::commands::quote_shell_arg;
use crate::report::text::sanitize_text;

/// Write starter bots and ladder configs; nothing is overwritten
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena init
  arena init my-bots --language cpp")]
pub struct InitArgs {
    /// Where to write them [default: here]
    #[arg(value_parser = values::create_path_parser())]
    dir: Option<PathBuf>,
    /// The starters' language
    #[arg(
        short,
        long,
        visible_alias = "lang",
        default_value = "python",
        ignore_case = true
    )]
    language: StarterLanguage,
}

#[derive(Clone, Copy, ValueEnum)]
enum StarterLanguage {
    #[value(alias = "py")]
    Python,
    #[value(alias = "c++")]
    Cpp,
    #[value(alias = "rs")]
    Rust,
    Java,
    #[value(alias = "js")]
    Javascript,
}

/// Expands to a `Vec` of `(name, content)` pairs, embedding each named file of `bots/starters`.
macro_rules! starters {
    ($($name:literal),*) => { vec![$(($name, include_str!(concat!("../../bots/starters/", $name)))),*] };
}

impl InitArgs {
    pub fn run(self) -> Result<CommandStatus> {
        let mut files = match self.language {
            StarterLanguage::Python => starters![
                "maze/starter.py",
                "racetrack/starter.py",
                "maze/hackerrank.py"
            ],
            StarterLanguage::Cpp => starters!["maze/starter.cpp", "racetrack/starter.cpp"],
            StarterLanguage::Rust => starters!["maze/starter.rs", "racetrack/starter.rs"],
            StarterLanguage::Java => starters!["maze/Starter.java", "racetrack/Starter.java"],
            StarterLanguage::Javascript => starters!["maze/starter.js", "racetrack/starter.js"],
        };
        files.extend(starters!["maze.toml", "racetrack.toml"]);
        let dir = self.dir.unwrap_or_default();
        let mut text = String::new();
        for (name, content) in &files {
            let path = dir.join(name);
            let is_new = write_file_if_absent(&path, content)
                .with_context(|| format!("cannot write {}", path.display()))?;
            text += &format!(
                "{} {}\n",
                if is_new { "wrote" } else { "kept the existing" },
                sanitize_text(&path.to_string_lossy())
            );
        }
        let format_path = |name: &str| quote_shell_arg(&dir.join(name).to_string_lossy());
        let (maze_bot, racetrack_bot) = (format_path(files[0].0), format_path(files[1].0));
        text += &format!(
            "\nTry:\n  arena check {maze_bot}\n  arena duel {maze_bot} house:explorer\n  arena replay\n  arena ladder {}\n  \
             arena time {racetrack_bot}\n  arena ladder {}\n",
            format_path("maze.toml"),
            format_path("racetrack.toml")
        );
        print_data(|out| Ok(out.write_all(text.as_bytes())?))
    }
}

/// Creates `path` and its parent directories, and writes `content`. Returns false if the file
/// already exists.
fn write_file_if_absent(path: &Path, content: &str) -> std::io::Result<bool> {
    fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        file => file?.write_all(content.as_bytes()).map(|()| true),
    }
}
