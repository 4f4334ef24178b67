//! Measures the memory and unlinked files that a process tree uses.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use super::{ProcessInfo, read_proc_file};
use crate::model::LimitViolation;

/// A shared memory object stays fully allocated while any page is mapped, so the object count is
/// also limited.
const MAX_SHARED_OBJECTS: usize = 64;

/// The bytes that a process tree uses in memory and in unlinked files on disk.
pub struct MemoryUsage {
    pub memory_bytes: u64,
    pub deleted_file_bytes: u64,
}

/// Sizes of unlinked files, keyed by inode because several processes may have the same file open.
#[derive(Default)]
struct UnlinkedFiles {
    in_memory: HashMap<u64, u64>,
    on_disk: HashMap<u64, u64>,
}

impl MemoryUsage {
    pub fn measure_tree(tree: &[ProcessInfo], limit: u64) -> Result<Self, LimitViolation> {
        let mut unlinked_files = UnlinkedFiles::default();
        let mut private_usage = Vec::new();
        let (mut overhead_bytes, mut library_bytes, mut peak_bytes) = (0, 0, 0);
        for process in tree {
            // An exited main thread reports no memory, even if other threads of the process are
            // running.
            let statuses = process.threads.iter().filter_map(|&thread| {
                Some((
                    thread,
                    read_proc_file(&format!("/proc/{thread}/status")).ok()?,
                ))
            });
            let Some((thread, status)) = statuses
                .into_iter()
                .find(|(_, status)| status.contains("\nRssAnon:"))
            else {
                continue;
            };
            private_usage.push((process, thread, parse_size_field(&status, "\nRssAnon:")));
            overhead_bytes +=
                parse_size_field(&status, "\nVmSwap:") + parse_size_field(&status, "\nVmPTE:");
            library_bytes = library_bytes.max(parse_size_field(&status, "\nRssFile:"));
            peak_bytes = peak_bytes.max(parse_size_field(&status, "\nVmHWM:"));
            unlinked_files.add_open_files(thread)?;
            unlinked_files.add_mappings(thread);
        }
        let non_private_bytes =
            overhead_bytes + library_bytes + unlinked_files.in_memory.values().sum::<u64>();
        let mut memory_bytes =
            non_private_bytes + private_usage.iter().map(|(_, _, bytes)| bytes).sum::<u64>();
        // Forked processes share pages. Reading the proportional set size is slow, so it is read
        // only above `limit`.
        if memory_bytes > limit && private_usage.len() > 1 {
            memory_bytes = non_private_bytes
                + private_usage
                    .iter()
                    .map(|&(process, thread, _)| read_proportional_memory(process, thread))
                    .sum::<u64>();
        }
        if memory_bytes.max(peak_bytes) > limit {
            return Err(LimitViolation::Memory { limit });
        }
        if unlinked_files.in_memory.len() > MAX_SHARED_OBJECTS {
            return Err(LimitViolation::SharedMemory {
                limit: MAX_SHARED_OBJECTS,
            });
        }
        Ok(Self {
            memory_bytes,
            deleted_file_bytes: unlinked_files.on_disk.values().sum(),
        })
    }
}

impl UnlinkedFiles {
    fn add_file(&mut self, name: &str, inode: u64, bytes: u64) {
        let is_memory =
            name.contains("/memfd:") || name.contains("/dev/zero") || name.contains("/SYSV");
        let objects = if is_memory {
            &mut self.in_memory
        } else {
            &mut self.on_disk
        };
        let recorded_bytes = objects.entry(inode).or_default();
        *recorded_bytes = bytes.max(*recorded_bytes);
    }

    fn add_open_files(&mut self, thread: i32) -> Result<(), LimitViolation> {
        let descriptors = match fs::read_dir(format!("/proc/{thread}/fd")) {
            Ok(descriptors) => descriptors,
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                return Err(LimitViolation::UnmeasurableMemory);
            }
            Err(_) => return Ok(()),
        };
        for path in descriptors.flatten().map(|entry| entry.path()) {
            if let Some(file) = fs::metadata(&path)
                .ok()
                .filter(|file| file.is_file() && file.nlink() == 0)
            {
                let name = fs::read_link(path).unwrap_or_default();
                self.add_file(&name.to_string_lossy(), file.ino(), file.blocks() * 512);
            }
        }
        Ok(())
    }

    /// Adds the unlinked shared mappings of `thread` at their full size, because shared pages can
    /// leave the resident set and still use memory.
    fn add_mappings(&mut self, thread: i32) {
        let maps = read_proc_file(&format!("/proc/{thread}/maps")).unwrap_or_default();
        for line in maps.lines().filter(|line| line.ends_with(" (deleted)")) {
            if let Some((inode, bytes)) = parse_shared_mapping(line) {
                self.add_file(line, inode, bytes);
            }
        }
    }
}

/// Parses a `maps` line of a shared mapping into its inode and end offset in bytes.
fn parse_shared_mapping(line: &str) -> Option<(u64, u64)> {
    let parse_hex = |digits| u64::from_str_radix(digits, 16).ok();
    let mut fields = line.split(' ');
    let (start, end) = fields.next()?.split_once('-')?;
    fields
        .next()
        .filter(|permissions| permissions.ends_with('s'))?;
    let offset = parse_hex(fields.next()?)?;
    Some((
        fields.nth(1)?.parse().ok()?,
        (parse_hex(end)? - parse_hex(start)?)
            .saturating_add(offset)
            .min(1 << 50),
    ))
}

fn read_proportional_memory(process: &ProcessInfo, thread: i32) -> u64 {
    if shares_parent_address_space(process, thread).unwrap_or(false) {
        return 0;
    }
    parse_size_field(
        &read_proc_file(&format!("/proc/{thread}/smaps_rollup")).unwrap_or_default(),
        "\nPss_Anon:",
    )
}

/// Returns whether `process` shares its parent's address space, as a `vfork` child does. Containers
/// may deny `kcmp`, so this toggles `coredump_filter`, which is per address space, and rereads the
/// parent's value. The change is harmless, because bots cannot write core dumps.
fn shares_parent_address_space(process: &ProcessInfo, thread: i32) -> Option<bool> {
    let format_filter_path = |id: i32| format!("/proc/{id}/coredump_filter");
    let original_filter = read_proc_file(&format_filter_path(process.parent)).ok()?;
    let toggled_filter = u32::from_str_radix(original_filter.trim(), 16).ok()? ^ 1;
    fs::write(format_filter_path(thread), toggled_filter.to_string()).ok()?;
    Some(read_proc_file(&format_filter_path(process.parent)).ok()? != original_filter)
}

/// Parses the field `name`, such as `RssAnon: 120 kB`, into bytes. Returns 0 if it is absent.
fn parse_size_field(text: &str, name: &str) -> u64 {
    let kib = text
        .split_once(name)
        .and_then(|(_, rest)| rest.split_ascii_whitespace().next()?.parse().ok());
    kib.unwrap_or(0_u64) << 10
}
