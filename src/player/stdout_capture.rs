//! Captures a bot's stdout during a run, up to a size limit.

use super::log::REDUCED_LOG_BYTES;
use crate::build::MAX_REPLY_OUTPUT_BYTES;
use crate::model::{LogQuota, RawIo, Reply, ReplyFormat, reconstruct_output};

/// The number of stdout bytes stored per run in addition to the moves, for `ReplyFormat::Move`.
const MAX_EXTRA_STDOUT_BYTES: usize = 256 << 10;

/// A size-limited recording of a bot's stdout, with the offset at which each turn starts.
pub struct StdoutCapture {
    raw_io: RawIo,
    /// The maximum number of bytes to store. Each reply increases it by the reply's length.
    capacity: usize,
}

impl StdoutCapture {
    pub fn new(reply_format: ReplyFormat, quota: &LogQuota) -> Self {
        let capacity = match reply_format {
            ReplyFormat::Move(_) if quota.is_any_quota_exhausted() => REDUCED_LOG_BYTES,
            ReplyFormat::Move(_) => MAX_EXTRA_STDOUT_BYTES,
            ReplyFormat::Any => MAX_REPLY_OUTPUT_BYTES,
        };
        let raw_io = RawIo::default();
        Self { raw_io, capacity }
    }

    pub fn record_output(&mut self, stdout: &[u8]) {
        let RawIo {
            output,
            omitted_bytes,
            ..
        } = &mut self.raw_io;
        // Once any output has been dropped, all later output is dropped too, so the stored bytes
        // are contiguous.
        let stored_bytes = match omitted_bytes {
            0 => stdout.len().min(self.capacity - output.len()),
            _ => 0,
        };
        output.extend_from_slice(&stdout[..stored_bytes]);
        *omitted_bytes += stdout.len() - stored_bytes;
    }

    pub fn increase_capacity(&mut self, byte_count: usize) {
        self.capacity += byte_count;
    }

    /// Records the start of a turn. The last `unread_bytes` bytes were printed in advance, and
    /// belong to the new turn.
    pub fn begin_turn(&mut self, unread_bytes: usize) {
        let start_offset = self.raw_io.get_total_output_bytes() - unread_bytes;
        self.raw_io.turn_offsets.push((0, start_offset));
    }

    /// Returns the recording, or `None` if every turn's output can be reconstructed from `replies`.
    pub fn into_raw_io(self, replies: &[Reply]) -> Option<RawIo> {
        let raw_io = self.raw_io;
        let turn_count = raw_io.get_turn_count();
        let mut expected_output = reconstruct_output(replies, turn_count);
        let is_reconstructible = raw_io.omitted_bytes == 0
            && (1..=turn_count).all(|turn| {
                let (text, line_ending) = expected_output.next().unwrap_or_default();
                let stdout = raw_io.get_turn_output(turn).0;
                stdout.strip_suffix(line_ending.as_bytes()) == Some(text.as_bytes())
            })
            && expected_output.next().is_none();
        (!is_reconstructible).then_some(raw_io)
    }
}
