//! Truncates text at character boundaries. The `take_` functions return a slice, and the
//! `truncate_` functions mark the omitted text with an ellipsis, which counts toward `max_chars`.

pub fn take_prefix_bytes(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

pub fn take_suffix_bytes(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

pub fn take_prefix_chars(text: &str, max_chars: usize) -> &str {
    let first_omitted = text.char_indices().nth(max_chars);
    &text[..first_omitted.map_or(text.len(), |(offset, _)| offset)]
}

fn take_suffix_chars(text: &str, max_chars: usize) -> &str {
    let first_retained = text.char_indices().rev().take(max_chars).last();
    &text[first_retained.map_or(text.len(), |(offset, _)| offset)..]
}

/// Retains both ends, because names often differ only in their suffix, and an error message ends
/// with its cause.
pub fn truncate_middle(text: &str, max_chars: usize) -> String {
    truncate_at(text, max_chars, max_chars / 2)
}

pub fn truncate_end(text: &str, max_chars: usize) -> String {
    truncate_at(text, max_chars, max_chars.saturating_sub(1))
}

/// If `text` exceeds `max_chars`, returns its first `prefix_chars` characters, an ellipsis, and the
/// longest suffix that fits.
fn truncate_at(text: &str, max_chars: usize, prefix_chars: usize) -> String {
    if text.chars().nth(max_chars).is_none() {
        return text.to_owned();
    }
    let prefix = take_prefix_chars(text, prefix_chars);
    let suffix = take_suffix_chars(text, max_chars.saturating_sub(prefix_chars + 1));
    format!("{prefix}…{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_end_at_character_boundaries() {
        assert_eq!(take_prefix_bytes("aéé", 4), "aé");
        assert_eq!(take_suffix_bytes("ééa", 4), "éa");
        assert_eq!(take_suffix_bytes("ééa", 9), "ééa");
        assert_eq!(take_prefix_chars("ééa", 2), "éé");
    }

    #[test]
    fn ellipsis_counts_toward_max_chars() {
        assert_eq!(truncate_middle("ééé-middle-v2", 6), "ééé…v2");
        assert_eq!(truncate_middle("ééé-middle-v2", 5), "éé…v2");
        assert_eq!(truncate_end("ééé-middle-v2", 6), "ééé-m…");
        assert_eq!(truncate_middle("whole", 5), "whole");
    }
}
