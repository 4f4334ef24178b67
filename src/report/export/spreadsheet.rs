//! Escapes and encodes CSV so that spreadsheet applications display the values unchanged.

use std::io::{self, Seek, Write};
use std::sync::LazyLock;

use regex::Regex;
use tempfile::SpooledTempFile;

use crate::model::take_prefix_bytes;
use crate::report::text::sanitize_text;

/// An Excel cell holds 32,767 UTF-16 code units, and any excess overflows into other rows.
const MAX_CELL_BYTES: usize = 32_000;
const MAX_IN_MEMORY_BYTES: usize = 16 << 20;

/// Matches text that a spreadsheet may convert: a formula, an error value, a boolean, a number, a
/// date or a time.
static AUTO_CONVERSION_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let month = "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?";
    let separator = format!(r"[-+.,:/%()\s\p{{Sc}}]|{month}");
    let number = format!(r"({separator})*\d(\d|{separator}|[et]|[ap]m?)*");
    Regex::new(&format!(
        r"(?i)^\s*([-=+@#＝＋－＠]|(true|false|{number})\s*$)"
    ))
    .expect("it is valid")
});
/// Matches text that needs no escaping: a short integer, which is displayed unchanged, or a
/// space-separated list of integers, which remains text.
static SAFE_INTEGERS_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(0|[1-9][0-9]{0,10}|[0-9]+( [0-9]{1,2})+)$").expect("it is valid")
});
/// Matches a formula prefix after a semicolon. In locales with a decimal comma, a spreadsheet
/// starts a new cell after each semicolon.
static FORMULA_AFTER_SEMICOLON_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#";("*[-=+@])"#).expect("it is valid"));

/// Escapes `text` so that a spreadsheet displays it literally, on one line and in one cell. Text
/// longer than `MAX_CELL_BYTES` is truncated.
pub fn escape_csv_cell(text: &str) -> String {
    let needs_escape =
        AUTO_CONVERSION_PATTERN.is_match(text) && !SAFE_INTEGERS_PATTERN.is_match(text);
    let mut cell = FORMULA_AFTER_SEMICOLON_PATTERN
        .replace_all(&sanitize_text(text), ";'$1")
        .into_owned();
    if needs_escape {
        cell.insert(0, '\'');
    }
    // The UTF-8 byte length is an upper bound on the number of UTF-16 code units.
    if cell.len() > MAX_CELL_BYTES {
        return format!("{}... [cut]", take_prefix_bytes(&cell, MAX_CELL_BYTES));
    }
    cell
}

/// Buffers CSV output in order to add a byte-order mark only if the content is not ASCII. Without
/// the mark, Excel decodes non-ASCII text in the local code page; with the mark, a script may read
/// it as part of the first column name.
pub struct CsvSpool {
    file: SpooledTempFile,
    is_ascii: bool,
}

impl CsvSpool {
    pub fn new() -> Self {
        Self {
            file: SpooledTempFile::new(MAX_IN_MEMORY_BYTES),
            is_ascii: true,
        }
    }

    pub fn copy_to(mut self, out: &mut dyn Write) -> io::Result<()> {
        if !self.is_ascii {
            out.write_all("\u{feff}".as_bytes())?;
        }
        self.file.rewind()?;
        io::copy(&mut self.file, out)?;
        out.flush()
    }
}

impl Write for CsvSpool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_ascii &= bytes.is_ascii();
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_formula_after_whitespace_and_truncates_to_excel_limit() {
        assert_eq!(escape_csv_cell("\t\n=1"), r"'\t\n=1");
        for character in ["x", "é", "😀", "\u{1}"] {
            let truncated = escape_csv_cell(&character.repeat(40_000));
            assert!(truncated.encode_utf16().count() < 32_767 && truncated.ends_with("[cut]"));
        }
    }
}
