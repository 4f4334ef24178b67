//! Tracks changes to a directory's entries with inotify, which avoids a scan of every entry.
//!
//! Each file has its own watch in addition to its directory's, because a hard link allows the file
//! to be modified through any path.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

/// A user's processes share a limit on inotify watches, and by default 128 inotify instances.
/// `MAX_WATCHES` and `MIN_WATCH_RESERVATION` limit an arena to 32 instances.
const MAX_WATCHES: usize = 1 << 16;
const MIN_WATCH_RESERVATION: usize = MAX_WATCHES / 32;
static RESERVED_WATCH_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Above this number of new entries, a scan of the whole directory is no slower.
const MAX_ADDED_ENTRIES: usize = 1024;

/// The same number on every architecture; the `libc` crate names it for only some targets.
const F_SETSIG: i32 = 10;

/// An inotify instance that accumulates the changes to one work directory.
pub struct DirectoryWatcher {
    inotify_fd: OwnedFd,
    reserved_watch_count: usize,
    tracks_opens: bool,
    /// The entry index for each watch descriptor.
    index_by_watch: HashMap<i32, usize>,
    pub changes: DirectoryChanges,
}

/// The changes reported by inotify. Entries are identified by their index in
/// `WorkDirectory::paths`.
#[derive(Default)]
pub struct DirectoryChanges {
    /// Entries that were changed in any way, or were opened for writing.
    pub modified: BTreeSet<usize>,
    /// Entries created in or moved into a directory, as the directory's index and the entry's name.
    pub added: HashSet<(usize, PathBuf)>,
    /// Whether some events were lost or not recorded.
    pub is_incomplete: bool,
    opened: BTreeSet<usize>,
}

impl DirectoryWatcher {
    /// Creates a watcher, or returns `None` if too few watches or inotify instances are available.
    /// [`Self::mark_open_writers`] requires `tracks_opens`.
    pub fn open(entry_count: usize, tracks_opens: bool) -> Option<Self> {
        let inotify_fd = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        let reserved_watch_count = entry_count.max(MIN_WATCH_RESERVATION);
        let previous_count =
            RESERVED_WATCH_COUNT.fetch_add(reserved_watch_count, Ordering::Relaxed);
        let watcher = Self {
            inotify_fd,
            reserved_watch_count,
            tracks_opens,
            index_by_watch: HashMap::new(),
            changes: DirectoryChanges::default(),
        };
        (previous_count + reserved_watch_count <= MAX_WATCHES).then_some(watcher)
    }

    pub fn add_watch(
        &mut self,
        entry_index: usize,
        path: &Path,
        is_directory: bool,
    ) -> io::Result<()> {
        let mut events = WatchFlags::DONT_FOLLOW
            | WatchFlags::ATTRIB
            | WatchFlags::MOVE_SELF
            | WatchFlags::DELETE_SELF;
        if is_directory {
            events |= WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        } else {
            events |= WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
            events.set(WatchFlags::OPEN, self.tracks_opens);
        }
        let watch_descriptor = inotify::add_watch(&self.inotify_fd, path, events)?;
        self.index_by_watch.insert(watch_descriptor, entry_index);
        Ok(())
    }

    /// Reads all pending inotify events into `changes`.
    pub fn read_events(&mut self) {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut reader = inotify::Reader::new(&self.inotify_fd, &mut buffer);
        let changes = &mut self.changes;
        loop {
            let event = match reader.next() {
                Ok(event) => event,
                Err(errno) => return changes.is_incomplete |= errno != Errno::AGAIN,
            };
            let event_flags = event.events();
            changes.is_incomplete |= event_flags.contains(ReadFlags::QUEUE_OVERFLOW);
            let Some(&entry_index) = self.index_by_watch.get(&event.wd()) else {
                continue;
            };
            if event_flags.contains(ReadFlags::OPEN) {
                changes.opened.insert(entry_index);
                continue;
            }
            changes.modified.insert(entry_index);
            if event_flags.contains(ReadFlags::IGNORED) {
                self.index_by_watch.remove(&event.wd());
            }
            if let Some(name) = event.file_name()
                && event_flags.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO)
            {
                if changes.added.len() < MAX_ADDED_ENTRIES {
                    let name = OsStr::from_bytes(name.to_bytes());
                    changes.added.insert((entry_index, name.into()));
                } else {
                    changes.is_incomplete = true;
                }
            }
        }
    }

    /// Marks files that are still open for writing as modified. inotify reports a write through a
    /// memory mapping only when the file is closed, which the kernel may do some time after the
    /// process has exited.
    pub fn mark_open_writers<'a>(&mut self, get_path: impl Fn(usize) -> &'a Path) {
        self.read_events();
        for entry_index in std::mem::take(&mut self.changes.opened) {
            // An unmodified entry is still the regular file that the arena created, so it is safe
            // to open.
            if !self.changes.is_incomplete
                && !self.changes.modified.contains(&entry_index)
                && may_have_writer(get_path(entry_index))
            {
                self.changes.modified.insert(entry_index);
            }
        }
        self.read_events();
    }

    pub fn clear_changes(&mut self) {
        self.read_events();
        self.changes = DirectoryChanges::default();
    }
}

impl Drop for DirectoryWatcher {
    fn drop(&mut self) {
        RESERVED_WATCH_COUNT.fetch_sub(self.reserved_watch_count, Ordering::Relaxed);
    }
}

/// Returns whether `path` may be open for writing. The kernel grants a read lease only on a file
/// with no writers.
fn may_have_writer(path: &Path) -> bool {
    let Ok(file) = File::open(path) else {
        return true;
    };
    // The lease ends when the descriptor is closed. If it is broken earlier, the resulting SIGURG
    // is harmless.
    // SAFETY: both requests take a plain integer, and the descriptor is open.
    unsafe {
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) == -1
            || libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) == -1
    }
}
