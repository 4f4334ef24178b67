//! Removes the directories that an interrupted arena could not remove before exiting.
//!
//! Removing the copies of a large bot can take many seconds. The arena therefore re-executes its
//! binary as a detached cleanup process on exit.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::{Mutex, PoisonError};

use super::interrupt;
use crate::process::remove_tree;

pub const NAME: &str = "arena-sweeper";

static PENDING_REMOVALS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A directory that is removed on drop.
pub struct TemporaryDirectory(pub PathBuf);

impl Drop for TemporaryDirectory {
    fn drop(&mut self) {
        discard_tree(&self.0);
    }
}

/// Removes `root`, whose path must not be reused. If an interrupt aborts the removal, queues `root`
/// for the cleanup process.
pub fn discard_tree(root: &Path) {
    if remove_tree(root).is_err() && interrupt::check_cleanup_timeout().is_err() {
        let mut pending_removals = PENDING_REMOVALS
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        pending_removals.push(root.to_owned());
    }
}

/// Spawns the cleanup process for any queued directories, just before the arena exits. If that
/// fails, a later arena process removes them.
pub fn spawn_cleanup_process() {
    let pending_removals = PENDING_REMOVALS
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    if pending_removals.is_empty() {
        return;
    }
    // The child inherits no standard streams, because their readers would block until it exited.
    let _ = Command::new("/proc/self/exe")
        .arg0(NAME)
        .args(&*pending_removals)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn();
}

pub fn main() -> ExitCode {
    for directory in std::env::args_os().skip(1) {
        // Other arena processes skip a locked directory.
        let _lock = File::open(&directory).and_then(|file| file.lock().map(|()| file));
        let _ = remove_tree(Path::new(&directory));
    }
    ExitCode::SUCCESS
}
