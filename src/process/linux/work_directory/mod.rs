//! The private work directory of one run.
//!
//! [`WorkDirectory`] is the entry type: it copies a bot's files, detects changes and restores the
//! directory between runs. It uses a `DirectoryWatcher` to avoid scanning a large directory, and a
//! `DiskQuota` to enforce limits.

mod quota;
mod watcher;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, FileTimes, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, CWD, StatVfsMountFlags, Timespec, Timestamps};

use self::quota::DiskQuota;
pub use self::quota::check_quota;
use self::watcher::{DirectoryChanges, DirectoryWatcher};
use super::interrupt;
use super::scratch::clear_directory;
use crate::model::{FileStamp, LimitViolation};
use crate::process::{DirectoryManifest, HostError, TreeLimits, remove_tree};

/// The mtime of every file at the start of a run (1990). Any write changes it, however early, and
/// the broker prevents a bot from setting this value.
pub const INITIAL_MTIME: Duration = Duration::from_secs(631_152_000);
/// The initial atime (2037). A read does not update an atime in the future, so reads are not
/// observable.
const INITIAL_ATIME: Duration = Duration::from_secs(2_114_380_800);

/// Up to these thresholds, scanning the entries or copying the bytes is cheaper than inotify
/// watches.
const MAX_UNWATCHED_ENTRIES: usize = 100;
const MAX_UNWATCHED_BYTES: u64 = 1 << 20;

/// A bot's work directory, with the metadata needed to restore its initial contents.
pub struct WorkDirectory {
    /// The initial entries: the directory itself, followed by the manifest's entries.
    paths: Vec<PathBuf>,
    index_by_path: HashMap<PathBuf, usize>,
    initial_bytes: u64,
    /// False on tmpfs, where a write through a memory mapping may not update the mtime.
    writes_update_mtime: bool,
    /// True under `strictatime`, where every read updates the atime.
    reads_update_atime: bool,
    /// The metadata of each element of `paths`.
    initial_metadata: RefCell<Vec<EntryMetadata>>,
    /// If `None`, every entry must be scanned for changes.
    watcher: RefCell<Option<DirectoryWatcher>>,
}

/// The metadata of an entry that a bot can change and a later run could observe.
#[derive(Clone, Copy, PartialEq, Eq)]
struct EntryMetadata {
    /// On some file systems, a directory's size does not shrink when entries are removed.
    stamp: FileStamp,
    mode: u32,
    owner: (u32, u32),
    link_count: u64,
    modified: (i64, i64),
    accessed: (i64, i64),
}

impl EntryMetadata {
    fn from_path(path: &Path) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(path)?;
        Ok(Self {
            stamp: FileStamp::from(&metadata),
            mode: metadata.mode(),
            owner: (metadata.uid(), metadata.gid()),
            link_count: metadata.nlink(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            accessed: (metadata.atime(), metadata.atime_nsec()),
        })
    }

    fn is_directory(self) -> bool {
        self.mode & libc::S_IFMT == libc::S_IFDIR
    }

    fn is_same_directory(self, original: Self) -> bool {
        self.is_directory()
            && original.is_directory()
            && (self.stamp.inode, self.owner) == (original.stamp.inode, original.owner)
    }

    fn is_equal_ignoring_atime(self, original: Self) -> bool {
        let accessed = original.accessed;
        Self { accessed, ..self } == original
    }
}

impl WorkDirectory {
    pub fn create(path: &Path, manifest: Option<&DirectoryManifest>) -> Result<Self, HostError> {
        remove_tree(path)?;
        fs::create_dir(path)?;
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
        let mut paths = vec![path.to_owned()];
        let (mut initial_bytes, mut writes_update_mtime, mut reads_update_atime) = (0, true, true);
        if let Some(manifest) = manifest {
            manifest.copy_to(path)?;
            paths.extend(manifest.listing().iter_paths().map(|name| path.join(name)));
            initial_bytes = manifest.listing().compute_total_bytes();
            writes_update_mtime =
                rustix::fs::statfs(path).map_err(io::Error::from)?.f_type != libc::TMPFS_MAGIC;
            let relaxed_atime_flags = StatVfsMountFlags::NOATIME.bits() | libc::ST_RELATIME;
            reads_update_atime = rustix::fs::statvfs(path)
                .map_err(io::Error::from)?
                .f_flag
                .bits()
                & relaxed_atime_flags
                == 0;
        }
        let initial_metadata: io::Result<_> =
            paths.iter().map(|path| reset_timestamps(path)).collect();
        let is_large = paths.len() > MAX_UNWATCHED_ENTRIES
            || (!writes_update_mtime && initial_bytes > MAX_UNWATCHED_BYTES);
        let watcher = is_large.then(|| DirectoryWatcher::open(paths.len(), !writes_update_mtime));
        let directory = Self {
            index_by_path: paths.iter().cloned().zip(0..).collect(),
            paths,
            initial_bytes,
            writes_update_mtime,
            reads_update_atime,
            initial_metadata: RefCell::new(initial_metadata?),
            watcher: RefCell::new(watcher.flatten()),
        };
        directory.watch_entries(0..directory.paths.len());
        Ok(directory)
    }

    /// Restores the initial contents. The root directory keeps its inode, so its Landlock rule
    /// stays valid. After `Ok(false)` or an error, data from the last run may remain.
    ///
    /// Inode numbers and ctimes reveal which entries were restored, which a bot could use as a
    /// covert channel. So unless `is_trusted`, all entries of the same type are reset together.
    pub fn restore_contents(
        &self,
        manifest: Option<&DirectoryManifest>,
        is_trusted: bool,
    ) -> Result<bool, HostError> {
        let changes = self.watcher.borrow_mut().as_mut().map(|watcher| {
            watcher.mark_open_writers(|entry_index| &self.paths[entry_index]);
            std::mem::take(&mut watcher.changes)
        });
        let changes = changes.filter(|changes| !changes.is_incomplete);
        let mut restored_indices = Vec::new();
        let mut recreated_path: Option<&Path> = None;
        // A directory precedes its entries, so no path resolves through an entry that the bot
        // created.
        for (entry_index, path) in self.paths.iter().enumerate() {
            let original = self.initial_metadata.borrow()[entry_index];
            let is_removed = recreated_path.is_some_and(|directory| path.starts_with(directory));
            let is_modified = changes
                .as_ref()
                .map(|changes| changes.modified.contains(&entry_index));
            if is_modified == Some(false)
                && !(is_removed || original.is_directory() || self.reads_update_atime)
            {
                continue;
            }
            let may_hide_writes =
                !self.writes_update_mtime && !original.is_directory() && is_modified != Some(false);
            match (EntryMetadata::from_path(path), manifest) {
                (Ok(current), _) if current == original && !may_hide_writes => continue,
                (Ok(current), _)
                    if current.is_equal_ignoring_atime(original) && !may_hide_writes => {}
                (Ok(current), _) if current.is_same_directory(original) => {
                    self.reset_directory(path, original)?
                }
                (_, Some(manifest)) if entry_index > 0 && !is_trusted => {
                    clear_directory(&self.paths[0])?;
                    manifest.copy_to(&self.paths[0])?;
                    return Ok(self.reset_metadata((0..self.paths.len()).collect())?);
                }
                (_, Some(manifest)) if entry_index > 0 => {
                    remove_entry(path)?;
                    manifest.copy_entry(entry_index - 1, path)?;
                    if !is_removed {
                        recreated_path = Some(path);
                        restored_indices.extend(
                            path.parent()
                                .and_then(|parent| self.index_by_path.get(parent)),
                        );
                    }
                }
                _ => return Ok(false),
            }
            restored_indices.push(entry_index);
        }
        if recreated_path.is_some() {
            manifest
                .map(DirectoryManifest::check_integrity)
                .transpose()?;
        }
        if !is_trusted && !restored_indices.is_empty() {
            let initial_metadata = self.initial_metadata.borrow();
            let has_file = restored_indices
                .iter()
                .any(|&entry_index| !initial_metadata[entry_index].is_directory());
            let same_type_indices = (0..initial_metadata.len())
                .filter(|&entry_index| has_file || initial_metadata[entry_index].is_directory());
            restored_indices = same_type_indices.collect();
        }
        restored_indices.sort_unstable();
        restored_indices.dedup();
        Ok(self.reset_metadata(restored_indices)?)
    }

    fn reset_metadata(&self, restored_indices: Vec<usize>) -> io::Result<bool> {
        for &entry_index in &restored_indices {
            let current = reset_timestamps(&self.paths[entry_index])?;
            let original = std::mem::replace(
                &mut self.initial_metadata.borrow_mut()[entry_index],
                current,
            );
            if current.stamp.size_bytes != original.stamp.size_bytes {
                return Ok(false);
            }
        }
        self.watch_entries(restored_indices);
        Ok(true)
    }

    /// Restores the mode of `directory` from `original`, and removes the entries that were added to
    /// it.
    fn reset_directory(&self, directory: &Path, original: EntryMetadata) -> io::Result<()> {
        fs::set_permissions(directory, Permissions::from_mode(original.mode))?;
        for entry in fs::read_dir(directory)?.collect::<io::Result<Vec<_>>>()? {
            let path = entry.path();
            if !self.index_by_path.contains_key(&path) {
                remove_entry(&path)?;
            }
        }
        Ok(())
    }

    /// Adds watches for `entry_indices` and clears the recorded changes. Drops the watcher if a
    /// watch cannot be added.
    fn watch_entries(&self, entry_indices: impl IntoIterator<Item = usize>) {
        let initial_metadata = self.initial_metadata.borrow();
        self.watcher.borrow_mut().take_if(|watcher| {
            let watched = entry_indices.into_iter().try_for_each(|entry_index| {
                watcher.add_watch(
                    entry_index,
                    &self.paths[entry_index],
                    initial_metadata[entry_index].is_directory(),
                )
            });
            watcher.clear_changes();
            watched.is_err()
        });
    }

    /// Returns whether the directory is known to be unchanged.
    pub fn is_unmodified(&self) -> bool {
        if let Some(watcher) = self.watcher.borrow_mut().as_mut() {
            watcher.read_events();
            return watcher.changes.modified.is_empty() && !watcher.changes.is_incomplete;
        }
        let initial_metadata = self.initial_metadata.borrow();
        self.writes_update_mtime
            && self
                .paths
                .iter()
                .zip(initial_metadata.iter())
                .all(|(path, &original)| {
                    EntryMetadata::from_path(path)
                        .is_ok_and(|current| current.is_equal_ignoring_atime(original))
                })
    }

    pub fn check_quota(&self, limits: &TreeLimits) -> Option<LimitViolation> {
        if self.is_unmodified() {
            return None;
        }
        if let Some(watcher) = self.watcher.borrow().as_ref()
            && !watcher.changes.is_incomplete
            && self
                .check_quota_upper_bound(&watcher.changes, limits)
                .is_ok()
        {
            return None;
        }
        check_quota(&self.paths[0], limits, 0).err()
    }

    /// Checks `limits` against the initial usage plus all modified and added entries, which may
    /// count an entry twice.
    fn check_quota_upper_bound(
        &self,
        changes: &DirectoryChanges,
        limits: &TreeLimits,
    ) -> Result<(), LimitViolation> {
        let mut quota = DiskQuota {
            limits,
            file_count: self.paths.len() as u64 - 1,
            byte_count: self.initial_bytes,
        };
        for &entry_index in &changes.modified {
            quota.count_path(&self.paths[entry_index])?;
        }
        let root_depth = self.paths[0].components().count();
        for (entry_index, name) in &changes.added {
            let path = self.paths[*entry_index].join(name);
            if quota
                .count_path(&path)?
                .is_some_and(|metadata| metadata.is_dir())
            {
                quota.scan_tree(&path, path.components().count() - root_depth)?;
            }
        }
        quota.check_byte_limit()
    }
}

/// Sets the timestamps of `path` to `INITIAL_ATIME` and `INITIAL_MTIME`, and returns its metadata.
fn reset_timestamps(path: &Path) -> io::Result<EntryMetadata> {
    interrupt::check_interrupt()?;
    let to_timespec = |since_epoch: Duration| Timespec {
        tv_sec: since_epoch.as_secs().cast_signed(),
        tv_nsec: 0,
    };
    let times = Timestamps {
        last_access: to_timespec(INITIAL_ATIME),
        last_modification: to_timespec(INITIAL_MTIME),
    };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?;
    EntryMetadata::from_path(path)
}

fn remove_entry(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if !metadata.is_dir() => fs::remove_file(path),
        _ => remove_tree(path),
    }
}

pub fn get_initial_file_times() -> FileTimes {
    FileTimes::new()
        .set_modified(SystemTime::UNIX_EPOCH + INITIAL_MTIME)
        .set_accessed(SystemTime::UNIX_EPOCH + INITIAL_ATIME)
}
