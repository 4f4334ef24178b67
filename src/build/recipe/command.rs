//! Creates the recipe of a bot that is specified as a command line.

use std::path::{Component, Path, PathBuf};

use super::{CommandToken, Recipe};
use crate::bot::{Checkout, find_path_in_token, has_path_syntax};
use crate::build::{Builder, PrepareError, UnplayableReason};
use crate::files::is_executable;
use crate::tools::find_on_path;

const COMMAND_KIND: &str = "command";

/// The program of a command line, when it is one of the bot's files instead of an installed tool.
pub(super) struct BundledProgram<'a> {
    pub path: &'a Path,
    /// The path from which the program's content is read.
    pub content_path: &'a Path,
    /// The revision that the program was extracted from, if any.
    pub checkout: Option<&'a Checkout>,
}

impl Builder {
    pub(super) fn create_command_recipe(
        &self,
        args: &[String],
        base: &Path,
    ) -> Result<Recipe, PrepareError> {
        self.validate_unambiguous_program(&args[0], base)?;
        let is_tool = |name: &std::ffi::OsStr| {
            self.languages
                .find_tool_config(&name.to_string_lossy())
                .is_some()
        };
        let tool = match self.find_existing_argument_path(0, &args[0], base) {
            None => self.locate_user_tool(Path::new(&args[0]))?,
            Some((_, path)) if path.file_name().is_some_and(is_tool) => {
                self.locate_user_tool(&std::path::absolute(path)?)?
            }
            Some((_, path)) => {
                let program = BundledProgram {
                    path: &path,
                    content_path: &path,
                    checkout: None,
                };
                return self.create_program_recipe(program, &args[1..], base);
            }
        };
        let recipe = Recipe {
            kind: COMMAND_KIND.into(),
            run: vec![CommandToken::Literal(tool.name.clone())],
            tools: vec![tool],
            is_program_trusted: true,
            ..Recipe::default()
        };
        self.add_command_arguments(recipe, &args[1..], base, None)
    }

    /// Creates the recipe that runs `program` with `arguments`. A script's interpreter is selected
    /// by its `#!` line, or else by its extension.
    pub(super) fn create_program_recipe(
        &self,
        program: BundledProgram<'_>,
        arguments: &[String],
        base: &Path,
    ) -> Result<Recipe, PrepareError> {
        let mut recipe = Recipe::default();
        let name =
            compute_destination_path(program.path, base, 0, &mut recipe.absolute_directories);
        self.add_files(&mut recipe, program.content_path, &name)?;
        let recipe = Recipe {
            language_name: COMMAND_KIND.into(),
            kind: COMMAND_KIND.into(),
            fallback_language: None,
            alternative: None,
            ..self.create_file_recipe(recipe, program.content_path, &name)?
        };
        self.add_command_arguments(recipe, arguments, base, program.checkout)
    }

    /// Appends `args` to the command of `recipe`, and adds the files that they name.
    fn add_command_arguments(
        &self,
        mut recipe: Recipe,
        args: &[String],
        base: &Path,
        checkout: Option<&Checkout>,
    ) -> Result<Recipe, PrepareError> {
        for (index, argument) in (1..).zip(args) {
            let Some((prefix, path)) = self.find_argument_path(index, argument, base, checkout)?
            else {
                recipe.run.push(CommandToken::Literal(argument.clone()));
                continue;
            };
            let name =
                compute_destination_path(&path, base, index, &mut recipe.absolute_directories);
            self.add_argument_files(&mut recipe, &path, &name, checkout)?;
            if recipe.source.is_none() && self.languages.find_by_source_file(&name).is_some() {
                recipe.source = Some(name.clone());
            }
            if has_path_syntax(&argument[prefix.len()..]) {
                recipe.run.push(CommandToken::File(prefix.to_owned(), name));
            } else {
                // Only the bot can tell whether this argument is a path. Pass it unchanged, and
                // provide the file under that name in the working directory.
                recipe.run.push(CommandToken::Literal(argument.clone()));
                recipe.is_directory = true;
            }
        }
        Ok(recipe)
    }

    /// Returns the prefix of `argument` and the existing path that it names. An argument without
    /// path syntax, such as `results`, never matches one of `event_files`.
    pub(super) fn find_existing_argument_path<'a>(
        &self,
        index: usize,
        argument: &'a str,
        base: &Path,
    ) -> Option<(&'a str, PathBuf)> {
        find_path_in_token(index, argument, base).filter(|(prefix, path)| {
            has_path_syntax(&argument[prefix.len()..])
                || !path
                    .canonicalize()
                    .is_ok_and(|canonical_path| self.event_files.contains(&canonical_path))
        })
    }

    /// Fails if the bare `program_name` matches both an executable in `base` and a different one on
    /// `PATH`.
    fn validate_unambiguous_program(
        &self,
        program_name: &str,
        base: &Path,
    ) -> Result<(), PrepareError> {
        let local_path = base.join(program_name);
        if program_name.contains('/')
            || self.languages.find_tool_config(program_name).is_some()
            || !is_executable(&local_path)
        {
            return Ok(());
        }
        match find_on_path(program_name) {
            Some(system_program)
                if system_program.canonicalize()? != local_path.canonicalize()? =>
            {
                Err(UnplayableReason::AmbiguousProgram {
                    name: program_name.into(),
                    other_path: system_program,
                }
                .into())
            }
            _ => Ok(()),
        }
    }
}

/// Returns the relative path in the bot's copy for `path`, which is argument `index` of a command.
/// Files from the same directory stay in the same directory, unless the path contains `..`.
///
/// The parent of an absolute path is replaced with `directory-N`, because it would reveal the
/// original location and let the bot `stat` the adjacent files. `absolute_directories` holds the
/// parents of the earlier absolute paths.
pub(super) fn compute_destination_path(
    path: &Path,
    base: &Path,
    index: usize,
    absolute_directories: &mut Vec<PathBuf>,
) -> PathBuf {
    let path = path.strip_prefix(base).unwrap_or(path);
    let components = path.components();
    if components
        .clone()
        .any(|component| component == Component::ParentDir)
    {
        return Path::new(&format!("argument-{index}")).join(path.file_name().unwrap_or_default());
    }
    if let Some(parent) = path.parent().filter(|_| path.is_absolute()) {
        if !absolute_directories
            .iter()
            .any(|directory| path.starts_with(directory))
        {
            absolute_directories.push(parent.to_owned());
        }
        for (directory_number, directory) in (1..).zip(absolute_directories) {
            if let Ok(relative_path) = path.strip_prefix(directory) {
                return Path::new(&format!("directory-{directory_number}")).join(relative_path);
            }
        }
    }
    components
        .filter(|component| matches!(component, Component::Normal(_)))
        .collect()
}
