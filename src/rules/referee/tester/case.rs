//! A test case of a problem, and its cache for one course.

use std::sync::{Arc, OnceLock};

use super::CaseSettings;
use crate::model::{CourseId, CourseMetadata, Digest, TagValue, Tags};

/// Maximum size of a case's input, of its answer, and of a solver's total input or output.
pub const MAX_CASE_BYTES: usize = 64 << 20;
/// Maximum size of a cached case. Several dozen courses are in memory at once, so a larger case is
/// regenerated for each run.
const MAX_CACHED_CASE_BYTES: usize = 4 << 20;
/// A first line with more tokens than this is treated as data, not as the case's parameters.
const MAX_PARAMETERS: usize = 16;

/// The input and the reference answer of one test case.
#[derive(Clone)]
pub struct Case {
    pub input: Arc<[u8]>,
    /// The reference answer; empty if the case has none.
    pub answer: Arc<[u8]>,
    /// Hash of `input`, `answer` and any settings from a problem package.
    pub identity: u64,
}

impl Case {
    pub fn new(input: Vec<u8>, answer: Vec<u8>) -> Self {
        Self {
            identity: Digest::default()
                .with_part(&input)
                .with_part(&answer)
                .to_u64(),
            input: input.into(),
            answer: answer.into(),
        }
    }

    /// Includes `settings` in `identity`, so that runs with different settings are not reused.
    pub fn with_settings(mut self, settings: &CaseSettings) -> Self {
        if *settings != CaseSettings::default() {
            let scoring = &settings.scoring;
            let numbers = [
                scoring.default_score,
                scoring.score_weight,
                scoring.multiplier_weight,
                Some(*scoring.score_range.start()),
                Some(*scoring.score_range.end()),
            ];
            let mut digest = Digest::default().with_part(self.identity.to_le_bytes());
            for number in numbers {
                digest.add_part(number.unwrap_or(f64::INFINITY).to_le_bytes());
            }
            let arguments = settings.validator_arguments.iter();
            self.identity = arguments.fold(digest, Digest::with_part).to_u64();
        }
        self
    }
}

/// A course and its case, which is cached after a worker has generated it.
pub struct CaseSlot {
    pub course: CourseId,
    case: OnceLock<Case>,
}

impl CaseSlot {
    pub fn new(course: CourseId) -> Self {
        Self {
            course,
            case: OnceLock::new(),
        }
    }

    pub fn get(&self) -> Option<Case> {
        self.case.get().cloned()
    }

    pub fn cache_case(&self, case: &Case) {
        if case.input.len() + case.answer.len() <= MAX_CACHED_CASE_BYTES {
            self.case.get_or_init(|| case.clone());
        }
    }
}

/// Builds the metadata of a course. If `case` is `None`, the tester generated the case internally
/// from `seed`, and the tags are parsed from `solver_input`.
pub fn build_course_metadata(
    case: Option<&Case>,
    seed: u64,
    solver_input: &[u8],
    tag_names: &[String],
) -> CourseMetadata {
    let hash_seed = || Digest::default().with_part(seed.to_le_bytes()).to_u64();
    CourseMetadata {
        identity: case.map_or_else(hash_seed, |case| case.identity),
        tags: parse_parameters(case.map_or(solver_input, |case| &case.input), tag_names),
        ..CourseMetadata::default()
    }
}

/// Parses the numbers on the first line of `text` as tags. A number without an entry in `tag_names`
/// is named by its position: `p1`, `p2` and so on.
fn parse_parameters(text: &[u8], tag_names: &[String]) -> Tags {
    let line = &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())];
    let tokens = line
        .split(u8::is_ascii_whitespace)
        .filter(|token| !token.is_empty());
    if tokens.clone().nth(MAX_PARAMETERS).is_some() {
        return Tags::new();
    }
    let mut tags = Tags::new();
    for (index, token) in tokens.enumerate() {
        let number = str::from_utf8(token)
            .ok()
            .and_then(|token| token.parse().ok());
        if let Some(number) = number.filter(|&number: &f64| number.is_finite()) {
            let name = tag_names.get(index).cloned();
            let name = name.unwrap_or_else(|| format!("p{}", index + 1));
            tags.insert(name, TagValue::Number(number));
        }
    }
    tags
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn first_line_numbers_are_named_by_position() {
        let format_tags = |text: &str, tag_names: &[String]| {
            let tags = parse_parameters(text.as_bytes(), tag_names).into_iter();
            tags.map(|(name, value)| format!("{name}={value}"))
                .join(" ")
        };
        assert_eq!(format_tags("15 2\t0.01\r\n7", &[]), "p1=15 p2=2 p3=0.01");
        assert_eq!(format_tags("fixed 500 nan", &[]), "p2=500");
        assert_eq!(format_tags("15 2", &["N".into()]), "N=15 p2=2");
        assert_eq!(format_tags(&"1 ".repeat(17), &[]), "");
    }
}
