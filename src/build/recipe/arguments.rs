//! Applies a bot's parameters to its recipe: adds the files that they name, and appends the
//! arguments to the command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::command::compute_destination_path;
use super::{CommandToken, Recipe};
use crate::bot::{BotSpec, Checkout, has_path_syntax};
use crate::build::{Builder, PrepareError};
use crate::files::expand_home;

/// How arguments are added to a recipe's command.
#[derive(Default)]
pub struct ArgumentStyle {
    ends_in_script: bool,
    rewritten_arguments: BTreeMap<String, String>,
}

impl ArgumentStyle {
    pub fn append_arguments(&self, command: &mut Vec<OsString>, arguments: &[String]) {
        if self.ends_in_script
            && !arguments.is_empty()
            && let Some(script) = command.pop()
        {
            let script = format!("{} \"$@\"", script.to_string_lossy().trim_end());
            // `sh -c` assigns the first argument after the script to `$0`.
            command.extend([script.into(), "sh".into()]);
        }
        for argument in arguments {
            command.push(
                self.rewritten_arguments
                    .get(argument)
                    .unwrap_or(argument)
                    .into(),
            );
        }
    }
}

impl Recipe {
    pub fn get_argument_style(&self) -> ArgumentStyle {
        ArgumentStyle {
            ends_in_script: matches!(self.run.last(), Some(CommandToken::Script(_))),
            rewritten_arguments: self.rewritten_arguments.clone(),
        }
    }
}

impl Builder {
    /// Adds the files that `spec.parameters` names to the bot's working directory, unless the bot
    /// has a file with the same name.
    pub(super) fn add_parameter_files(
        &self,
        recipe: &mut Recipe,
        spec: &BotSpec,
        checkout: Option<&Checkout>,
    ) -> Result<(), PrepareError> {
        if let Some(alternative) = &mut recipe.alternative {
            self.add_parameter_files(alternative, spec, checkout)?;
        }
        let arguments = spec.parameters.arguments.iter();
        // Environment variable values are never rewritten, so only relative paths that also resolve
        // inside the bot's directory are used.
        let values = spec.parameters.variables.values().filter(|value| {
            has_path_syntax(value) && !value.starts_with(['/', '~']) && !value.contains("..")
        });
        for (index, argument) in (1..).zip(arguments.chain(values)) {
            let Some((prefix, path)) =
                self.find_argument_path(index, argument, &spec.base_directory, checkout)?
            else {
                continue;
            };
            let path_text = &argument[prefix.len()..];
            let name = compute_destination_path(
                &path,
                &spec.base_directory,
                index,
                &mut recipe.absolute_directories,
            );
            let is_bot_file = name == Path::new("")
                || recipe.files.has_entry(&name)
                || recipe
                    .files
                    .iter_symlinks()
                    .any(|link| name.starts_with(link));
            // For a directory bot, an argument without path syntax that matches a file name is
            // treated as a coincidence.
            if !is_bot_file && recipe.is_directory && !has_path_syntax(path_text) {
                continue;
            }
            if !is_bot_file {
                self.add_argument_files(recipe, &path, &name, checkout)?;
            }
            if Path::new(".").join(&name) != Path::new(".").join(path_text) {
                let rewritten_argument = format!("{prefix}./{}", name.display());
                recipe
                    .rewritten_arguments
                    .insert(argument.clone(), rewritten_argument);
            }
            recipe.is_directory = true;
        }
        Ok(())
    }

    /// Like [`Self::find_existing_argument_path`], but also finds a path that exists only in
    /// `checkout`.
    pub(super) fn find_argument_path<'a>(
        &self,
        index: usize,
        argument: &'a str,
        base: &Path,
        checkout: Option<&Checkout>,
    ) -> Result<Option<(&'a str, PathBuf)>, PrepareError> {
        let existing = self.find_existing_argument_path(index, argument, base);
        let Some(checkout) = checkout.filter(|_| existing.is_none()) else {
            return Ok(existing);
        };
        for start in [0]
            .into_iter()
            .chain(argument.find('=').map(|index| index + 1))
        {
            let (prefix, text) = argument.split_at(start);
            let path = base.join(expand_home(text));
            if has_path_syntax(text)
                && let Some(canonical) = canonicalize_existing_prefix(&path)
                && checkout.find_path(&canonical)?.is_some()
            {
                return Ok(Some((prefix, path)));
            }
        }
        Ok(None)
    }

    /// Adds `path` to `recipe` as `name`, reading it from `checkout`, or from the work tree if the
    /// revision lacks it.
    pub(super) fn add_argument_files(
        &self,
        recipe: &mut Recipe,
        path: &Path,
        name: &Path,
        checkout: Option<&Checkout>,
    ) -> Result<(), PrepareError> {
        if let Some(checkout) = checkout
            && let Some(canonical) = canonicalize_existing_prefix(path)
            && let Some(copy) = checkout.extract_path(&canonical)?
        {
            if copy.is_dir() && canonical.is_dir() {
                checkout.copy_untracked_files(&canonical, &copy)?;
            }
            return self.add_files(recipe, &copy, name);
        }
        self.add_files(recipe, path, name)
    }
}

/// Canonicalizes the longest existing prefix of `path`. Returns `None` if the remainder contains
/// `..`.
fn canonicalize_existing_prefix(path: &Path) -> Option<PathBuf> {
    let absolute = std::path::absolute(path).ok()?;
    absolute.canonicalize().ok().or_else(|| {
        let name = absolute.file_name()?;
        Some(canonicalize_existing_prefix(absolute.parent()?)?.join(name))
    })
}
