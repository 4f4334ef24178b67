//! Describes the host's compilers, interpreters and other programs, without running them.
//!
//! The entry type is [`LanguageTable`], which says how each language is recognized, built and run,
//! and has a [`ToolConfig`] for each tool. [`find_on_path`] locates a program, and [`SubmissionPaths`]
//! decides whether that program may run outside the sandbox.

mod language;
mod search_path;
mod trust;

pub use self::language::{LanguageTable, ToolConfig};
pub use self::search_path::{
    UTILITY_DIRECTORIES, find_on_path, list_search_directories, list_system_directories,
};
pub use self::trust::{SubmissionPaths, find_venv_config};
