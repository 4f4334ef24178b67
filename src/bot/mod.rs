//! A bot as the user names it, before it is built.
//!
//! The entry type is [`BotSpec`], which is parsed from a command-line argument or a config. It combines
//! a [`BotSource`], such as a path, a command or a git [`Revision`], with the bot's [`Parameters`].

mod parameters;
mod parser;
mod revision;
mod spec;

pub use self::parameters::Parameters;
pub use self::revision::{Checkout, Revision, RevisionError, RevisionListing};
pub use self::spec::{
    BotSource, BotSpec, assign_unique_names, find_path_in_token, has_path_syntax,
};
