//! Captures what a bot prints during a run, other than its replies. A log that exceeds its capacity
//! keeps only its head and tail.

use std::sync::atomic::Ordering::Relaxed;

use bytesize::ByteSize;

use crate::model::{
    BotTags, LOG_QUOTA_BYTES, LogEntry, LogQuota, LogStream, RawIo, TruncatedOutput, format_count,
};

/// The capacity of one run's log, in bytes.
const MAX_LOG_BYTES: usize = crate::process::RETAINED_STDERR_BYTES;
/// The capacity of one run's log, in bytes, once the bot's [`LogQuota`] is exhausted.
pub const REDUCED_LOG_BYTES: usize = 24 << 10;
/// The bytes counted for each entry in addition to its text.
const ENTRY_OVERHEAD_BYTES: usize = 4;

/// The bounded log buffer of one run.
#[derive(Default)]
pub struct RunLog {
    entries: Vec<BufferedLogEntry>,
    total_bytes: usize,
    gap: Option<LogGap>,
    pub has_run_failed: bool,
}

struct BufferedLogEntry {
    turn: u32,
    stream: LogStream,
    text: TruncatedOutput,
}

/// A range of dropped entries. It ends at a turn boundary, and before the last turn.
struct LogGap {
    /// The index of the first entry after the gap.
    next_entry_index: usize,
    first_turn: u32,
    dropped_bytes: usize,
}

/// The retained output of one run, other than the bot's replies.
pub struct CapturedOutput {
    pub entries: Vec<LogEntry>,
    pub tags: Option<Box<BotTags>>,
    /// The complete stdout, unless it can be reconstructed from the replies.
    pub raw_io: Option<RawIo>,
}

impl BufferedLogEntry {
    fn compute_size(&self) -> usize {
        self.text.as_bytes().len() + ENTRY_OVERHEAD_BYTES
    }
}

impl RunLog {
    pub fn add_entry(&mut self, turn: u32, stream: LogStream, text: TruncatedOutput) {
        let entry = BufferedLogEntry { turn, stream, text };
        self.total_bytes += entry.compute_size();
        self.entries.push(entry);
        // Truncation moves all retained entries, so it is deferred until the log reaches twice its
        // capacity.
        if self.total_bytes > 2 * MAX_LOG_BYTES {
            self.truncate_to_capacity(MAX_LOG_BYTES);
        }
    }

    pub fn into_captured_output(
        mut self,
        quota: &LogQuota,
        tags: Option<Box<BotTags>>,
    ) -> CapturedOutput {
        let used_bytes = quota.get_counter(self.has_run_failed);
        let is_over_quota =
            self.total_bytes > REDUCED_LOG_BYTES && used_bytes.load(Relaxed) >= LOG_QUOTA_BYTES;
        self.truncate_to_capacity(if is_over_quota {
            REDUCED_LOG_BYTES
        } else {
            MAX_LOG_BYTES
        });
        if self.total_bytes > REDUCED_LOG_BYTES {
            used_bytes.fetch_add(self.estimate_stored_bytes(), Relaxed);
        }
        let mut entries = Vec::with_capacity(self.entries.len() + 1);
        entries.extend(self.entries.iter().map(|entry| LogEntry {
            turn: entry.turn,
            stream: entry.stream,
            text: entry.text.to_string(),
        }));
        if let Some(gap) = &self.gap {
            let last_turn = entries[gap.next_entry_index].turn - 1;
            entries.insert(
                gap.next_entry_index,
                gap.create_gap_entry(last_turn, is_over_quota),
            );
        }
        CapturedOutput {
            entries,
            tags,
            raw_io: None,
        }
    }

    /// Estimates the log's size on disk by applying the same LZ4 compression as the store.
    fn estimate_stored_bytes(&self) -> usize {
        let texts: Vec<&[u8]> = self
            .entries
            .iter()
            .map(|entry| entry.text.as_bytes())
            .collect();
        lz4_flex::block::compress(&texts.concat()).len() + ENTRY_OVERHEAD_BYTES * texts.len()
    }

    /// Drops entries from the middle of the log to fit `capacity` bytes: a quarter for the head and
    /// the rest for the tail.
    fn truncate_to_capacity(&mut self, capacity: usize) {
        if self.total_bytes <= capacity {
            return;
        }
        let entries = &mut self.entries;
        let (head_capacity, tail_capacity) = (capacity / 4, capacity - capacity / 4);

        // The last turn's entries are shortened but never dropped, because they show why the run
        // ended.
        let last_turn = entries.last().map_or(0, |entry| entry.turn);
        let last_turn_index = entries.partition_point(|entry| entry.turn < last_turn);
        let entry_capacity = tail_capacity / (entries.len() - last_turn_index);
        for entry in &mut entries[last_turn_index..] {
            entry
                .text
                .truncate_middle(entry_capacity.saturating_sub(ENTRY_OVERHEAD_BYTES));
        }

        let mut start_index =
            count_fitting_entries(entries[..last_turn_index].iter(), head_capacity);
        let mut end_index =
            entries.len() - count_fitting_entries(entries.iter().rev(), tail_capacity);
        if let Some(gap) = &self.gap {
            (start_index, end_index) = (
                start_index.min(gap.next_entry_index),
                end_index.max(gap.next_entry_index),
            );
        }
        end_index = end_index.min(last_turn_index);
        if start_index < end_index {
            let (first_turn, last_dropped_turn) =
                (entries[start_index].turn, entries[end_index - 1].turn);
            end_index = entries.partition_point(|entry| entry.turn <= last_dropped_turn);
            let dropped_entries = entries.drain(start_index..end_index);
            let gap = self.gap.get_or_insert(LogGap {
                next_entry_index: start_index,
                first_turn,
                dropped_bytes: 0,
            });
            gap.next_entry_index = start_index;
            gap.first_turn = gap.first_turn.min(first_turn);
            gap.dropped_bytes += dropped_entries
                .map(|entry| entry.text.get_total_bytes())
                .sum::<usize>();
        }
        self.total_bytes = entries.iter().map(BufferedLogEntry::compute_size).sum();
    }
}

impl LogGap {
    fn create_gap_entry(&self, last_turn: u32, is_over_quota: bool) -> LogEntry {
        let move_range = match self.first_turn {
            first if first == last_turn => format!("move {first}"),
            first => format!("moves {first} to {last_turn}"),
        };
        let reason = match is_over_quota {
            true => "this bot's logs have filled their room in this event; play the course alone to see more".into(),
            false => format!("a run keeps {}", ByteSize(MAX_LOG_BYTES as u64)),
        };
        let byte_count_text = format_count(self.dropped_bytes, "byte");
        LogEntry {
            turn: self.first_turn,
            stream: LogStream::Gap,
            text: format!("[{byte_count_text} of {move_range} left out: {reason}]"),
        }
    }
}

fn count_fitting_entries<'a>(
    entries: impl Iterator<Item = &'a BufferedLogEntry>,
    capacity: usize,
) -> usize {
    let mut total_bytes = 0;
    let fitting_entries = entries.take_while(|entry| {
        total_bytes += entry.compute_size();
        total_bytes <= capacity
    });
    fitting_entries.count()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the log of a run of 1,000 turns, each of which prints `bytes_per_turn`
    /// incompressible bytes.
    fn simulate_run(
        quota: &LogQuota,
        bytes_per_turn: usize,
        has_run_failed: bool,
    ) -> Vec<LogEntry> {
        let mut log = RunLog {
            has_run_failed,
            ..RunLog::default()
        };
        for turn in 1..=1000 {
            let text: Vec<u8> = (0..bytes_per_turn)
                .map(|_| rand::random_range(b' '..b'~'))
                .collect();
            log.add_entry(turn, LogStream::Stderr, text[..].into());
        }
        log.into_captured_output(quota, None).entries
    }

    #[test]
    fn exhausted_quota_keeps_head_and_tail_and_does_not_affect_failed_runs() {
        let quota = LogQuota::default();
        quota
            .get_counter(false)
            .store(LOG_QUOTA_BYTES - 150_000, Relaxed);
        for _ in 0..2 {
            assert_eq!(simulate_run(&quota, 96, false).len(), 1000);
        }
        let truncated_log = simulate_run(&quota, 96, false);
        let expected_prefix =
            "[72,480 bytes of moves 62 to 816 left out: this bot's logs have filled";
        assert!(
            truncated_log[61].text.starts_with(expected_prefix),
            "{}",
            truncated_log[61].text
        );
        assert_eq!(
            (
                truncated_log[60].turn,
                truncated_log[62].turn,
                truncated_log.len()
            ),
            (61, 817, 246)
        );
        assert_eq!(simulate_run(&quota, 96, true).len(), 1000);
    }
}
