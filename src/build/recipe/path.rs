//! Creates the recipe of a bot that is specified by the path of a file or a directory.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{CommandToken, Recipe};
use crate::bot::BotSpec;
use crate::build::toolchain::Toolchain;
use crate::build::{Builder, PrepareError, UnplayableReason};
use crate::files::{get_lowercase_extension, is_executable, read_file_head};
use crate::model::Mode;

pub const MANIFEST_FILE: &str = "bot.toml";

/// The content of a `bot.toml`. It is written by the submitter, so every field is untrusted.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct BotManifest {
    build: Option<String>,
    run: Option<String>,
    mode: Option<Mode>,
    warm: Option<bool>,
}

impl Builder {
    pub(super) fn create_path_recipe(
        &self,
        spec: &BotSpec,
        path: &Path,
    ) -> Result<Recipe, PrepareError> {
        // Ignore a symlinked manifest, because it could point to any of the user's files.
        let file = path.join(MANIFEST_FILE);
        let manifest = if file.is_file() && !file.is_symlink() {
            read_manifest(&file)?
        } else {
            BotManifest::default()
        };
        let mut recipe = Recipe {
            is_directory: path.is_dir() || spec.run.is_some(),
            mode: manifest.mode,
            warm: manifest.warm,
            ..Recipe::default()
        };
        let build = spec.build.clone().or(manifest.build);
        let run = spec.run.as_ref().or(manifest.run.as_ref());
        if run.is_none() && build.is_some() {
            return Err(UnplayableReason::BuildWithoutRun.into());
        }
        if run.is_none() && path.is_dir() {
            return self.create_directory_recipe(spec, path, recipe);
        }

        let name = if path.is_dir() {
            Path::new("")
        } else {
            Path::new(path.file_name().unwrap_or_default())
        };
        self.add_files(&mut recipe, path, name)?;
        let Some(run) = run else {
            return self.create_file_recipe(recipe, path, name);
        };
        for command in spec.build.iter().chain(&spec.run) {
            let result = recipe.files.include_docs_named_in(command);
            result.map_err(|error| {
                PrepareError::from_file_error(UnplayableReason::CannotRead, error)
            })?;
        }
        recipe.source = match &spec.run {
            Some(run) => recipe.find_source_in_command(run, &self.languages),
            None => Some(MANIFEST_FILE.into()),
        };
        self.create_scripted_recipe(recipe, build, run, spec.run.is_some())
    }

    /// Creates the recipe of the single file `path`, based on the extension of `name` and the
    /// file's first line.
    pub(super) fn create_file_recipe(
        &self,
        mut recipe: Recipe,
        path: &Path,
        name: &Path,
    ) -> Result<Recipe, PrepareError> {
        recipe.source = Some(name.to_owned());
        let mut head = String::new();
        if path.is_file() {
            head = read_file_head(path).map_err(|error| {
                PrepareError::from_file_error(UnplayableReason::CannotRead, error)
            })?;
        }
        let is_compiled = head.starts_with("\x7fELF");
        let extension_language = self
            .languages
            .find_by_source_file(name)
            .filter(|_| !is_compiled);
        if let Some(language) = extension_language {
            return self.create_source_recipe(recipe, language, name, &head);
        }
        if !(is_compiled || is_executable(path) || head.starts_with("#!")) {
            return Err(UnplayableReason::UnknownLanguage(name.into()).into());
        }
        self.create_script_recipe(recipe, name, &head)
    }

    pub(in crate::build) fn create_language_recipe(
        &self,
        recipe: Recipe,
        name: &str,
    ) -> Result<Recipe, PrepareError> {
        self.create_recipe_with_interpreter(recipe, name, None)
    }

    /// Creates the recipe of the language `name`. `interpreter`, if set, replaces the first token
    /// of the language's `run`, in its `build` script too.
    pub(super) fn create_recipe_with_interpreter(
        &self,
        mut recipe: Recipe,
        name: &str,
        interpreter: Option<Arc<Toolchain>>,
    ) -> Result<Recipe, PrepareError> {
        let Some(language) = self.languages.languages.get(name) else {
            return Err(UnplayableReason::NoSuchLanguage(name.into()).into());
        };
        let token =
            |token: &String| match (token.strip_suffix("{source}"), recipe.get_relative_source()) {
                (Some(prefix), Some(source)) => {
                    CommandToken::File(prefix.to_owned(), source.into())
                }
                _ if token == super::main_class::PLACEHOLDER => CommandToken::MainClass,
                _ => CommandToken::Template(token.clone()),
            };
        let mut run: Vec<CommandToken> = language.run.iter().map(token).collect();
        let mut tool_names: Vec<&str> = language.tools.iter().map(String::as_str).collect();
        let mut build_prefix = String::new();
        let is_compiled = !run
            .iter()
            .any(|token| matches!(token, CommandToken::File(..)));
        if is_compiled && !language.extensions.is_empty() && language.revision.is_some() {
            build_prefix.extend(
                recipe
                    .get_relative_source()
                    .and_then(format_extension_rename),
            );
        }
        if let Some(interpreter) = &interpreter
            && let Some(default_interpreter) = language.run.first()
            && *default_interpreter != interpreter.name
        {
            tool_names.retain(|tool_name| tool_name != default_interpreter);
            tool_names.insert(0, &interpreter.name);
            run[0] = CommandToken::Literal(interpreter.name.clone());
            let program = interpreter.program.to_string_lossy().into_owned();
            recipe
                .layout_variables
                .insert("INTERPRETER".into(), program);
            build_prefix = format!("{default_interpreter}() {{ \"$INTERPRETER\" \"$@\"; }}\n");
        }
        Ok(Recipe {
            kind: if name == "cargo" { "rust" } else { name }.to_owned(),
            language_name: name.to_owned(),
            tools: self.locate_known_tools(tool_names)?,
            build: language.build.as_ref().map(|script| build_prefix + script),
            revision: language.revision,
            run,
            fallback_language: language.otherwise.clone(),
            ..recipe
        })
    }
}

/// Returns the shell commands that rename `source` to a lower-case extension, or `None` if it
/// already has one. Compilers select the language by extension: `javac` rejects `BOT.JAVA`, and
/// `cc` compiles `BOT.C` as C++.
fn format_extension_rename(source: &Path) -> Option<String> {
    let extension = get_lowercase_extension(source);
    (source.extension()? != &*extension).then(|| {
        format!(
            "mv \"$SOURCE\" \"${{SOURCE%.*}}.{extension}\"; SOURCE=${{SOURCE%.*}}.{extension}\n"
        )
    })
}

fn read_manifest(path: &Path) -> Result<BotManifest, PrepareError> {
    crate::files::text_file::read_toml(path)
        .map_err(|error| UnplayableReason::InvalidManifest(error.to_string()).into())
}
