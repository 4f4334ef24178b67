//! Scans the source files of a directory and builds the graph of their imports.

use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::shebang;
use super::source_scan::{LanguageFamily, SourceScan};
use crate::files::{self, BotFiles};
use crate::tools::LanguageTable;

/// The maximum number of source files that are scanned, in order of increasing directory depth.
const MAX_SOURCE_FILES: usize = 1000;

/// A scanned source file of a submission.
pub struct SourceFile {
    pub path: PathBuf,
    /// The language name. Empty for a header, or for a script whose language is not in the language
    /// table.
    pub language: String,
    pub scan: SourceScan,
}

/// The source files of a submission and the import relations between them.
pub struct ImportGraph<'a> {
    pub files: &'a BotFiles,
    pub(super) sources: Vec<SourceFile>,
    /// For each element of `sources`, the indices of its direct dependencies.
    dependency_indices: Vec<Vec<usize>>,
}

impl SourceFile {
    /// Reads and scans `path`. Returns `None` if it is not a source file, a header or a script with
    /// a `#!` line.
    fn read_and_scan(
        path: &Path,
        files: &BotFiles,
        languages: &LanguageTable,
    ) -> io::Result<Option<Self>> {
        let extension_language = languages.find_by_source_file(path);
        let is_header = files::is_header(path);
        if extension_language.is_none() && !is_header && path.extension().is_some() {
            return Ok(None);
        }
        if path.extension().is_none() && shebang::parse_tokens(&files.read_head(path)?).is_empty() {
            return Ok(None);
        }
        let text = files.read_text(path)?;
        let language = extension_language.or_else(|| shebang::detect_language(&text, languages));
        let language = language.unwrap_or_default().to_owned();
        let family = match &*files::get_lowercase_extension(path) {
            _ if is_header => LanguageFamily::Native,
            "ipynb" => LanguageFamily::Python,
            _ => LanguageFamily::from_language(&language),
        };
        Ok(Some(Self {
            path: path.into(),
            language,
            scan: SourceScan::new(path, family, &text),
        }))
    }

    fn has_dependency_on(&self, other: &Self) -> bool {
        let (own_scan, other_scan) = (&self.scan, &other.scan);
        let is_imported = other_scan
            .exported_names
            .iter()
            .any(|name| own_scan.imported_names.contains(name));
        own_scan.family == other_scan.family && self.path != other.path && is_imported
    }
}

impl<'a> ImportGraph<'a> {
    pub fn new(files: &'a BotFiles, languages: &LanguageTable) -> io::Result<Self> {
        let project_files = files
            .iter_regular_files()
            .filter(|path| !files::is_in_ignored_directory(path));
        let mut sources = Vec::new();
        for path in project_files.sorted_by_key(|path| path.components().count()) {
            sources.extend(SourceFile::read_and_scan(path, files, languages)?);
            if sources.len() == MAX_SOURCE_FILES {
                break;
            }
        }
        let dependency_indices = sources
            .iter()
            .map(|importer| {
                sources
                    .iter()
                    .positions(|other| importer.has_dependency_on(other))
                    .collect()
            })
            .collect();
        Ok(Self {
            files,
            sources,
            dependency_indices,
        })
    }

    pub(super) fn get_source(&self, path: &Path) -> Option<&SourceFile> {
        self.sources.iter().find(|source| source.path == path)
    }

    pub fn get_language(&self, path: &Path) -> Option<&str> {
        self.get_source(path).map(|source| &*source.language)
    }

    /// Returns the transitive dependencies of the source at `path`, in breadth-first order.
    pub(super) fn list_dependencies(&self, path: &Path) -> Vec<&SourceFile> {
        let start_index = self.sources.iter().position(|source| source.path == path);
        let mut queue = Vec::from_iter(start_index);
        let mut is_visited: Vec<bool> = (0..self.sources.len())
            .map(|index| Some(index) == start_index)
            .collect();
        let mut queue_position = 0;
        while let Some(&importer_index) = queue.get(queue_position) {
            for &dependency_index in &self.dependency_indices[importer_index] {
                if !std::mem::replace(&mut is_visited[dependency_index], true) {
                    queue.push(dependency_index);
                }
            }
            queue_position += 1;
        }
        queue
            .iter()
            .skip(1)
            .map(|&index| &self.sources[index])
            .collect()
    }

    /// Returns whether `entry` or one of its dependencies mentions a path in a Python virtual
    /// environment or a Cargo `target` directory.
    pub fn has_generated_path_reference(&self, entry: &Path) -> bool {
        let generated_paths = ["target/", "site-packages", "bin/activate", "bin/python"];
        let mut program_sources = self
            .get_source(entry)
            .into_iter()
            .chain(self.list_dependencies(entry));
        program_sources.any(|source| {
            generated_paths
                .iter()
                .any(|generated_path| source.scan.code.contains(generated_path))
        })
    }
}
