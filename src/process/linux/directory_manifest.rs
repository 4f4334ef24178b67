//! Records a directory's contents, so that later deletions can be detected.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::interrupt;
use crate::model::FileStamp;
use crate::process::{HostError, HostFailure};

/// Bytes copied between two interrupt checks.
const COPY_CHUNK_BYTES: u64 = 16 << 20;

/// The relative paths and file types in a directory tree, with each directory before its contents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DirectoryListing(Vec<(OsString, ListedFileType)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum ListedFileType {
    #[serde(rename = "Folder")]
    Directory,
    File {
        bytes: u64,
    },
    Link,
}

/// A directory that has been verified to contain every entry of a [`DirectoryListing`].
#[derive(Debug)]
pub struct DirectoryManifest {
    root: PathBuf,
    listing: DirectoryListing,
    /// The stamps of `root` and each subdirectory. Any deletion changes at least one of them.
    directory_stamps: Vec<(PathBuf, FileStamp)>,
}

impl ListedFileType {
    /// Copies one entry from `source` to `target`. A directory is created without its contents.
    fn copy_entry(self, source: &Path, target: &Path) -> io::Result<()> {
        interrupt::check_interrupt()?;
        match self {
            Self::Directory => fs::create_dir(target),
            Self::Link => std::os::unix::fs::symlink(fs::read_link(source)?, target),
            Self::File { bytes } => copy_file(source, target, bytes),
        }
    }

    fn from_metadata(metadata: &fs::Metadata) -> Option<Self> {
        match metadata.file_type() {
            file_type if file_type.is_dir() => Some(Self::Directory),
            file_type if file_type.is_symlink() => Some(Self::Link),
            file_type if file_type.is_file() => Some(Self::File {
                bytes: metadata.len(),
            }),
            _ => None,
        }
    }
}

/// Copies `source` and its permissions to `target`. `bytes` is the approximate file size. An
/// interrupt aborts a large copy.
pub fn copy_file(source: &Path, target: &Path, bytes: u64) -> io::Result<()> {
    if bytes <= COPY_CHUNK_BYTES {
        return fs::copy(source, target).map(drop);
    }
    let (source_file, mut target_file) = (File::open(source)?, File::create(target)?);
    while io::copy(&mut (&source_file).take(COPY_CHUNK_BYTES), &mut target_file)? > 0 {
        interrupt::check_interrupt()?;
    }
    target_file.set_permissions(source_file.metadata()?.permissions())
}

impl DirectoryListing {
    /// Lists the files, directories and symlinks under `root`, without following symlinks.
    pub fn scan_directory(root: &Path) -> io::Result<Self> {
        let mut entries = Vec::new();
        for entry in WalkDir::new(root).min_depth(1) {
            interrupt::check_interrupt()?;
            let entry = entry?;
            let relative_path = entry.path().strip_prefix(root).map_err(io::Error::other)?;
            entries.extend(
                ListedFileType::from_metadata(&fs::symlink_metadata(entry.path())?)
                    .map(|file_type| (relative_path.into(), file_type)),
            );
        }
        Ok(Self(entries))
    }

    pub fn copy_entries(&self, source: &Path, destination: &Path) -> io::Result<()> {
        fs::create_dir_all(destination)?;
        self.0.iter().try_for_each(|(relative_path, file_type)| {
            file_type.copy_entry(
                &source.join(relative_path),
                &destination.join(relative_path),
            )
        })
    }

    pub fn count_entries(&self) -> u64 {
        self.0.len() as u64
    }

    pub fn compute_max_depth(&self) -> usize {
        self.0
            .iter()
            .map(|(relative_path, _)| Path::new(relative_path).components().count())
            .max()
            .unwrap_or(0)
    }

    /// Returns the total size of the listed files.
    pub fn compute_total_bytes(&self) -> u64 {
        self.0
            .iter()
            .map(|(_, file_type)| {
                if let ListedFileType::File { bytes } = file_type {
                    *bytes
                } else {
                    0
                }
            })
            .sum()
    }

    pub fn iter_paths(&self) -> impl Iterator<Item = &OsString> {
        self.0.iter().map(|(relative_path, _)| relative_path)
    }

    /// Returns the relative paths of the listed files and directories.
    pub fn iter_paths_without_symlinks(&self) -> impl Iterator<Item = &OsString> {
        self.0
            .iter()
            .filter(|(_, file_type)| *file_type != ListedFileType::Link)
            .map(|(relative_path, _)| relative_path)
    }

    fn is_complete_in(&self, root: &Path) -> bool {
        self.0.iter().all(|(relative_path, file_type)| {
            fs::symlink_metadata(root.join(relative_path))
                .is_ok_and(|metadata| ListedFileType::from_metadata(&metadata) == Some(*file_type))
        })
    }
}

impl DirectoryManifest {
    /// Creates a manifest. Fails if an entry of `listing` is missing from `root` or has a different
    /// type or size.
    pub fn verify(root: PathBuf, listing: DirectoryListing) -> Result<Self, HostFailure> {
        let subdirectories = listing
            .0
            .iter()
            .filter(|(_, file_type)| *file_type == ListedFileType::Directory)
            .map(|(relative_path, _)| root.join(relative_path));
        let directory_stamps: io::Result<Vec<_>> = [root.clone()]
            .into_iter()
            .chain(subdirectories)
            .map(|directory| {
                fs::metadata(&directory).map(|metadata| (directory, FileStamp::from(&metadata)))
            })
            .collect();
        match directory_stamps {
            Ok(directory_stamps) if listing.is_complete_in(&root) => Ok(Self {
                root,
                listing,
                directory_stamps,
            }),
            _ => Err(HostFailure::CacheDeleted(root)),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn listing(&self) -> &DirectoryListing {
        &self.listing
    }

    /// Fails if an entry has been deleted since verification. A recreated directory counts as
    /// deleted, because Landlock rules refer to the old inode.
    pub fn check_integrity(&self) -> Result<(), HostFailure> {
        let mut has_changed = false;
        for (directory, recorded_stamp) in &self.directory_stamps {
            match fs::metadata(directory).as_ref().map(FileStamp::from) {
                Ok(current_stamp) if current_stamp.inode == recorded_stamp.inode => {
                    has_changed |= current_stamp != *recorded_stamp
                }
                _ => return Err(HostFailure::CacheDeleted(self.root.clone())),
            }
        }
        if has_changed && !self.listing.is_complete_in(&self.root) {
            return Err(HostFailure::CacheDeleted(self.root.clone()));
        }
        Ok(())
    }

    /// Copies the listing's entry at `entry_index` to `target`, non-recursively.
    pub(super) fn copy_entry(&self, entry_index: usize, target: &Path) -> io::Result<()> {
        let (relative_path, file_type) = &self.listing.0[entry_index];
        file_type.copy_entry(&self.root.join(relative_path), target)
    }

    pub(super) fn copy_to(&self, directory: &Path) -> Result<(), HostError> {
        let copy_result = self.listing.copy_entries(&self.root, directory);
        self.check_integrity()?;
        Ok(copy_result?)
    }
}
