//! Polls the results file on a background thread, and reloads the snapshot when the file changes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::watch;

use super::pages::{LiveState, Snapshot};
use crate::model::FileStamp;
use crate::process::current_process::get_thread_cpu_time;
use crate::store::StoreError;

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const RETRY_DELAY: Duration = Duration::from_secs(2);
/// After a poll, the thread sleeps for at least this multiple of the poll's CPU time, which limits
/// it to 4% of a core.
const SLEEP_TO_CPU_TIME_RATIO: u32 = 24;

/// Locates the results file and reads a `Snapshot` from it.
pub trait ResultsSource: Send + 'static {
    fn find_path(&self) -> Option<PathBuf>;

    fn read_snapshot(&self, file: &Path) -> Result<Snapshot>;
}

/// A handle to the latest `LiveState`, which a background thread updates from the results file.
#[derive(Clone)]
pub struct FileWatcher(watch::Sender<LiveState>);

struct SnapshotLoader<S> {
    source: S,
    state: watch::Sender<LiveState>,
    /// The first path that `source` finds. It never changes afterwards, so that URLs stay valid.
    file: Option<PathBuf>,
    /// The stamp of `file` at the last read.
    file_stamp: Option<FileStamp>,
}

impl FileWatcher {
    /// Loads the first snapshot, then spawns the polling thread. A missing file, or a file without
    /// an event, is not an error: polling continues until it has one.
    pub fn start(source: impl ResultsSource) -> Result<Self> {
        let state = watch::Sender::new(LiveState::new(source.find_path().as_deref()));
        let mut loader = SnapshotLoader {
            source,
            state: state.clone(),
            file: None,
            file_stamp: None,
        };
        loader.reload_if_changed()?;
        thread::Builder::new().spawn(move || loader.run_poll_loop())?;
        Ok(Self(state))
    }

    pub fn get_latest_state(&self) -> LiveState {
        self.0.borrow().clone()
    }

    /// Drops the current snapshot, which closes the results file and deletes the temporary copy of
    /// an old-format file.
    pub(super) fn close(&self) {
        self.0.send_modify(|state| state.set_snapshot(None));
    }
}

impl<S: ResultsSource> SnapshotLoader<S> {
    /// Polls until the process exits. Runs at normal priority, because its read lock blocks the
    /// writer while this thread waits for a CPU.
    fn run_poll_loop(mut self) {
        let mut sleep_duration = POLL_INTERVAL;
        loop {
            thread::sleep(sleep_duration);
            let start_cpu_time = get_thread_cpu_time();
            // A panic is caught, because the page would silently stop updating if this thread
            // exited.
            let result = catch_unwind(AssertUnwindSafe(|| self.reload_if_changed()))
                .unwrap_or_else(|_| Err(anyhow!("arena failed to read it; see its stderr")));
            let min_sleep_duration = match result {
                Ok(()) => POLL_INTERVAL,
                Err(error) => {
                    let error_message = format!("{error:#}");
                    self.state
                        .send_modify(|state| state.set_reload_error(error_message));
                    RETRY_DELAY
                }
            };
            sleep_duration = min_sleep_duration
                .max((get_thread_cpu_time() - start_cpu_time) * SLEEP_TO_CPU_TIME_RATIO);
        }
    }

    fn reload_if_changed(&mut self) -> Result<()> {
        self.file = self.file.take().or_else(|| self.source.find_path());
        let Some(file) = &self.file else {
            return Ok(());
        };
        // The stamp is read before the snapshot, so that a concurrent write triggers another
        // reload.
        let file_stamp = file.metadata().as_ref().ok().map(FileStamp::from);
        if file_stamp == self.file_stamp && !self.state.borrow().has_reload_error() {
            return Ok(());
        }
        let snapshot = match file_stamp.as_ref().map(|_| self.source.read_snapshot(file)) {
            Some(Ok(snapshot)) => Some(Arc::new(snapshot)),
            Some(Err(error)) if !error.downcast_ref().is_some_and(StoreError::is_empty_file) => {
                return Err(error);
            }
            Some(Err(_)) | None => None,
        };
        self.file_stamp = file_stamp;
        self.state.send_modify(|state| state.set_snapshot(snapshot));
        Ok(())
    }
}
