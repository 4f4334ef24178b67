//! Parses the file names that learning management systems (LMS) use in submission downloads.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde::Serialize;

/// The learning management system whose naming scheme a submission uses.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SubmissionSite {
    Moodle,
    Canvas,
    Blackboard,
    Brightspace,
    /// A file, directory or archive named after the student, such as a GitHub Classroom clone.
    Plain,
}

/// The metadata encoded in the name of a file or directory in a download.
#[derive(Clone)]
pub struct SubmissionLabel {
    pub site: SubmissionSite,
    /// Identifies the student uniquely, and is stable across downloads.
    pub id: String,
    pub student: String,
    /// Compares greater for a later submission. Empty if the site provides no timestamp or sequence
    /// number.
    pub timestamp: Vec<u64>,
    pub is_late: bool,
    /// The uploaded file's name. `None` for a directory of uploaded files, and for a receipt.
    pub file_name: Option<String>,
}

pub fn compile_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

impl SubmissionLabel {
    pub fn from_file_name(name: &str, is_directory: bool) -> Option<Self> {
        let label = parse_moodle_name(name).or_else(|| parse_brightspace_name(name));
        if is_directory {
            return label;
        }
        label
            .or_else(|| parse_blackboard_name(name))
            .or_else(|| parse_canvas_name(name))
    }

    pub fn new(site: SubmissionSite, id: String, student: String, file_name: Option<&str>) -> Self {
        Self {
            site,
            id,
            student,
            timestamp: Vec::new(),
            is_late: false,
            file_name: file_name
                .filter(|file_name| !file_name.is_empty())
                .map(str::to_owned),
        }
    }
}

/// Parses `NAME_ID_assignsubmission_PLUGIN`, followed by `_FILE` unless `name` is a directory.
/// `NAME` may be a group name, and the default group has no `ID`.
fn parse_moodle_name(name: &str) -> Option<SubmissionLabel> {
    static NAME_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"(?s)^(.+?)_+assignsubmission_[a-z]+(?:_(.*))?$"));
    let captures = NAME_PATTERN.captures(name)?;
    let file_name = captures.get(2).map(|file_name| file_name.as_str());
    let id = format!("moodle {}", &captures[1]);
    Some(SubmissionLabel::new(
        SubmissionSite::Moodle,
        id,
        captures[1].into(),
        file_name,
    ))
}

/// Parses `NAME[_LATE]_USER_FILEID_FILE`, or `NAME[_LATE]_USER_` followed by `text.html` or
/// `link.html`. With anonymous grading, `NAME` is absent and `USER` is `anon_CODE`.
fn parse_canvas_name(name: &str) -> Option<SubmissionLabel> {
    static NAME_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"(?s)^(?:(.*?)_)??(?:(LATE|late)_)?(anon_[0-9A-Za-z]+|[0-9]+)_",
            r"(?:([1-9][0-9]*)_(.+)|(text\.html|link\.html))$"
        ))
    });
    let captures = NAME_PATTERN.captures(name)?;
    let user = &captures[3];
    let student = match captures.get(1) {
        Some(name) => format!("{}_{user}", name.as_str()),
        None => user.into(),
    };
    let file_name = captures
        .get(5)
        .or(captures.get(6))
        .map(|file_name| file_name.as_str());
    Some(SubmissionLabel {
        timestamp: extract_numbers(captures.get(4).map_or("", |id| id.as_str())),
        is_late: captures.get(2).is_some(),
        ..SubmissionLabel::new(
            SubmissionSite::Canvas,
            format!("canvas {student}"),
            student,
            file_name,
        )
    })
}

/// Parses `ASSIGNMENT_USER_attempt_TIME_FILE`, or `..._TIME.txt` for a receipt. Blackboard
/// translates `attempt` into the configured language.
fn parse_blackboard_name(name: &str) -> Option<SubmissionLabel> {
    static NAME_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(r"(?s)^(.+?_([^_]+))_[^\W\d_]+_([0-9]{4}(?:-[0-9]{2}){5})(?:_(.+)|\.txt)$")
    });
    let captures = NAME_PATTERN.captures(name)?;
    let file_name = captures.get(4).map(|file_name| file_name.as_str());
    let id = format!("blackboard {}", &captures[1]);
    Some(SubmissionLabel {
        timestamp: extract_numbers(&captures[3]),
        ..SubmissionLabel::new(
            SubmissionSite::Blackboard,
            id,
            captures[2].into(),
            file_name,
        )
    })
}

/// Parses `USER-ASSIGNMENT - NAME - TIME`, followed by ` - FILE` unless `name` is a directory.
fn parse_brightspace_name(name: &str) -> Option<SubmissionLabel> {
    static ID_PATTERN: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"^([0-9]+)-[0-9]+$"));
    let parts = name.split(" - ").collect_vec();
    let ids = ID_PATTERN.captures(parts[0])?;
    let (timestamp_index, timestamp) = (2..parts.len()).find_map(|timestamp_index| {
        Some((timestamp_index, parse_timestamp(parts[timestamp_index])?))
    })?;
    let student = format!("{}_{}", parts[1..timestamp_index].join(" "), &ids[1]);
    let file_name = parts[timestamp_index + 1..].join(" - ");
    let id = format!("brightspace {}", parts[0]);
    Some(SubmissionLabel {
        timestamp,
        ..SubmissionLabel::new(SubmissionSite::Brightspace, id, student, Some(&file_name))
    })
}

/// Parses `Oct 9, 2025 122 PM`, `9 October 2025 13_22` or `2025-10-09 1322` into `[year, month,
/// day, hour, minute]`.
fn parse_timestamp(text: &str) -> Option<Vec<u64>> {
    const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
    let text = text.to_lowercase();
    let month = MONTHS.split(' ').position(|month| text.contains(month));
    let numbers = extract_numbers(&text);
    let (year, month, day, time_of_day) = match (month, numbers.as_slice()) {
        (Some(month), [day, year @ 1990..3000, time_of_day @ ..]) => {
            (year, month as u64 + 1, day, time_of_day)
        }
        (None, [year @ 1990..3000, month, day, time_of_day @ ..]) => {
            (year, *month, day, time_of_day)
        }
        _ => return None,
    };
    let (hour, minute) = match *time_of_day {
        [] => (0, 0),
        [hour_and_minute] => (hour_and_minute / 100, hour_and_minute % 100),
        [hour, minute, ..] => (hour, minute),
    };
    let hour = match hour {
        _ if text.contains("pm") => hour % 12 + 12,
        _ if text.contains("am") => hour % 12,
        _ => hour,
    };
    Some(vec![*year, month, *day, hour, minute])
}

fn extract_numbers(text: &str) -> Vec<u64> {
    let digit_runs = text.split(|character: char| !character.is_ascii_digit());
    digit_runs
        .filter_map(|digits| digits.parse().ok())
        .collect()
}
