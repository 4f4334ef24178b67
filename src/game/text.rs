//! Splits course files and bot output into lines and tokens, tracking byte offsets.

use std::ops::Range;

/// Returns whether `symbol` is whitespace, a BOM or a zero-width space. Editors and web pages
/// insert the last two.
pub fn is_blank(symbol: char) -> bool {
    symbol.is_whitespace() || matches!(symbol, '\u{feff}' | '\u{200b}')
}

/// A slice of a file with its byte offset, for error spans.
#[derive(Clone, Copy)]
pub struct SpannedText<'a> {
    pub text: &'a str,
    start_offset: usize,
}

impl<'a> SpannedText<'a> {
    pub fn get_span(self) -> Range<usize> {
        self.start_offset..self.start_offset + self.text.len()
    }

    pub fn iter_tokens(self) -> impl Iterator<Item = Self> {
        self.text
            .split(is_blank)
            .filter(|token| !token.is_empty())
            .map(move |token| self.create_subslice(token))
    }

    pub fn iter_symbols(self) -> impl Iterator<Item = (char, Range<usize>)> {
        let attach_span = move |(offset, symbol): (usize, char)| {
            (
                symbol,
                self.start_offset + offset..self.start_offset + offset + symbol.len_utf8(),
            )
        };
        self.text.char_indices().map(attach_span)
    }

    /// Wraps `text`, which must be a subslice of `self.text`, with its byte offset in the file.
    fn create_subslice(self, text: &'a str) -> Self {
        Self {
            text,
            start_offset: self.start_offset + (text.as_ptr().addr() - self.text.as_ptr().addr()),
        }
    }
}

/// Iterates over the trimmed, non-blank lines of `text`. Accepts LF, CRLF and CR line endings.
pub fn iter_lines(text: &str) -> impl Iterator<Item = SpannedText<'_>> + Clone {
    let full_text = SpannedText {
        text,
        start_offset: 0,
    };
    text.split(['\n', '\r'])
        .map(|line| line.trim_matches(is_blank))
        .filter(|line| !line.is_empty())
        .map(move |line| full_text.create_subslice(line))
}
