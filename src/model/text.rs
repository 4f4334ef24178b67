//! Text utilities: quoting, pluralization, hashing and fuzzy matching.

use std::fmt::Display;

use super::take_prefix_chars;

/// Trims, truncates, escapes and quotes untrusted `text` for use in a message.
pub fn quote_text(text: &str) -> String {
    const MAX_CHARS: usize = 160;
    let text = text.trim();
    let prefix = take_prefix_chars(text, MAX_CHARS);
    let ellipsis = if prefix.len() < text.len() { "..." } else { "" };
    format!("{prefix:?}{ellipsis}")
}

/// Quotes `text` as one POSIX shell token. Returns an empty string if `text` contains a NUL byte.
/// Stored bot specs contain the result, so its format must not change.
pub fn quote_token(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// Returns the element of `choices` that is most similar to `input`, if its Jaro-Winkler similarity
/// exceeds 0.8.
pub fn find_closest_match<'a>(
    input: &str,
    choices: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let input = input.to_lowercase();
    let input = take_prefix_chars(&input, 100);
    let similarities = choices
        .into_iter()
        .map(|choice| (strsim::jaro_winkler(input, &choice.to_lowercase()), choice));
    similarities
        .filter(|&(score, _)| score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, choice)| choice)
}

/// A hash of a sequence of byte strings. Each part is length-prefixed, so different sequences never
/// produce the same hash input.
#[derive(Clone, Default)]
pub struct Digest(blake3::Hasher);

impl Digest {
    pub fn with_part(mut self, part: impl AsRef<[u8]>) -> Self {
        self.add_part(part);
        self
    }

    pub fn add_part(&mut self, part: impl AsRef<[u8]>) {
        let part = part.as_ref();
        self.0
            .update(&(part.len() as u64).to_le_bytes())
            .update(part);
    }

    pub fn to_hex(&self) -> String {
        self.0.finalize().to_hex()[..32].to_owned()
    }

    pub fn to_u64(&self) -> u64 {
        let mut bytes = [0; 8];
        self.0.finalize_xof().fill(&mut bytes);
        u64::from_le_bytes(bytes)
    }
}

/// Formats `count` with `noun` in the singular or plural: "1 row", "2 rows", "1,000 rows".
pub fn format_count(count: impl Display, noun: &str) -> String {
    let count = format_thousands(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Formats the integer `number` with commas as thousands separators.
pub fn format_thousands(number: impl Display) -> String {
    let digits = number.to_string();
    let groups = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}
