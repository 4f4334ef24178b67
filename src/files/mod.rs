//! Classifies, lists and decodes files, without knowing what uses them.
//!
//! `file_kind` classifies a file, for example as a [`FileKind`], using the helpers in `paths`.
//! [`BotFiles`] lists, hashes and copies the files of a bot. `signature` recognizes the arena's own
//! output by its content. `text_file::TextFile` reads a user's text file and reports errors at their
//! position.

mod bot_files;
mod build_references;
mod file_kind;
mod paths;
pub mod signature;
pub mod source_encoding;
pub mod text_file;

pub use self::bot_files::{BotFiles, MAX_FILE_COUNT, MAX_TOTAL_BYTES, read_file_head};
pub use self::build_references::BuildFileKind;
pub use self::file_kind::*;
pub use self::paths::*;
