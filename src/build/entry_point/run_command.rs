//! Finds the source file named by a project's run command: the `run` key in `.replit`, or a
//! Makefile's `run` target.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::ImportGraph;
use crate::files::MAKEFILE_NAMES;

pub fn find_entry_point(graph: &ImportGraph) -> Option<PathBuf> {
    let command = read_replit_command(graph).or_else(|| read_makefile_command(graph))?;
    let tokens =
        command.split(|character: char| character.is_whitespace() || "\"'".contains(character));
    let paths = tokens.map(|token| Path::new(token.trim_start_matches("./")));
    let sources = paths.filter(|path| graph.get_source(path).is_some());
    sources.unique().exactly_one().ok().map(Path::to_owned)
}

fn read_replit_command(graph: &ImportGraph) -> Option<String> {
    let settings: toml::Table = graph
        .files
        .read_text(Path::new(".replit"))
        .ok()?
        .parse()
        .ok()?;
    Some(settings.get("run")?.to_string())
}

fn read_makefile_command(graph: &ImportGraph) -> Option<String> {
    let mut texts = MAKEFILE_NAMES
        .iter()
        .map(|name| graph.files.read_text(Path::new(name)));
    let text = texts.find_map(Result::ok)?;
    let rule = text.lines().skip_while(|line| !line.starts_with("run:"));
    let mut commands = rule.skip(1).take_while(|line| line.starts_with('\t'));
    Some(commands.join("\n"))
}
