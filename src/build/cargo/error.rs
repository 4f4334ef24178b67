//! Errors in resolving the dependencies of a submitted Cargo package.

use std::path::PathBuf;

use super::MAX_PACKAGES;

/// An invalid or unsupported manifest, lockfile or workspace layout in a submitted Cargo package.
#[derive(Clone, Debug, thiserror::Error)]
pub enum PackageError {
    #[error("cannot read its {}: {cause}", file.display())]
    Unreadable { file: PathBuf, cause: String },
    #[error(
        "its {} takes {name} from {origin}, but only crates.io is fetched from; use a version from \
         there, or run `mkdir -p .cargo && cargo vendor > .cargo/config.toml` in the package",
        file.display()
    )]
    UnsupportedSource {
        file: PathBuf,
        name: String,
        origin: String,
    },
    #[error(
        "its {} names the directory {}, which is not a package inside the bot's directory (links are not \
         followed); copy it in, and give its path from there",
        file.display(),
        path.display()
    )]
    OutsideBotDirectory { file: PathBuf, path: PathBuf },
    #[error(
        "the workspace's {} has the path dependency {}, which is not a package inside the workspace \
         (symlinks are not followed); move the package below the workspace root",
        file.display(),
        path.display()
    )]
    OutsideWorkspace { file: PathBuf, path: PathBuf },
    #[error(
        "the workspace's {} has the path dependency {}, which may belong to another bot: it is part \
         of one, has a binary, or is not a listed member. To share a library, declare it under \
         [workspace.dependencies] in the root's Cargo.toml",
        file.display(),
        path.display()
    )]
    PrivatePackage { file: PathBuf, path: PathBuf },
    #[error(
        "the workspace has {} binaries: {}. Name one member's directory as the bot, or set \
         default-members under [workspace]",
        .0.len(),
        .0.join(", ")
    )]
    MultipleBinaries(Vec<String>),
    #[error("no member of the workspace has a binary; add a src/main.rs to one")]
    NoBinary,
    #[error("its Cargo.toml has a [replace]; use [patch.crates-io] with a path inside the package")]
    UnsupportedReplace,
    #[error("it has over {MAX_PACKAGES} packages; leave out those that it does not need")]
    TooManyPackages,
}
