//! The writer's own descriptor of a results file. It holds the lock against other writers, sets the
//! file's mode, and detects that another program has moved, deleted or overwritten the file.

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::error::{FileDisplacement, StoreErrorKind};
use super::{AccessMode, get_journal_path};
use crate::process::{lock_for_writing, open_path, private_file};

/// SQLite's database header, which contains a change counter and is written only by a commit.
type Header = [u8; 100];

/// The locked file descriptor of a results file that is open for writing, and the state of its
/// current transaction.
pub struct ResultsFileWriter {
    file: File,
    /// The canonical path of `file`, as SQLite resolves it.
    path: PathBuf,
    /// Whether `open` created the file and no event has been added since. If true, the file is
    /// removed on drop.
    pub is_unused: bool,
    /// Whether the open transaction contains a format upgrade but no match.
    pub has_unused_upgrade: Cell<bool>,
    /// Whether the open transaction contains an event.
    pub has_uncommitted_event: Cell<bool>,
    was_world_readable: Cell<bool>,
    /// The database header at the last commit, or `None` for a truncated file.
    committed_header: Cell<Option<Header>>,
    /// Set when the file is found moved, deleted or overwritten. Every later write fails with this
    /// value.
    displacement: OnceCell<FileDisplacement>,
}

/// The result of restricting the mode of a results file that was world-readable.
pub enum PermissionCheckResult {
    Restricted,
    StillWorldReadable,
}

impl ResultsFileWriter {
    pub fn open(path: &Path, access: AccessMode) -> Result<Self, StoreErrorKind> {
        fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        // SQLite creates the journal with the mode of this file.
        let mut options = private_file::get_open_options();
        options.read(true);
        let (file, is_new) = match options.clone().create_new(true).open(path) {
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists && access == AccessMode::Create =>
            {
                return Err(StoreErrorKind::AlreadyExists);
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => (options.open(path)?, false),
            created => (created?, true),
        };
        if !lock_for_writing(&file)? {
            return Err(StoreErrorKind::InUse);
        }
        if !file.metadata()?.is_file() {
            return Err(StoreErrorKind::NotResultsFile);
        }
        if file.metadata()?.len() == 0 {
            private_file::restrict_access(&file)?;
        }
        Ok(Self {
            file,
            path: path.canonicalize()?,
            is_unused: is_new,
            has_unused_upgrade: Cell::new(false),
            has_uncommitted_event: Cell::new(false),
            was_world_readable: Cell::new(false),
            committed_header: Cell::new(None),
            displacement: OnceCell::new(),
        })
    }

    pub fn restrict_access(&self) -> io::Result<()> {
        if self.has_uncommitted_event.get() && private_file::restrict_access(&self.file)? {
            self.was_world_readable.set(true);
        }
        Ok(())
    }

    pub fn get_exposure(&self) -> Option<PermissionCheckResult> {
        match private_file::is_world_readable(&self.file) {
            _ if !self.was_world_readable.get() => None,
            Ok(false) => Some(PermissionCheckResult::Restricted),
            _ => Some(PermissionCheckResult::StillWorldReadable),
        }
    }

    pub fn record_commit(&self) {
        self.committed_header.set(self.read_header());
        if self.has_uncommitted_event.take() {
            // Updates the mtime even if the event was already stored, because read-only commands
            // default to the newest file.
            let _ = self.file.set_modified(SystemTime::now());
        }
    }

    fn read_header(&self) -> Option<Header> {
        let mut header = [0; _];
        self.file.read_exact_at(&mut header, 0).ok()?;
        Some(header)
    }

    pub fn is_at_path(&self) -> bool {
        open_path::is_at_path(&self.file, &self.path)
    }

    /// Fails if `displacement` is set or the header differs from `committed_header`, because SQLite
    /// would then write its cached pages into a different database.
    pub fn check_writable(&self) -> Result<(), StoreErrorKind> {
        if self.read_header() != self.committed_header.get() {
            self.displacement
                .get_or_init(|| FileDisplacement::Overwritten);
        }
        match self.displacement.get() {
            Some(displacement) => Err(StoreErrorKind::Displaced(displacement.clone())),
            None => Ok(()),
        }
    }

    /// Completes a commit that could not unlink its journal because the directory was renamed. The
    /// next reader would otherwise roll the transaction back.
    pub fn remove_moved_journal(&self) {
        if let Some(path) = open_path::find_current_path(&self.file) {
            let _ = fs::remove_file(get_journal_path(&path));
        }
    }

    /// Fails if the file is no longer at `path`. If it has been unlinked, first saves a recovery
    /// copy. Must not be called during a transaction.
    pub fn check_path(&self) -> Result<(), StoreErrorKind> {
        if self.is_at_path() {
            return Ok(());
        }
        let displacement =
            self.displacement
                .get_or_init(|| match open_path::find_current_path(&self.file) {
                    Some(path) => FileDisplacement::Moved(path),
                    None => FileDisplacement::Unlinked {
                        is_replaced: self.path.exists(),
                        copy: self.save_copy().map_err(|error| error.to_string()),
                    },
                });
        Err(StoreErrorKind::Displaced(displacement.clone()))
    }

    /// Copies the open inode to a new file, with mode 0600, in the original directory.
    fn save_copy(&self) -> io::Result<PathBuf> {
        let directory = self.path.parent().unwrap_or(Path::new("/"));
        fs::create_dir_all(directory)?;
        let mut prefix = OsString::from(self.path.file_stem().unwrap_or_default());
        prefix.push("-recovered-");
        let mut copy = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(".db")
            .tempfile_in(directory)?;
        (&self.file).rewind()?;
        io::copy(&mut &self.file, copy.as_file_mut())?;
        copy.as_file().sync_all()?;
        Ok(copy.keep()?.1)
    }
}

impl Drop for ResultsFileWriter {
    fn drop(&mut self) {
        if self.is_unused && self.is_at_path() {
            let _ = fs::remove_file(&self.path);
        }
    }
}
