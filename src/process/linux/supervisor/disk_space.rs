//! Detects that a program's write may have failed for lack of disk space.
//!
//! Samples of the free space miss a program that fills the disk and then deletes its files, as a
//! compiler does, and its error message may be lost with them. So the bytes that it has written,
//! which the kernel counts, are compared with the space that was free when it started.

use std::time::SystemTime;

use super::Supervisor;
use crate::process::linux::disk::{self, MIN_FREE_BYTES};
use crate::process::linux::inspect;
use crate::process::{
    HostError, HostFailure, INITIAL_MTIME, ProcessExit, is_out_of_space, request_retry,
};

/// Caps the size of the test allocation, and what a concurrent program is assumed to write.
const MAX_ASSUMED_BYTES: u64 = 256 << 20;

/// The free-space samples and the write counter baseline of one run.
#[derive(Default)]
pub struct DiskUsage {
    /// The free bytes at the start of the current process, and the lowest sample of the run.
    initial_free_bytes: u64,
    min_free_bytes: u64,
    /// The tree's write counter at the last reading.
    written_baseline: Option<u64>,
}

impl Supervisor {
    pub(super) fn reset_disk_usage(&mut self) -> Result<(), HostError> {
        self.disk_usage = DiskUsage {
            initial_free_bytes: 0,
            min_free_bytes: u64::MAX,
            written_baseline: inspect::read_written_bytes(self.monitor.get_pid()),
        };
        self.disk_usage.initial_free_bytes = self.sample_free_bytes()?;
        Ok(())
    }

    /// Returns the disk's free bytes, and updates `min_free_bytes`.
    pub(super) fn sample_free_bytes(&mut self) -> Result<u64, HostError> {
        // An unsandboxed bot can remove its own work directory.
        let directory = if self.host.sandbox {
            &self.path
        } else {
            self.host.scratch.path()
        };
        let free_bytes = disk::read_free_bytes(directory)
            .map_err(|error| self.host.scratch.classify_error(error))?;
        self.disk_usage.min_free_bytes = self.disk_usage.min_free_bytes.min(free_bytes);
        Ok(free_bytes)
    }

    /// Fails if the disk was full, or had less free space than the exited program wrote.
    pub(super) fn check_disk_space(
        &mut self,
        exit: &ProcessExit,
        has_failed: bool,
    ) -> Result<(), HostError> {
        let current_free_bytes = self.sample_free_bytes()?;
        let free_bytes =
            std::mem::replace(&mut self.disk_usage.initial_free_bytes, current_free_bytes);
        let create_disk_full_error =
            |supervisor: &Self| HostFailure::ScratchFull(supervisor.host.scratch.path().into());
        if self.disk_usage.min_free_bytes < MIN_FREE_BYTES {
            return Err(create_disk_full_error(self).into());
        }
        let Some(loaded) = &self.loaded else {
            return Ok(());
        };
        let allowed_bytes = loaded.program.limits.file_bytes;
        let is_disk_small = free_bytes < allowed_bytes + MIN_FREE_BYTES;
        if !is_disk_small && !has_failed {
            return Ok(());
        }
        let has_written_files = !loaded.work_directory.is_unmodified();
        let counted_bytes = self.take_written_bytes();
        let assumed_bytes = allowed_bytes.min(MAX_ASSUMED_BYTES);
        let written_bytes = match counted_bytes {
            _ if !has_written_files => 0,
            // A write through a mapping is not counted, and raises SIGBUS on a full disk.
            _ if exit.evidence.has_sigbus => assumed_bytes,
            Some(bytes) => bytes.min(allowed_bytes),
            None if has_failed => assumed_bytes,
            None => 0,
        };
        let is_over_quota = || {
            let allocation_result = self.host.scratch.write_probe_file().and_then(|file| {
                let length = counted_bytes
                    .unwrap_or(0)
                    .min(written_bytes)
                    .min(assumed_bytes);
                disk::allocate_bytes(&file, length)
            });
            allocation_result.is_err_and(|error| is_out_of_space(&error))
        };
        if written_bytes + MIN_FREE_BYTES > free_bytes || (has_failed && is_over_quota()) {
            return Err(create_disk_full_error(self).into());
        }
        // Other programs of the event may have filled the disk temporarily.
        let other_program_count = self.monitor.count_monitors().saturating_sub(1);
        if has_failed
            && free_bytes < assumed_bytes * other_program_count
            && self.has_created_files()
        {
            request_retry("the disk may have been full")?;
        }
        Ok(())
    }

    /// Returns the bytes written to files and pipes since the previous call.
    fn take_written_bytes(&mut self) -> Option<u64> {
        let total_bytes = inspect::read_written_bytes(self.monitor.get_pid());
        let baseline = std::mem::replace(&mut self.disk_usage.written_baseline, total_bytes);
        Some(total_bytes?.saturating_sub(baseline?))
    }

    fn has_created_files(&self) -> bool {
        let modified = self
            .path
            .metadata()
            .and_then(|metadata| metadata.modified());
        modified.is_ok_and(|time| time != SystemTime::UNIX_EPOCH + INITIAL_MTIME)
    }
}
