//! Hints for failures that result from how the arena builds or runs a bot.

use std::fmt;

use super::quote_text;

/// The likely cause of a bot's failure. `Display` formats the cause and a suggested fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    /// A single-file bot needs this other file from the same directory.
    NeedsSiblingFile(String),
    /// The bot needs this file from its directory, but the file is ignored as documentation or an
    /// editor file.
    NeedsIgnoredFile(String),
    NeedsAtCoderLibrary,
    /// Rust source with no `Cargo.toml` uses a crate.
    NeedsManifest,
    /// `mcs` rejected the source, and no .NET SDK is installed as a fallback.
    NeedsDotnet,
    /// The bot imports this package, which is not installed.
    NeedsPackage(String),
    /// The name `referenced` differs only in letter case from the path `existing`.
    CaseMismatch {
        referenced: String,
        existing: String,
    },
    /// The bot failed while reading stdin after it had printed its reply.
    ReadsAfterReply,
    /// The bot runs the Windows command `pause`.
    PauseCommand,
    /// `package.json` is invalid. The value is the parse error and its location, if known.
    BadPackageJson(Option<String>),
    AbsolutePath(String),
    NoDisplay,
    BuildsAreOffline,
    NoSharedMemory,
    FileAccessDenied,
    NoSockets,
    SyscallDenied,
}

impl fmt::Display for Hint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeedsSiblingFile(name) => write!(
                formatter,
                "it seems to need {name}, but a bot given as one file can read only that file: \
                 put its files in a directory of their own, and name the directory as the bot"
            ),
            Self::NeedsIgnoredFile(name) => write!(
                formatter,
                "it seems to need {name}, but notes and editors' files are left out of a bot: \
                 give the file another name, such as data.txt"
            ),
            Self::NeedsAtCoderLibrary => formatter.write_str(
                "it needs the AtCoder library: download github.com/atcoder/ac-library, and add \
                 --include with the directory that holds `atcoder`",
            ),
            Self::NeedsManifest => formatter.write_str(
                "it seems to use a crate, but has no Cargo.toml to say which version: put it in a \
                 package (`cargo new`, then `cargo add` each crate), and name that directory as the bot",
            ),
            Self::NeedsDotnet => formatter.write_str(
                "mcs knows C# only up to version 7: for top-level statements or other newer C#, \
                 install the .NET SDK, so that dotnet is on PATH",
            ),
            Self::CaseMismatch { referenced, existing } => write!(
                formatter,
                "it names {}, but the file is called {}, and on Linux a name must match in letter \
                 case: correct the name, or rename the file",
                quote_text(referenced),
                quote_text(existing)
            ),
            Self::ReadsAfterReply => formatter.write_str(
                "it replied, and then read past the end of its input, as a final \
                 input(\"Press Enter\") does: remove that read, and exit after the reply",
            ),
            Self::PauseCommand => formatter.write_str(
                "it runs `pause`, a Windows command that fails here: remove system(\"pause\")",
            ),
            Self::NeedsPackage(name) => write!(
                formatter,
                "it imports {}, which is neither among its files nor installed here, and nothing \
                 is downloaded for a bot: put it in the bot's directory, or do without it. A Python \
                 package can also be installed where the arena runs",
                quote_text(name)
            ),
            Self::BadPackageJson(Some(parse_error)) => write!(
                formatter,
                "its package.json is not valid ({parse_error}): correct it. JSON has names in double \
                 quotes, no comments, and no comma before a closing bracket"
            ),
            Self::BadPackageJson(None) => formatter.write_str(
                "Node cannot read a package.json among its files: make it a JSON object, in which \
                 \"name\" and \"type\" are strings",
            ),
            Self::AbsolutePath(path) => write!(
                formatter,
                "it uses the absolute path {}, which lies outside its directory, where a bot has no \
                 files: use a bare file name, such as \"state.txt\"",
                quote_text(path).replace(r"\\", r"\")
            ),
            Self::NoDisplay => formatter.write_str(
                "it uses a toolkit for windows, such as tkinter, turtle, pygame or Swing, and a \
                 bot has no screen: take out the drawing and its imports",
            ),
            Self::BuildsAreOffline => formatter.write_str(
                "builds have no network: run `cargo vendor` in the package, and save what it \
                 prints as .cargo/config.toml",
            ),
            Self::NoSharedMemory => formatter.write_str(
                "multiprocessing needs /dev/shm or sockets, which the sandbox lacks, and a bot has \
                 one core anyway: do the work in one process",
            ),
            Self::FileAccessDenied => formatter.write_str(
                "the sandbox lets a bot read only its own files and write only in its working \
                 directory: use a bare file name, and name a directory as the bot if it has several \
                 files",
            ),
            Self::NoSockets => formatter.write_str(
                "the sandbox allows no sockets, and no reaching other processes or files: do \
                 without the network, and talk only through stdin and stdout",
            ),
            Self::SyscallDenied => formatter.write_str(
                "the sandbox may have refused a system call: keep to files, pipes, threads and \
                 child processes",
            ),
        }
    }
}
