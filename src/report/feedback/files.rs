//! Assigns a file name to each bot's private feedback page.

use std::collections::HashSet;

use itertools::Itertools;

use crate::model::{Digest, take_prefix_chars};

/// Maximum length of a file stem in characters, each of up to four bytes.
const MAX_STEM_CHARS: usize = 50;

/// Returns one file name per bot name, unique under case-insensitive comparison. Colliding and
/// reserved stems get a hash of the bot name as a suffix, so a bot that is added later never
/// receives another bot's file name.
pub fn assign_file_names<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let stem_counts = names
        .clone()
        .counts_by(|name| build_stem(name).to_lowercase());
    let mut used_stems = HashSet::new();
    let mut files = Vec::new();
    for name in names {
        let mut stem = build_stem(name);
        let key = stem.to_lowercase();
        if stem_counts[&key] > 1 || is_windows_device_name(&key) {
            // `build_stem` never produces `+`, so the result cannot collide with an unsuffixed
            // stem.
            stem = format!(
                "{stem}+{}",
                &Digest::default().with_part(name).to_hex()[..8]
            );
        }
        while !used_stems.insert(stem.to_lowercase()) {
            stem.push('+');
        }
        files.push(stem + ".html");
    }
    files
}

fn build_stem(name: &str) -> String {
    let mut tokens = name
        .split(|character: char| !character.is_alphanumeric() && !"-_".contains(character))
        .filter(|token| !token.is_empty());
    match tokens.join("_").trim_start_matches('-') {
        "" => "bot".into(),
        stem => take_prefix_chars(stem, MAX_STEM_CHARS).into(),
    }
}

/// Returns whether the lowercase `stem` is a reserved device name, which Windows cannot open as a
/// file.
fn is_windows_device_name(stem: &str) -> bool {
    let port_prefix = stem.strip_suffix(|character: char| character.is_ascii_digit());
    matches!(stem, "con" | "prn" | "aux" | "nul") || matches!(port_prefix, Some("com" | "lpt"))
}
