//! Determines which files belong to a bot, and how they are built and run.
//!
//! `Builder::create_recipe` converts a [`BotSpec`] to a [`Recipe`], whose run command is a list of
//! [`CommandToken`]s. The submodules handle each form of specification: a file, a directory, a
//! command line, a git revision, a tester and a referee jar.

mod arguments;
mod command;
mod directory;
mod interpreter;
mod jar;
mod main_class;
mod path;
mod revision;
mod scripted;
mod tester;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

pub(super) use self::arguments::ArgumentStyle;
pub(super) use self::jar::JAR_FILE_NAME;
pub(super) use self::path::MANIFEST_FILE;
use super::cargo::MemberWorkspace;
use super::headers::CachedHeaders;
use super::toolchain::Toolchain;
use super::{Builder, PrepareError, UnplayableReason, seeded_clock};
use crate::bot::{BotSource, BotSpec, Checkout};
use crate::files::BotFiles;
use crate::model::{Digest, Mode};
use crate::tools::LanguageTable;

/// A bot's files and tools, and the commands that build and run it.
#[derive(Clone, Default)]
pub struct Recipe {
    /// The bot's language, or else the form of its specification, such as `command`.
    pub kind: String,
    /// The name of the language table entry that builds the bot. Empty if there is none.
    pub language_name: String,
    pub files: BotFiles,
    /// The temporary checkout that contains `files`, if they come from git. Its directory is
    /// removed on drop.
    pub checkout: Option<Arc<Checkout>>,
    /// True if each run starts with a copy of `files` in its working directory.
    pub is_directory: bool,
    /// The entry point or the manifest that drives the build, relative to the submission.
    pub source: Option<PathBuf>,
    /// The directory that contains `files`, relative to the submission.
    pub root: PathBuf,
    /// True if the file names alone do not determine `source`, which is then included in the
    /// fingerprint.
    pub is_source_inferred: bool,
    /// Environment variables that give the build the locations of the program's other files. They
    /// are derived from `files`.
    pub layout_variables: BTreeMap<String, String>,
    pub tools: Vec<Arc<Toolchain>>,
    pub build: Option<String>,
    /// The user's compiler flags.
    pub flags: Vec<String>,
    pub headers: Option<Arc<CachedHeaders>>,
    pub uses_seeded_clock: bool,
    /// The Cargo workspace in which the bot is built, if it is a workspace member.
    pub workspace: Option<Arc<MemberWorkspace>>,
    /// The revision number of a built-in language. If set, it replaces the text of `build` in the
    /// fingerprint.
    pub revision: Option<u32>,
    /// True if the bot runs from the directory that the build modified, instead of from `$OUT`.
    pub builds_in_source: bool,
    pub run: Vec<CommandToken>,
    /// Maps each argument that names a file to the same argument with the path of the file's copy.
    pub rewritten_arguments: BTreeMap<String, String>,
    /// The parent directories of the absolute paths in the command. Each is copied as
    /// `directory-N`, numbered from 1.
    pub absolute_directories: Vec<PathBuf>,
    /// True if the user specified the program, so the bot may read it at any location.
    pub is_program_trusted: bool,
    pub mode: Option<Mode>,
    pub warm: Option<bool>,
    /// The language to try if the build fails.
    pub fallback_language: Option<String>,
    /// Another recipe for the same files, which is tried before `fallback_language` if the build
    /// fails.
    pub alternative: Option<Box<Recipe>>,
}

/// One argument of a run command, before paths and placeholders are expanded.
#[derive(Clone, Debug)]
pub enum CommandToken {
    Literal(String),
    /// A bare program name. It resolves to the bot's file of that name if one exists after the
    /// build, otherwise to a tool.
    Program(String),
    /// A token from the language table, in which `{out}` is replaced with the output directory.
    Template(String),
    /// The main class placeholder from the language table, which expands to the class name that the
    /// build wrote.
    MainClass,
    /// The script argument of `sh -c`.
    Script(String),
    /// A literal prefix followed by the path of one of the bot's files.
    File(String, PathBuf),
    /// A template and the paths of some of the bot's files, joined with colons.
    ClassPath(String, Vec<PathBuf>),
}

impl CommandToken {
    fn is_template(&self, text: &str) -> bool {
        matches!(self, Self::Template(template) if template == text)
    }

    fn expand_token(
        &self,
        files_directory: &Path,
        output_directory: &Path,
    ) -> Result<OsString, PrepareError> {
        Ok(match self {
            // `files_directory` may be the run's working directory, which does not exist yet. Check
            // the cached files next to `output_directory`, from which it is populated.
            Self::Program(name)
                if output_directory
                    .with_file_name("files")
                    .join(name)
                    .is_file() =>
            {
                files_directory.join(name).into()
            }
            Self::Literal(text) | Self::Program(text) | Self::Script(text) => text.into(),
            Self::Template(text) => expand_out_placeholder(text, output_directory),
            Self::MainClass => main_class::read_main_class(output_directory)?,
            Self::ClassPath(text, names) => {
                let file_paths = names.iter().map(|name| files_directory.join(name).into());
                let parts = [expand_out_placeholder(text, output_directory)]
                    .into_iter()
                    .chain(file_paths);
                parts.collect_vec().join(":".as_ref())
            }
            Self::File(prefix, name) => [prefix.as_ref(), files_directory.join(name).as_os_str()]
                .into_iter()
                .collect(),
        })
    }
}

impl Recipe {
    /// Returns `source` relative to `root`.
    pub fn get_relative_source(&self) -> Option<&Path> {
        self.source.as_ref()?.strip_prefix(&self.root).ok()
    }

    /// Returns whether the command comes from the `run` key of a `bot.toml` or a config file.
    pub fn has_custom_run(&self) -> bool {
        self.kind == scripted::SCRIPTED_KIND
    }

    /// Prefixes `root` and `source` with `directory`, for a submission whose bot is in that
    /// subdirectory.
    fn with_root_prefix(mut self, directory: &Path) -> Self {
        self.root = directory.join(&self.root);
        self.source = self.source.map(|source| directory.join(source));
        self.alternative = self
            .alternative
            .map(|alternative| Box::new(alternative.with_root_prefix(directory)));
        self
    }

    /// Returns the first token of `command` that names a source file in `files`.
    fn find_source_in_command(&self, command: &str, languages: &LanguageTable) -> Option<PathBuf> {
        let tokens = shlex::split(command)?.into_iter();
        let mut names = tokens.map(|token| PathBuf::from(token.trim_start_matches("./")));
        names.find(|name| {
            languages.find_by_source_file(name).is_some() && self.files.has_regular_file(name)
        })
    }

    /// Sets the build's environment variable `variable` to `paths`, one per line.
    fn set_path_list_variable(&mut self, variable: &str, paths: &[PathBuf]) {
        let mut lines = paths.iter().map(|path| format!("./{}", path.display()));
        self.layout_variables
            .insert(variable.into(), lines.join("\n"));
    }

    pub fn compute_fingerprint(&self, files_digest: &str) -> String {
        let mut digest = Digest::default().with_part(files_digest);
        match self.revision {
            Some(revision) => {
                digest.add_part(&self.language_name);
                digest.add_part(revision.to_le_bytes());
            }
            None => digest.add_part(self.build.as_deref().unwrap_or_default()),
        }
        digest.add_part([u8::from(self.is_directory)]);
        if let Some(source) = self
            .get_relative_source()
            .filter(|_| self.is_source_inferred)
        {
            digest.add_part(source.as_os_str().as_encoded_bytes());
        }
        for token in &self.run {
            match token {
                CommandToken::Literal(text)
                | CommandToken::Program(text)
                | CommandToken::Template(text)
                | CommandToken::ClassPath(text, _)
                | CommandToken::Script(text) => digest.add_part(text),
                CommandToken::MainClass => digest.add_part(main_class::PLACEHOLDER),
                CommandToken::File(prefix, name) => digest
                    .add_part([prefix.as_bytes(), name.as_os_str().as_encoded_bytes()].concat()),
            }
        }
        self.tools
            .iter()
            .for_each(|tool| digest.add_part(&tool.fingerprint));
        for flag in &self.flags {
            digest = digest.with_part("flag").with_part(flag);
        }
        if let Some(headers) = &self.headers {
            digest = digest.with_part("headers").with_part(&headers.digest);
        }
        if let Some(workspace) = &self.workspace {
            digest = digest
                .with_part("workspace")
                .with_part(&workspace.snapshot.fingerprint);
        }
        digest.to_hex()
    }

    /// Expands `run` to an argument list, with the bot's files in `files_directory` and its build
    /// output in `output_directory`.
    pub fn build_command_line(
        &self,
        files_directory: &Path,
        output_directory: &Path,
    ) -> Result<Vec<OsString>, PrepareError> {
        self.run
            .iter()
            .map(|token| token.expand_token(files_directory, output_directory))
            .collect()
    }
}

fn expand_out_placeholder(template: &str, output_directory: &Path) -> OsString {
    let parts = template.split("{out}").map(OsString::from);
    parts.collect_vec().join(output_directory.as_os_str())
}

impl Builder {
    pub(super) fn create_recipe(&self, spec: &BotSpec) -> Result<Recipe, PrepareError> {
        let mut recipe = match &spec.source {
            BotSource::Submission(path) if path.is_symlink() => {
                return Err(UnplayableReason::Symlink.into());
            }
            BotSource::Path(path) | BotSource::Submission(path) => {
                self.create_path_recipe(spec, path)?
            }
            BotSource::Command {
                args: tokens,
                base_directory,
            } => self.create_command_recipe(tokens, base_directory)?,
            BotSource::Revision(revision) => self.create_revision_recipe(spec, revision)?,
            BotSource::House(_) => Recipe::default(),
        };
        recipe.workspace = self
            .find_member_workspace(&recipe, &spec.source)?
            .map(Arc::new);
        let checkout = recipe.checkout.clone();
        self.add_parameter_files(&mut recipe, spec, checkout.as_deref())?;
        recipe.mode = spec.mode.or(recipe.mode);
        recipe.warm = spec.warm.or(recipe.warm);
        if let Some(alternative) = &mut recipe.alternative {
            (alternative.mode, alternative.warm) = (recipe.mode, recipe.warm);
        }
        Ok(recipe)
    }

    /// Adds the seeded clock to `recipe`, and the user's compiler flags and headers if its language
    /// accepts them.
    pub(super) fn apply_compiler_options(
        &self,
        mut recipe: Recipe,
    ) -> Result<Recipe, PrepareError> {
        if let Some(mut alternative) = recipe.alternative.take() {
            alternative.checkout.clone_from(&recipe.checkout);
            let alternative = Recipe {
                checkout: None,
                ..self.apply_compiler_options(*alternative)?
            };
            recipe.alternative = Some(Box::new(alternative));
        }
        recipe.uses_seeded_clock = seeded_clock::is_applicable(&recipe);
        let Some(language) = self.languages.languages.get(&recipe.language_name) else {
            return Ok(recipe);
        };
        if language.takes_cxxflags {
            recipe.flags.clone_from(&self.compiler_options.cxxflags);
        }
        if let Some(checkout) = &recipe.checkout {
            self.check_flag_paths(&recipe.flags, &checkout.revision)?;
        }
        if language.takes_include {
            recipe.headers = match &recipe.checkout {
                Some(checkout) => self.get_revision_headers(checkout)?,
                None => self.get_headers()?,
            };
        }
        Ok(recipe)
    }

    fn add_files(&self, recipe: &mut Recipe, path: &Path, name: &Path) -> Result<(), PrepareError> {
        let result = recipe.files.add_path(path, name, &self.event_files);
        result.map_err(|error| {
            UnplayableReason::CannotAddFile {
                path: path.into(),
                cause: error.to_string(),
            }
            .into()
        })
    }

    /// Locates the tools in `names` that the language table lists, and ignores the rest. A
    /// submitter can request only listed tools.
    fn locate_known_tools<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<Arc<Toolchain>>, PrepareError> {
        let tool_configs = names
            .into_iter()
            .filter_map(|name| Some((name, self.languages.find_tool_config(name)?)));
        tool_configs
            .map(|(name, tool_config)| {
                self.toolchains
                    .get_or_locate(name, tool_config)
                    .map_err(PrepareError::from)
            })
            .collect()
    }

    fn locate_user_tool(&self, program: &Path) -> Result<Arc<Toolchain>, PrepareError> {
        let tool_config = self
            .languages
            .find_tool_config(&program.file_name().unwrap_or_default().to_string_lossy());
        self.toolchains
            .get_or_locate(&program.to_string_lossy(), tool_config.unwrap_or_default())
            .map_err(PrepareError::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extra_arguments_are_passed_unchanged_with_or_without_shell() {
        let create_literal = |token: &str| CommandToken::Literal(token.into());
        let extra_arguments = ["a b".to_owned(), "$HOME;".to_owned()];
        for run in [
            vec![create_literal("printf"), create_literal("[%s]")],
            vec![
                create_literal("/bin/sh"),
                create_literal("-c"),
                CommandToken::Script("true; printf '[%s]'\n".into()),
            ],
        ] {
            let recipe = Recipe {
                run,
                ..Recipe::default()
            };
            let mut command = recipe
                .build_command_line(Path::new("."), Path::new("."))
                .unwrap();
            recipe
                .get_argument_style()
                .append_arguments(&mut command, &extra_arguments);
            let output = std::process::Command::new(&command[0])
                .args(&command[1..])
                .output()
                .unwrap();
            assert_eq!(output.stdout, b"[a b][$HOME;]");
        }
    }

    #[test]
    fn built_in_language_fingerprint_depends_on_revision_not_script_text() {
        let languages = LanguageTable::with_rows(LanguageTable::default()).languages;
        assert!(
            languages
                .values()
                .all(|language| language.revision.is_some())
        );
        let mut recipe = Recipe {
            language_name: "c".into(),
            revision: Some(1),
            run: vec![CommandToken::Template("{out}/bot".into())],
            ..Recipe::default()
        };
        for script in ["cc bot.c", "# Builds it.\ncc  bot.c"] {
            recipe.build = Some(script.into());
            assert_eq!(
                recipe.compute_fingerprint("files"),
                "1f13ea19e55f7cd665f1015bc64ee99f"
            );
        }
        recipe.revision = Some(2);
        assert_ne!(
            recipe.compute_fingerprint("files"),
            "1f13ea19e55f7cd665f1015bc64ee99f"
        );
    }
}
