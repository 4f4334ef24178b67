//! Captured program output, with the middle removed if the output is too long.

use std::fmt;

use super::format_count;

/// Maximum number of output bytes that an error message includes.
const MAX_EXCERPT_BYTES: usize = 8 << 10;

/// The head and the tail of a program's output. Repeated truncation extends a single gap, whose
/// size is `omitted_bytes`.
#[derive(Clone, Debug, Default)]
pub struct TruncatedOutput {
    bytes: Vec<u8>,
    gap_offset: usize,
    omitted_bytes: usize,
}

impl TruncatedOutput {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn get_total_bytes(&self) -> usize {
        self.bytes.len() + self.omitted_bytes
    }

    /// Retains at most `capacity` bytes, half from the start and half from the end.
    pub fn truncate_middle(&mut self, capacity: usize) {
        if self.bytes.len() <= capacity {
            return;
        }
        let (mut start, mut end) = (capacity / 2, self.bytes.len() - capacity / 2);
        if self.omitted_bytes > 0 {
            (start, end) = (start.min(self.gap_offset), end.max(self.gap_offset));
        }
        // A UTF-8 character has at most three continuation bytes.
        for _ in 0..3 {
            start -= usize::from(start > 0 && self.is_continuation_byte(start));
            end += usize::from(self.is_continuation_byte(end));
        }
        self.omitted_bytes += self.bytes.drain(start..end).len();
        self.gap_offset = start;
    }

    /// Returns a copy with `transform` applied separately to the text before and after the gap.
    pub fn map_text(&self, transform: impl Fn(&str) -> String) -> Self {
        let (head, tail) = self.bytes.split_at(self.gap_offset);
        let mut bytes = match head {
            [] => Vec::new(),
            _ => transform(&String::from_utf8_lossy(head)).into_bytes(),
        };
        let gap_offset = bytes.len();
        bytes.extend_from_slice(transform(&String::from_utf8_lossy(tail)).as_bytes());
        Self {
            bytes,
            gap_offset,
            omitted_bytes: self.omitted_bytes,
        }
    }

    /// Returns the text, truncated to `MAX_EXCERPT_BYTES` for use in an error message.
    pub fn format_excerpt(&self) -> String {
        let mut excerpt = self.clone();
        excerpt.truncate_middle(MAX_EXCERPT_BYTES);
        excerpt.to_string()
    }

    fn is_continuation_byte(&self, offset: usize) -> bool {
        matches!(self.bytes.get(offset), Some(0x80..0xc0))
    }
}

/// Replaces invalid UTF-8 during the conversion, so that the text does not grow when it is
/// displayed.
impl From<&[u8]> for TruncatedOutput {
    fn from(bytes: &[u8]) -> Self {
        Self {
            bytes: String::from_utf8_lossy(bytes).into_owned().into_bytes(),
            ..Self::default()
        }
    }
}

impl fmt::Display for TruncatedOutput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (head, tail) = self.bytes.split_at(self.gap_offset);
        formatter.write_str(&String::from_utf8_lossy(head))?;
        if self.omitted_bytes > 0 {
            let omitted_label = format_count(self.omitted_bytes, "byte");
            write!(formatter, "\n[{omitted_label} left out]\n")?;
        }
        formatter.write_str(&String::from_utf8_lossy(tail))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_truncation_sums_omitted_bytes_and_preserves_characters() {
        let mut text = TruncatedOutput::from("aéééééééééé".as_bytes());
        text.truncate_middle(12);
        assert_eq!(text.to_string(), "aéé\n[10 bytes left out]\nééé");
        text.push(b"0123456789");
        text.truncate_middle(6);
        assert_eq!(text.to_string(), "aé\n[25 bytes left out]\n789");
    }
}
