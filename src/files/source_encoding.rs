//! Decodes source files, whose encoding depends on the editor that saved them.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

pub const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

/// Decodes `bytes` as UTF-16 or UTF-8. Invalid UTF-8 bytes are decoded as Windows-1252.
pub fn decode_source(bytes: &[u8]) -> String {
    if let Some(encoding) = detect_utf16(bytes) {
        return encoding.decode(bytes).0.into_owned();
    }
    let mut text = String::new();
    for chunk in bytes.strip_prefix(UTF8_BOM).unwrap_or(bytes).utf8_chunks() {
        text.push_str(chunk.valid());
        text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
    }
    text
}

/// Detects UTF-16 by its BOM, or by the zero bytes in the first two characters.
pub fn detect_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [0xff, 0xfe, ..] | [9..=126, 0, 9..=126, 0, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] | [0, 9..=126, 0, 9..=126, ..] => Some(UTF_16BE),
        _ => None,
    }
}
