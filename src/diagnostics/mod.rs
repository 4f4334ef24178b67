//! Explains a failed build or run from the program's stderr and source.
//!
//! The entry type is [`HintContext`], which holds what is known about one bot and turns its stderr into
//! a `Hint`. It matches the messages of compilers and runtimes with [`ErrorPattern`].

mod absolute_paths;
mod error_patterns;
pub mod hints;

pub use self::error_patterns::{ErrorPattern, find_main_error_line};
pub use self::hints::HintContext;
