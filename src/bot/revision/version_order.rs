//! Orders tags by version. Git's own order depends on the user's `versionsort.suffix`.

use itertools::Itertools;

/// One component of a tag's sort key. The variants are in ascending order, so `v1.0-rc1` < `v1.0` <
/// `v1.0+build` < `v1.0.1`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum VersionToken {
    PreRelease(String),
    End,
    Text(String),
    /// The digit count and the digits, without leading zeros, so that numbers of any length compare
    /// numerically.
    Number(usize, String),
}

/// Computes the sort key of `tag` by splitting it into sequences of digits and of other characters.
pub fn compute_sort_key(tag: &str) -> Vec<VersionToken> {
    let chunks = tag.chars().chunk_by(char::is_ascii_digit);
    let runs: Vec<(bool, String)> = chunks
        .into_iter()
        .map(|(is_number, characters)| (is_number, characters.collect()))
        .collect();
    let tokens = runs.iter().enumerate().map(|(index, (is_number, run))| {
        // `1.0-1` is a pre-release, while `2026-01-05` is a date.
        let follows_dotted_number = index >= 2 && runs[index - 2].1 == ".";
        let is_last = index + 1 == runs.len();
        if *is_number {
            let digits = run.trim_start_matches('0');
            VersionToken::Number(digits.len(), digits.into())
        } else if index > 0 && is_pre_release(run, follows_dotted_number, is_last) {
            VersionToken::PreRelease(normalize_suffix(run))
        } else {
            VersionToken::Text(run.clone())
        }
    });
    tokens.chain([VersionToken::End]).collect()
}

fn normalize_suffix(suffix: &str) -> String {
    let label = suffix.trim_start_matches(['-', '.', '_', '~']);
    label.to_lowercase()
}

/// Returns whether `suffix`, the text between a number and the next number or the end of the tag,
/// marks a pre-release.
fn is_pre_release(suffix: &str, follows_dotted_number: bool, is_last: bool) -> bool {
    let label = normalize_suffix(suffix);
    if label.is_empty() {
        return suffix == "~" || (suffix == "-" && follows_dotted_number);
    }
    // `v2b` is a successor of `v2`, and so is `v2.post1`.
    let is_successor = (is_last && suffix.len() == 1) || label.starts_with("post");
    label.starts_with(char::is_alphabetic) && !is_successor
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_sort_by_version() {
        for ascending in [
            "v1.0-1 v1.0-alpha v1.0-alpha.1 v1.0-alpha.beta v1.0-beta.2 v1.0-beta.11 v1.0-RC1 \
             v1.0-rc2 v1.0-rc10 v1.0-SNAPSHOT v1.0 v1.0+build v1.0.1 v1.9 v1.10-x v1.10",
            "1.0a1 1.0b2 1.0_beta 1.0.dev1 1.0rc1 1.0~rc2 1.0 1.0.post1 1.1",
            "v2-rc1 v2 v2a v2b v03 v10 v99999999999999999999999",
            "2026-01 2026-01-05-rc1 2026-01-05 2026-01-05-2 2026-01-10",
            "ahc030-v1.0-rc1 ahc030-v1.0 ahc030-v2 ahc031-v1",
        ] {
            for (earlier, later) in ascending.split(' ').tuple_windows() {
                let is_ordered = compute_sort_key(earlier) < compute_sort_key(later);
                assert!(is_ordered, "{earlier} must precede {later}");
            }
        }
    }
}
