//! Creates the recipe of a tester, which has several commands that share one build.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::{CommandToken, Recipe};
use crate::build::{Builder, PrepareError, TesterOrigin, UnplayableReason};

/// The paths needed to build an AtCoder `tools` directory. Users often keep unrelated files in the
/// same directory.
const CARGO_BUILD_PATHS: [&str; 4] = ["Cargo.toml", "Cargo.lock", "build.rs", "src"];

impl Builder {
    /// Returns the tester's recipe and the tokens of each of `commands`. The recipe's `run` is the
    /// concatenation of those tokens.
    pub(in crate::build) fn create_tester_recipe(
        &self,
        origin: &TesterOrigin,
        build: Option<&str>,
        commands: &[&str],
        bot_paths: &[PathBuf],
    ) -> Result<(Recipe, Vec<Vec<CommandToken>>), PrepareError> {
        let mut recipe = Recipe::default();
        match origin {
            TesterOrigin::CargoTools(directory) => {
                return self.create_cargo_tools_recipe(directory, commands);
            }
            TesterOrigin::Jar(jar) => {
                self.add_files(&mut recipe, jar, Path::new(TesterOrigin::JAR_FILE))?;
            }
            TesterOrigin::Directory(directory) => {
                let excluded_paths = [&self.event_files, bot_paths].concat();
                let result = recipe
                    .files
                    .add_path(directory, Path::new(""), &excluded_paths);
                result.map_err(|error| UnplayableReason::CannotAddFile {
                    path: directory.clone(),
                    cause: error.to_string(),
                })?;
            }
        }
        recipe.is_directory = true;
        let mut command_tokens = Vec::new();
        for command in commands {
            recipe =
                self.create_scripted_recipe(recipe, build.map(str::to_owned), command, true)?;
            command_tokens.push(std::mem::take(&mut recipe.run));
        }
        recipe.run = command_tokens.concat();
        let tools = recipe.tools.iter().unique_by(|tool| &tool.name);
        recipe.tools = tools.map(Arc::clone).collect();
        Ok((recipe, command_tokens))
    }

    fn create_cargo_tools_recipe(
        &self,
        directory: &Path,
        commands: &[&str],
    ) -> Result<(Recipe, Vec<Vec<CommandToken>>), PrepareError> {
        let mut recipe = Recipe::default();
        for name in CARGO_BUILD_PATHS
            .iter()
            .filter(|name| directory.join(name).exists())
        {
            self.add_files(&mut recipe, &directory.join(name), Path::new(name))?;
        }
        recipe.is_directory = true;
        let mut recipe = self.create_language_recipe(recipe, "cargo-tools")?;
        let parse_command = |command: &&str| {
            let tokens = shlex::split(command).unwrap_or_default();
            tokens.into_iter().map(parse_tools_token).collect()
        };
        let command_tokens: Vec<Vec<CommandToken>> = commands.iter().map(parse_command).collect();
        recipe.run = command_tokens.concat();
        Ok((recipe, command_tokens))
    }
}

fn parse_tools_token(token: String) -> CommandToken {
    if token.starts_with("bin/") {
        CommandToken::Template(format!("{{out}}/{token}"))
    } else {
        CommandToken::Literal(token)
    }
}
