//! Assembles a reply from the lines of a bot's stdout.

use crate::model::{IncompleteReply, ReplyFormat, ReplyLength};

/// Accumulates the lines of one reply as they are read.
#[derive(Default)]
pub struct ReplyBuffer {
    pub text: String,
    /// The reply's length in bytes as printed, including line terminators.
    pub byte_count: usize,
    pub is_complete: bool,
    line_count: usize,
}

impl ReplyBuffer {
    pub fn clear(&mut self) {
        self.text.clear();
        (self.byte_count, self.line_count, self.is_complete) = (0, 0, false);
    }

    /// Removes complete lines from `output` until the reply is complete, and returns whether it is.
    /// Lines that `reply_format` rejects are appended to `extra_stdout`.
    pub fn consume_lines(
        &mut self,
        output: &mut Vec<u8>,
        reply_format: ReplyFormat,
        length: ReplyLength<'_>,
        extra_stdout: &mut Vec<u8>,
    ) -> bool {
        let mut consumed_bytes = 0;
        while !self.is_complete
            && let Some(line_length) = memchr::memchr(b'\n', &output[consumed_bytes..])
        {
            let raw_line = &output[consumed_bytes..=consumed_bytes + line_length];
            let line = raw_line[..line_length]
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&raw_line[..line_length]);
            match reply_format {
                ReplyFormat::Move(is_move) if !is_move(line) => {
                    extra_stdout.extend_from_slice(raw_line)
                }
                _ => {
                    self.byte_count += raw_line.len();
                    self.push_line(line.strip_suffix(b"\r").unwrap_or(line), length);
                }
            }
            consumed_bytes += raw_line.len();
        }
        output.drain(..consumed_bytes);
        self.is_complete
    }

    /// Appends the lines received so far to `output`, with a trailing newline.
    pub fn append_lines_to(&self, output: &mut Vec<u8>) {
        if self.line_count > 0 {
            output.extend(self.text.bytes().chain(*b"\n"));
        }
    }

    /// Returns the missing part of the reply, or `None` if it is complete or `length` requires no
    /// specific lines.
    pub fn get_incomplete_reply(&self, length: ReplyLength<'_>) -> Option<IncompleteReply> {
        let received_count = self.line_count;
        match length {
            _ if self.is_complete => None,
            ReplyLength::Default | ReplyLength::Lines(0) => None,
            ReplyLength::Lines(expected_count) => Some(IncompleteReply::Lines {
                received_count,
                expected_count,
            }),
            ReplyLength::Until(marker) => Some(IncompleteReply::Marker {
                received_count,
                marker: marker.to_owned(),
            }),
        }
    }

    fn push_line(&mut self, line: &[u8], length: ReplyLength<'_>) {
        if self.line_count > 0 {
            self.text.push('\n');
        }
        self.text.push_str(&String::from_utf8_lossy(line));
        self.line_count += 1;
        self.is_complete = match length {
            ReplyLength::Default => true,
            ReplyLength::Lines(expected_count) => self.line_count >= expected_count,
            ReplyLength::Until(marker) => line.starts_with(marker.as_bytes()),
        };
    }
}
