//! Creates the recipe of a directory that has no `run` command, by detecting its manifest or entry
//! point.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{CommandToken, Recipe};
use crate::bot::BotSpec;
use crate::build::entry_point::{self, EntrySelection, ImportGraph, java, native, python};
use crate::build::error::ToolError;
use crate::build::{Builder, PrepareError, UnplayableReason};
use crate::files::BotFiles;

impl Builder {
    pub(super) fn create_directory_recipe(
        &self,
        spec: &BotSpec,
        directory: &Path,
        mut recipe: Recipe,
    ) -> Result<Recipe, PrepareError> {
        recipe.files = BotFiles::new_skipping_generated();
        self.add_files(&mut recipe, directory, Path::new(""))?;
        let nested_root = entry_point::find_nested_root(&recipe.files);
        if !nested_root.as_os_str().is_empty() {
            return self.create_subdirectory_recipe(spec, directory, &nested_root);
        }
        let Some((manifest, language)) = self.find_language_manifest(&recipe.files)? else {
            return self.create_recipe_from_sources(spec, directory, recipe);
        };
        let project = Recipe {
            source: Some(manifest.clone()),
            ..recipe.clone()
        };
        match self.create_language_recipe(project, language) {
            // A project that names no SDK is for .NET Framework, which Mono implements.
            Err(
                missing_tool_error @ PrepareError::Unplayable(UnplayableReason::Tool {
                    tool: ToolError::Missing(_),
                }),
            ) if language == "dotnet"
                && !recipe
                    .files
                    .read_text(&manifest)
                    .is_ok_and(|text| text.contains("Sdk")) =>
            {
                self.create_recipe_from_sources(spec, directory, recipe)
                    .or(Err(missing_tool_error))
            }
            project => project,
        }
    }

    fn create_recipe_from_sources(
        &self,
        spec: &BotSpec,
        directory: &Path,
        mut recipe: Recipe,
    ) -> Result<Recipe, PrepareError> {
        let files = recipe.files.clone();
        let graph = ImportGraph::new(&files, &self.languages)
            .map_err(|error| PrepareError::from_file_error(UnplayableReason::CannotRead, error))?;
        let selection = entry_point::select_entry_point(&graph);
        let entries = match &selection {
            EntrySelection::Conventional(entry) | EntrySelection::Inferred(entry) => {
                std::slice::from_ref(entry)
            }
            EntrySelection::Ambiguous(entries) => entries,
            EntrySelection::NotFound => &[],
        };
        let projects = entries
            .iter()
            .map(|entry| entry_point::find_project_directory(entry, &files, &self.languages));
        if let Ok(Some(project)) = projects.dedup().exactly_one() {
            return self.create_subdirectory_recipe(spec, directory, &project);
        }
        if entries
            .iter()
            .any(|entry| graph.has_generated_path_reference(entry))
        {
            recipe.files = BotFiles::default();
            self.add_files(&mut recipe, directory, Path::new(""))?;
        }

        let build_file_recipe = self.create_build_file_recipe(&recipe, entries, &graph);
        let is_nested = |entry: &PathBuf| entry.components().count() > 1;
        if build_file_recipe.is_none()
            && entries.iter().all(is_nested)
            && let Some(program) = find_prebuilt_program(&files)?
        {
            return self.create_file_recipe(recipe, &directory.join(program), program);
        }
        match selection {
            EntrySelection::Conventional(entry) => {
                let entry_recipe =
                    self.create_entry_point_recipe(recipe, directory, &entry, &graph);
                combine_with_fallback(entry_recipe, build_file_recipe)
            }
            EntrySelection::Inferred(entry) => {
                recipe.is_source_inferred = true;
                let entry_recipe =
                    self.create_entry_point_recipe(recipe, directory, &entry, &graph);
                match build_file_recipe {
                    Some(primary_recipe) => {
                        combine_with_fallback(primary_recipe, Some(entry_recipe))
                    }
                    None => entry_recipe,
                }
            }
            EntrySelection::Ambiguous(entries) => build_file_recipe.unwrap_or_else(|| {
                Err(entry_point::explain_ambiguous_entry(entries, &files).into())
            }),
            EntrySelection::NotFound => Err(entry_point::explain_missing_entry(&files).into()),
        }
    }

    /// Creates the recipe with `subdirectory` as the bot's root. Reported paths remain relative to
    /// `directory`.
    fn create_subdirectory_recipe(
        &self,
        spec: &BotSpec,
        directory: &Path,
        subdirectory: &Path,
    ) -> Result<Recipe, PrepareError> {
        match self.create_path_recipe(spec, &directory.join(subdirectory)) {
            Ok(recipe) => Ok(recipe.with_root_prefix(subdirectory)),
            Err(PrepareError::Unplayable(reason)) => Err(reason.prefix_paths(subdirectory).into()),
            Err(error) => Err(error),
        }
    }

    fn find_language_manifest(
        &self,
        files: &BotFiles,
    ) -> Result<Option<(PathBuf, &str)>, UnplayableReason> {
        let names = files.list_top_level_files().into_iter();
        let mut manifests = names
            .filter_map(|name| Some((name.to_owned(), self.languages.find_by_manifest(name)?)))
            .min_set_by_key(|(name, _)| crate::files::is_test(name));
        if manifests.len() > 1 {
            let names = manifests.into_iter().map(|(name, _)| name);
            return Err(UnplayableReason::AmbiguousManifest(names.collect()));
        }
        Ok(manifests.pop())
    }

    /// Creates the recipe that builds with make or CMake. Returns `None` unless all `entries` are C
    /// or C++ and there is a Makefile or a `CMakeLists.txt`.
    fn create_build_file_recipe(
        &self,
        recipe: &Recipe,
        entries: &[PathBuf],
        graph: &ImportGraph,
    ) -> Option<Result<Recipe, PrepareError>> {
        let languages = entries.iter().map(|entry| graph.get_language(entry));
        let languages: Vec<&str> = languages.collect::<Option<_>>()?;
        if !languages.iter().all(|name| ["c", "cpp"].contains(name)) {
            return None;
        }
        let language = languages.into_iter().max()?;
        let (file, build_tool) = native::find_build_file(graph)?;
        let recipe = Recipe {
            source: Some(file.into()),
            ..recipe.clone()
        };
        Some(
            self.create_language_recipe(recipe, build_tool)
                .map(|recipe| Recipe {
                    kind: language.into(),
                    ..recipe
                }),
        )
    }

    /// Creates the recipe that builds `entry` with its language's script, and passes it the
    /// locations of the program's other files.
    fn create_entry_point_recipe(
        &self,
        recipe: Recipe,
        directory: &Path,
        entry: &Path,
        graph: &ImportGraph,
    ) -> Result<Recipe, PrepareError> {
        let mut recipe = self.create_file_recipe(recipe, &directory.join(entry), entry)?;
        match &*recipe.language_name {
            "c" | "cpp" => {
                recipe
                    .set_path_list_variable("HELPERS", &native::list_linked_sources(entry, graph));
                recipe.set_path_list_variable(
                    "HEADER_FOLDERS",
                    &native::list_include_directories(graph),
                );
            }
            "java" => {
                let class_path = java::build_class_path(graph);
                recipe.set_path_list_variable("HELPERS", &java::list_extra_sources(entry, graph));
                recipe
                    .set_path_list_variable("SOURCE_ROOT", &[java::find_source_root(entry, graph)]);
                recipe.set_path_list_variable("JARS", &class_path);
                if let Some(option_index) =
                    recipe.run.iter().position(|token| token.is_template("-cp"))
                    && let Some(CommandToken::Template(classes)) =
                        recipe.run.get(option_index + 1).cloned()
                {
                    recipe.run[option_index + 1] = CommandToken::ClassPath(classes, class_path);
                }
            }
            "python" => {
                if let Some(arguments) = python::build_module_arguments(entry, graph) {
                    recipe.run.truncate(1);
                    recipe
                        .run
                        .extend(arguments.into_iter().map(CommandToken::Literal));
                    recipe.fallback_language = None;
                }
            }
            _ => {}
        }
        Ok(recipe)
    }
}

/// Returns `primary`, with `fallback` as the alternative to try if its build fails. An unplayable
/// recipe, such as one with a missing tool, is skipped.
fn combine_with_fallback(
    primary: Result<Recipe, PrepareError>,
    fallback: Option<Result<Recipe, PrepareError>>,
) -> Result<Recipe, PrepareError> {
    match (primary, fallback) {
        (Ok(primary), Some(Ok(fallback))) => Ok(Recipe {
            alternative: Some(Box::new(fallback)),
            ..primary
        }),
        (Err(PrepareError::Unplayable(_)), Some(fallback)) => fallback,
        (_, Some(Err(PrepareError::Host(error)))) => Err(error.into()),
        (primary, _) => primary,
    }
}

/// Returns the top-level file named exactly `main` or `bot`, if there is one. Fails if both exist.
fn find_prebuilt_program(files: &BotFiles) -> Result<Option<&'static Path>, UnplayableReason> {
    let names = ["bot", "main"].map(Path::new).into_iter();
    let program = names
        .filter(|name| files.has_regular_file(name))
        .at_most_one();
    program.map_err(|programs| {
        UnplayableReason::AmbiguousEntryPoint(programs.map(PathBuf::from).collect())
    })
}
