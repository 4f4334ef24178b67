//! Writes values as JSON Lines.

use std::io::{self, Write};

use serde::Serialize;

use super::text::is_unsafe_char;

/// Writes `value` as one line of JSON that is safe to print to a terminal. `serde_json` escapes
/// only ASCII control characters below 0x20, so the remaining unsafe characters are escaped here.
pub fn write_json_line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut text = serde_json::to_string(value)?;
    let is_safe_ascii = text.is_ascii() && !text.contains('\x7f');
    while !is_safe_ascii
        && let Some(character) = text.chars().find(|&character| is_unsafe_char(character))
    {
        text = text.replace(character, &format!("\\u{:04x}", u32::from(character)));
    }
    text.push('\n');
    out.write_all(text.as_bytes())
}
