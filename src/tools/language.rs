//! The table that configures how each language is built and run, and how each tool is located.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::files::{get_lowercase_extension, matches_glob};

/// The languages and tools from the built-in `languages.toml`, merged with the user's rows.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LanguageTable {
    pub languages: BTreeMap<String, LanguageConfig>,
    tools: BTreeMap<String, ToolConfig>,
    /// The names of the languages that the user defined. Lookups try them before the built-in ones.
    #[serde(skip)]
    user_languages: Vec<String>,
}

/// A `[languages.NAME]` row: how to recognize, build and run a bot in one language.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LanguageConfig {
    #[serde(default)]
    pub extensions: Vec<String>,
    /// The name or glob pattern of a file that identifies a directory as a project in this
    /// language. That file is then the entry point.
    pub manifest: Option<String>,
    #[serde(default)]
    pub tools: Vec<String>,
    pub build: Option<String>,
    /// A version number that is hashed into fingerprints instead of the text of `build`. Only
    /// built-in rows have one.
    pub revision: Option<u32>,
    /// Whether the build script's arguments include the user's `cxxflags`.
    #[serde(default)]
    pub takes_cxxflags: bool,
    /// Whether the build script's arguments include `-I` for each include directory.
    #[serde(default)]
    pub takes_include: bool,
    pub run: Vec<String>,
    /// The language to try if the build fails.
    pub otherwise: Option<String>,
}

/// A `[tools.NAME]` row: how to locate a compiler or interpreter, and its options and environment.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolConfig {
    pub names: Vec<String>,
    pub locate: Option<String>,
    /// Glob patterns for the paths that the tool may read while it is located in the sandbox, in
    /// addition to standard directories such as `bin` and `lib`. Each pattern is relative to the
    /// tool's installation prefix, is absolute, or starts with a `$VARIABLE`.
    pub installation: Vec<String>,
    /// The options to insert before a program's other arguments, keyed by program name.
    pub options: BTreeMap<String, Vec<String>>,
    pub environment: Vec<String>,
    pub out_of_memory: Option<String>,
    pub warm: bool,
    /// Whether the tool reads its own memory map or status in `/proc/self`.
    pub reads_own_maps: bool,
}

impl LanguageTable {
    /// Returns the built-in table merged with `user_table`, whose rows replace built-in rows of the
    /// same name.
    pub fn with_rows(mut user_table: Self) -> Self {
        // A user's row may be an edited copy of a built-in row, so it is fingerprinted by its
        // script text and not by `revision`.
        for language in user_table.languages.values_mut() {
            language.revision = None;
        }
        let built_in_toml = include_str!("languages.toml");
        let mut table: Self = toml::from_str(built_in_toml).expect("the built-in table is valid");
        table.user_languages = user_table.languages.keys().cloned().collect();
        table.languages.extend(user_table.languages);
        table.tools.extend(user_table.tools);
        table
    }

    pub fn find_by_source_file(&self, path: &Path) -> Option<&str> {
        let extension = get_lowercase_extension(path);
        self.find_language(|language| language.extensions.contains(&extension))
    }

    pub fn find_by_manifest(&self, path: &Path) -> Option<&str> {
        let name = path.file_name()?.to_str()?;
        self.find_language(|language| {
            let manifest = language.manifest.as_deref();
            manifest.is_some_and(|pattern| matches_glob(pattern, name))
        })
    }

    /// Returns the language whose `run` command passes the source file directly to `program`.
    fn find_by_exact_interpreter(&self, program: &str) -> Option<&str> {
        self.find_language(|language| {
            language.run.first().is_some_and(|first| first == program)
                && language.run.last().is_some_and(|last| last == "{source}")
        })
    }

    /// Returns the language that `program` interprets. Also accepts alternative interpreters such
    /// as `pypy3`, `python3.13` or `zsh`.
    pub fn find_by_interpreter(&self, program: &str) -> Option<&str> {
        let program = if program.starts_with("python2") {
            "python2"
        } else {
            program
        };
        let is_same_tool = |other_program: &str| {
            let has_name = |tool: &ToolConfig, name: &str| {
                tool.names.iter().any(|pattern| matches_glob(pattern, name))
            };
            self.tools
                .values()
                .any(|tool| has_name(tool, program) && has_name(tool, other_program))
        };
        self.find_by_exact_interpreter(program).or_else(|| {
            self.find_language(|language| match &language.run[..] {
                [first, .., last] => last == "{source}" && is_same_tool(first),
                _ => false,
            })
        })
    }

    fn find_language(&self, predicate: impl Fn(&LanguageConfig) -> bool) -> Option<&str> {
        self.user_languages
            .iter()
            .chain(self.languages.keys())
            .find(|&name| predicate(&self.languages[name]))
            .map(String::as_str)
    }

    /// Returns the config for the bare program name `name`. A tool that a language lists but that
    /// has no row gets the default config.
    pub fn find_tool_config(&self, name: &str) -> Option<ToolConfig> {
        let is_listed = || {
            self.languages
                .values()
                .any(|language| language.tools.iter().any(|tool| tool == name))
        };
        let config = self
            .tools
            .values()
            .find(|tool| tool.names.iter().any(|pattern| matches_glob(pattern, name)))
            .cloned();
        config
            .or_else(|| is_listed().then(ToolConfig::default))
            .filter(|_| !name.contains('/'))
    }
}
