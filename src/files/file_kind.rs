//! Classifies files and directories.
//!
//! [`FileKind`] decides what an import contains, the predicates from [`is_header`] to [`is_test`]
//! decide which source is the entry point, and the remaining predicates decide which files a
//! fingerprint omits. A change to a list therefore changes imports, entry points or fingerprints.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::paths::{
    get_file_stem, get_parent_directory, has_extension, has_matching_component, has_stem,
    is_hidden, is_in_exact_list, is_in_list,
};
use super::signature::OutputKind;

/// The makefile names, in the order in which `make` searches for them.
pub const MAKEFILE_NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

const ARCHIVE_EXTENSIONS: &str = "zip tar tgz gz rar 7z bz2 tbz2 xz txz zst";
const DATA_EXTENSIONS: &str = "txt csv tsv xlsx ods json toml yml yaml xml db dat log";
/// The document, image and video formats that both [`FileKind`] and [`is_document`] recognize.
const DOCUMENT_EXTENSIONS: &str =
    "pdf doc docx odt rtf pages tex html htm ppt pptx png jpg jpeg gif mp4 mov";
const HEADER_EXTENSIONS: &str = "h hh hpp hxx h++ inl ipp tcc tpp";
/// Patterns of directories that contain third-party code, tests or build output.
const IGNORED_DIRECTORIES: &str = ".* node_modules site-packages venv *.egg-info test tests \
    __tests__ spec coverage htmlcov target build out obj dist cmake-build-* cmakefiles gradle \
    *.tests";
/// Patterns of directories whose sources are selected as the entry point only if there is no other
/// candidate.
const LOW_PRIORITY_DIRECTORIES: &str = "bin old backup* archive example* sample* starter* \
    doc docs vendor third*party external";
const CONFIG_FILE_PATTERNS: &str = ".* *.config.* *.conf.js *.setup.[jt]s *.d.ts gulpfile.* \
    gruntfile.* setup.py conftest.py noxfile.py fabfile.py build.rs makefile.pl build.sh \
    compile.sh install.sh setup.sh clean.sh submit.sh configure gradlew mvnw module-info.java \
    package-info.java assemblyinfo.cs";
/// The names of files and directories that version control systems, editors and linters create.
/// Vim creates `4913` to test whether a directory is writable.
const TOOL_FILE_NAMES: &str = ".hg .svn .bzr .jj .pijul _darcs CVS .github .gitignore \
    .gitattributes .gitmodules .gitkeep .hgignore .idea .fleet .vscode .vs .history \
    .editorconfig .netrwhist Session.vim .dir-locals.el .projectile .ipynb_checkpoints \
    .mypy_cache .pytest_cache .ruff_cache .directory 4913";
const EDITOR_SUFFIXES: &str = "~ .kate-swp ___jb_tmp___ ___jb_old___ .iml .code-workspace \
    .sublime-workspace";
/// A bot's data files may also have these extensions, so a file counts as a backup only if its
/// original is in the same directory.
const BACKUP_EXTENSIONS: &str = "bak orig rej save swp tmp";
const DOC_STEMS: &str = "readme license licence unlicense copying notice authors changelog \
    notes todo";

/// The role of a file in a submission, inferred from its name.
#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    /// Documents and media, which no program is expected to read.
    Documentation,
    /// A file that a program may read, but that is not itself a program.
    Data,
    Archive,
    /// Any other file, which may be a program.
    Code,
}

impl FileKind {
    pub fn from_path(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        match path {
            _ if has_extension(path, ARCHIVE_EXTENSIONS) => Self::Archive,
            _ if has_extension(path, DOCUMENT_EXTENSIONS)
                || has_extension(path, "md heic svg url")
                || has_stem(path, "readme license licence") =>
            {
                Self::Documentation
            }
            _ if has_extension(path, DATA_EXTENSIONS) || path.iter().any(is_hidden) => Self::Data,
            _ => Self::Code,
        }
    }

    pub fn is_document(self) -> bool {
        matches!(self, Self::Documentation | Self::Data)
    }
}

pub fn is_header(path: &Path) -> bool {
    has_extension(path, HEADER_EXTENSIONS)
}

/// Returns whether `path` has the extension of a document, an image or a video.
pub fn is_document(path: &Path) -> bool {
    has_extension(path, DOCUMENT_EXTENSIONS) || has_extension(path, "odp xlsx")
}

pub fn is_in_ignored_directory(path: &Path) -> bool {
    has_matching_component(get_parent_directory(path), IGNORED_DIRECTORIES)
}

pub fn is_in_low_priority_directory(path: &Path) -> bool {
    has_matching_component(get_parent_directory(path), LOW_PRIORITY_DIRECTORIES)
}

/// Returns whether `path` has a hidden component or is in `node_modules`.
pub fn is_tool_managed(path: &Path) -> bool {
    has_matching_component(path, ".* node_modules")
}

pub fn is_config_file(path: &Path) -> bool {
    has_matching_component(
        path.file_name().unwrap_or_default().as_ref(),
        CONFIG_FILE_PATTERNS,
    )
}

pub fn is_test(path: &Path) -> bool {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[Tt]est(s|er|ing)?($|[-_.0-9A-Z])|[-_.]([Tt]ests?|spec)$|Test(s|er)?$")
            .expect("the pattern is valid")
    });
    TEST.is_match(&get_file_stem(path))
}

/// Returns whether `name` is metadata or a cache created by git, an archiver, a file manager or an
/// interpreter.
pub fn is_system_artifact(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let artifact_names = ".git .DS_Store __MACOSX __pycache__ Thumbs.db desktop.ini";
    name.starts_with("._") || is_in_exact_list(&name, artifact_names)
}

/// Returns whether an editor or a version control system created `path`, based on its name.
pub fn is_tool_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_emacs_file = name.starts_with(".#") || (name.starts_with('#') && name.ends_with('#'));
    // Vim names swap files `.swp`, `.swo` and so on, and nano also uses `.swp` for its lock files.
    let is_swap_file = name.starts_with('.')
        && name
            .rsplit_once(".sw")
            .is_some_and(|(_, swap_suffix)| swap_suffix.len() == 1 || swap_suffix == "px");
    is_emacs_file
        || is_swap_file
        || is_in_exact_list(&name, TOOL_FILE_NAMES)
        || EDITOR_SUFFIXES
            .split(' ')
            .any(|suffix| name.ends_with(suffix))
        || is_backup(path)
}

fn is_backup(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let original = path.with_extension("");
    // nano appends a number to every backup after the first: `bot.py.save.1`.
    if extension.parse::<u8>().is_ok() && original.extension() == Some("save".as_ref()) {
        return is_backup(&original);
    }
    is_in_exact_list(&extension, BACKUP_EXTENSIONS) && original.is_file()
}

/// Returns whether `path` has the name of a documentation file, such as a README or a licence.
pub fn is_doc_file(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_licence = stem.starts_with("license-") || stem.starts_with("licence-");
    let has_doc_extension =
        extension.is_empty() || is_in_exact_list(extension, "txt rst org adoc pdf");
    is_in_exact_list(extension, "md markdown")
        || ((is_licence || is_in_exact_list(stem, DOC_STEMS)) && has_doc_extension)
}

/// Returns whether `path` has the name of a documentation directory, which is ignored unless it
/// contains an included file.
pub fn is_doc_directory(path: &Path) -> bool {
    is_in_list(path.file_name().unwrap_or_default(), "doc docs notes")
}

/// Returns whether the regular file at `path` is an HTML report or a results file that the arena
/// wrote.
pub fn is_arena_output(path: &Path) -> bool {
    OutputKind::detect_from_file(path).is_some()
}

/// Returns whether `path` is part of a Python virtual environment or is a Cargo package's `target`
/// directory. The root of a virtual environment does not match, because it may also contain the
/// author's sources.
pub fn is_generated(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let marker_file = match &*name.to_lowercase() {
        "target" => "Cargo.toml",
        "bin" | "scripts" | "lib" | "lib64" | "include" | "share" | "pyvenv.cfg" => "pyvenv.cfg",
        _ => return false,
    };
    path.with_file_name(marker_file).is_file()
}

/// Returns whether `directory` is a vendored Cargo package. Cargo verifies all of its files against
/// `.cargo-checksum.json`, so none may be ignored.
pub fn is_vendored(directory: &Path) -> bool {
    directory.join(".cargo-checksum.json").is_file()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn import_entry_point_and_fingerprint_classify_documents_separately() {
        for (name, expected) in [
            ("Report.PDF", [true, true, false]),
            ("notes.pdf", [true, true, true]),
            ("design.md", [true, false, true]),
            ("slides.odp", [false, true, false]),
            ("LICENSE-MIT", [false, false, true]),
            ("weights.txt", [false, false, false]),
        ] {
            let path = Path::new(name);
            let is_documentation = FileKind::from_path(path) == FileKind::Documentation;
            assert_eq!(
                [is_documentation, is_document(path), is_doc_file(path)],
                expected,
                "{name}"
            );
        }
    }

    #[test]
    fn tool_file_names_are_case_sensitive() {
        let names = ["CVS", "cvs", "4913", "bot.py~", "bot.py"];
        assert_eq!(
            names.map(|name| is_tool_file(name.as_ref())),
            [true, false, true, true, false]
        );
    }
}
