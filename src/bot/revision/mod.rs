//! Resolves `PATH@REVISION` to a file or a directory at a git revision.
//!
//! [`Revision`] is the entry type: a path and the hash of a git tree, read through a
//! [`Repository`]. A `Checkout` extracts a revision's files into a temporary directory, and a
//! `RevisionListing` lists them across submodules.

mod checkout;
mod git;
mod listing;
mod unpack;
mod version_order;

use std::io;
use std::path::{Component, Path, PathBuf};

use bytesize::ByteSize;
use glob::Pattern;
use itertools::Itertools;

pub use self::checkout::Checkout;
use self::git::{Repository, TreeEntryKind};
pub use self::listing::RevisionListing;
use crate::files::{MAX_FILE_COUNT, MAX_TOTAL_BYTES, expand_home};
use crate::model::quote_text;
use crate::process::HostError;

/// A file or a directory at a resolved git revision.
#[derive(Clone)]
pub struct Revision {
    /// The path in the work tree, which may no longer exist there.
    pub path: PathBuf,
    /// The revision as the user wrote it, or the tag that matched the user's pattern.
    pub label: String,
    pub is_directory: bool,
    /// Command-line arguments. If there are any, `path` is run as a command, as it would be in the
    /// work tree.
    pub arguments: Vec<String>,
    repository: Repository,
    /// The hash of the git tree. It is resolved when the bot is specified, so a commit during the
    /// event has no effect.
    pub tree: String,
    /// `path` relative to the repository root. `canonical_path` is its absolute form, with symlinks
    /// resolved.
    relative_path: PathBuf,
    canonical_path: PathBuf,
}

/// An error in resolving or extracting a git revision.
#[derive(Debug, thiserror::Error)]
pub enum RevisionError {
    #[error("git is needed to read a revision; install it, or check the path")]
    NoGit,
    #[error(
        "{} is in no git repository that can be read; check the path, or run `git init` and commit \
         the bot. Git says: {stderr}",
        directory.display()
    )]
    NoRepository { directory: PathBuf, stderr: String },
    #[error(
        "git knows no revision {}; name a commit, a branch or a tag that `git log --all` shows, or \
         make the first commit",
        quote_text(.0)
    )]
    NoRevision(String),
    #[error(
        "{} is not in the revision {}; commit it, or give the path that it had there",
        path.display(), quote_text(label)
    )]
    PathNotFound { path: PathBuf, label: String },
    #[error(
        "no tag that matches {} has {}; `git tag` lists the tags",
        quote_text(pattern), path.display()
    )]
    NoTag { path: PathBuf, pattern: String },
    #[error("{} is a link in that revision; name what it leads to", .0.display())]
    Symlink(PathBuf),
    #[error(
        "{0:?} is a submodule, whose files are not in the revision; check the revision out with `git \
         worktree add` and `git submodule update --init`, and name that directory"
    )]
    Submodule(PathBuf),
    #[error(
        "{0:?} is kept in Git LFS, so the revision has only a pointer to it; check the revision out \
         with `git worktree add`, and name that copy"
    )]
    Lfs(PathBuf),
    #[error("the revision holds {0:?}, which git would not check out; commit the bot without it")]
    InvalidEntry(PathBuf),
    #[error(
        "it is over the limit of {} in {MAX_FILE_COUNT} files; name a smaller directory",
        ByteSize(MAX_TOTAL_BYTES)
    )]
    TooLarge,
    #[error(
        "the repository lacks a part of that revision, and the arena fetches nothing; in a partial \
         clone check the revision out once, and otherwise run `git fsck`"
    )]
    Incomplete,
    #[error(
        "the submodule {path:?} lacks the commit {commit}, which has the revision's headers; run \
         `git fetch` in the submodule"
    )]
    MissingSubmoduleCommit { path: PathBuf, commit: String },
    #[error(
        "--cxxflags names {0:?}, which has the work tree's files and not the revision's; pass the \
         directory with --include, and give `-include` a path relative to it"
    )]
    WorkTreeFlag(PathBuf),
    #[error("cannot read the revision: {0}")]
    Io(#[from] io::Error),
    #[error("cannot read the revision: {0}")]
    Host(#[from] HostError),
}

impl Revision {
    /// Resolves `spec`, of the form `PATH@REVISION`, to one revision or to all tags that match a
    /// pattern. Both parts may contain `@`, so every split is tried, starting with those whose path
    /// exists.
    pub fn resolve_spec(spec: &str, base: &Path) -> Result<Vec<Self>, RevisionError> {
        let candidates =
            iterate_spec_splits(spec).map(|(path, label)| (base.join(expand_home(path)), label));
        let mut first_error = None;
        for (path, label) in candidates.sorted_by_key(|(path, _)| !path.exists()) {
            match RepositoryPath::from_path(path)
                .and_then(|repository_path| repository_path.resolve_label(label))
            {
                Ok(revisions) => return Ok(revisions),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| RevisionError::NoRevision(String::new())))
    }

    /// Returns the last component of `canonical_path`, or `bot` if it has none.
    pub fn get_file_name(&self) -> &Path {
        Path::new(self.canonical_path.file_name().unwrap_or("bot".as_ref()))
    }

    pub fn get_canonical_path(&self) -> &Path {
        &self.canonical_path
    }

    pub fn format_spec(&self) -> String {
        format!("{}@{}", self.path.display(), self.label)
    }
}

/// Returns every split of `spec` at an `@` into a path and a revision, longest path first.
pub fn iterate_spec_splits(spec: &str) -> impl Iterator<Item = (&str, &str)> {
    let separator_offsets = spec.rmatch_indices('@').map(|(offset, _)| offset);
    separator_offsets
        .map(|offset| (&spec[..offset], &spec[offset + 1..]))
        .filter(|(path, label)| !path.is_empty() && !label.is_empty() && !label.starts_with('{'))
}

/// A path in a repository, which need not exist in the work tree.
struct RepositoryPath {
    path: PathBuf,
    repository: Repository,
    relative_path: PathBuf,
    canonical_path: PathBuf,
}

impl RepositoryPath {
    fn from_path(path: PathBuf) -> Result<Self, RevisionError> {
        let absolute = std::path::absolute(&path)?;
        let directory = absolute.ancestors().find(|directory| directory.is_dir());
        let directory = directory.unwrap_or(Path::new("/"));
        let remainder = absolute.strip_prefix(directory).map_err(io::Error::other)?;
        if remainder.components().contains(&Component::ParentDir) {
            return Err(io::Error::other("write its path without `..`").into());
        }
        let directory = directory.canonicalize()?;
        let (repository, prefix) = Repository::discover_from_directory(&directory)?;
        Ok(Self {
            relative_path: prefix.iter().chain(remainder).collect(),
            canonical_path: directory.iter().chain(remainder).collect(),
            path,
            repository,
        })
    }

    fn resolve_label(&self, label: &str) -> Result<Vec<Revision>, RevisionError> {
        // Branch and tag names cannot contain these glob characters.
        let is_pattern = label.contains(['*', '?', '[']) && !label.contains('{');
        let Some(pattern) = Pattern::new(label).ok().filter(|_| is_pattern) else {
            return Ok(vec![self.resolve_revision(label, label)?]);
        };
        let mut revisions = Vec::new();
        let tags = self.repository.list_tags()?;
        for tag in tags.iter().filter(|tag| pattern.matches(tag)) {
            match self.resolve_revision(&format!("refs/tags/{tag}"), tag) {
                Err(RevisionError::PathNotFound { .. } | RevisionError::NoRevision(_)) => {}
                revision => revisions.push(revision?),
            }
        }
        if revisions.is_empty() {
            return Err(RevisionError::NoTag {
                path: self.path.clone(),
                pattern: label.into(),
            });
        }
        Ok(revisions)
    }

    fn resolve_revision(&self, revision: &str, label: &str) -> Result<Revision, RevisionError> {
        let (path, label) = (self.path.clone(), label.to_owned());
        let Some(tree) = self.repository.resolve_tree_hash(revision)? else {
            return Err(RevisionError::NoRevision(label));
        };
        match self.repository.get_entry_kind(&tree, &self.relative_path)? {
            None => Err(RevisionError::PathNotFound { path, label }),
            Some(TreeEntryKind::Symlink) => Err(RevisionError::Symlink(path)),
            Some(TreeEntryKind::Submodule) => Err(RevisionError::Submodule(path)),
            Some(kind) => Ok(Revision {
                path,
                label,
                is_directory: kind == TreeEntryKind::Directory,
                arguments: Vec::new(),
                repository: self.repository.clone(),
                tree,
                relative_path: self.relative_path.clone(),
                canonical_path: self.canonical_path.clone(),
            }),
        }
    }
}
