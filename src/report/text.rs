//! Formats numbers for display, and sanitizes and truncates untrusted text for terminal output.

use std::fmt::Display;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use bytesize::ByteSize;
use itertools::Itertools;

use crate::analysis::Metric;
use crate::model::{format_count, format_thousands, take_prefix_bytes, take_suffix_bytes};
pub use crate::model::{truncate_end, truncate_middle};
use crate::rules::WinDrawLoss;
use crate::stats::Estimate;

pub const BOLD_STYLE: Style = Style::new().bold();
pub const DIM_STYLE: Style = Style::new().dimmed();
pub const SUCCESS_STYLE: Style = AnsiColor::Green.on_default();
pub const ERROR_STYLE: Style = AnsiColor::Red.on_default();
pub const WARNING_STYLE: Style = AnsiColor::Yellow.on_default();

/// Placeholder for a table cell that has no value.
pub const MISSING_VALUE: &str = "-";

pub fn apply_style(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Returns whether `character` is a control character, a Unicode line or paragraph separator, or a
/// bidirectional formatting character.
pub fn is_unsafe_char(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns `text` as a single line, with every character that matches `is_unsafe_char` escaped.
pub fn sanitize_text(text: &str) -> String {
    // `fold` does not short-circuit, so the compiler can vectorize this scan.
    let is_printable_ascii = text.bytes().fold(true, |is_printable, byte| {
        is_printable & matches!(byte, b' '..=b'~')
    });
    if is_printable_ascii {
        return text.to_owned();
    }
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe_char(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

pub fn sanitize_lines(text: &str) -> impl DoubleEndedIterator<Item = String> + '_ {
    text.lines()
        .map(|line| sanitize_text(&line.replace('\t', "    ")))
}

/// Returns at most `max_lines` lines of `text`, each indented by `indent` spaces and terminated by
/// a newline. In a longer text, a notice replaces the middle lines. `text` may be many megabytes,
/// so only the returned lines are sanitized.
pub fn format_excerpt(text: &str, indent: usize, max_lines: usize) -> String {
    let line_count = text.lines().count();
    let omitted_count = if line_count > max_lines {
        line_count + 1 - max_lines
    } else {
        0
    };
    let head_count = if omitted_count > 0 {
        max_lines / 2
    } else {
        line_count
    };
    let omission_notice = format!("[{omitted_count} more lines]");
    let tail = text
        .lines()
        .rev()
        .take(line_count - head_count - omitted_count)
        .collect_vec();
    text.lines()
        .take(head_count)
        .chain((omitted_count > 0).then_some(omission_notice.as_str()))
        .chain(tail.into_iter().rev())
        .map(|line| format!("{:indent$}{}\n", "", format_line_excerpt(line)))
        .collect()
}

/// Sanitizes `line`. In a long line, a byte count replaces all but `BYTES_PER_END` bytes at each
/// end.
fn format_line_excerpt(line: &str) -> String {
    const BYTES_PER_END: usize = 200;
    let prefix = take_prefix_bytes(line, BYTES_PER_END);
    let suffix = take_suffix_bytes(line, BYTES_PER_END);
    let omitted_bytes = line.len().saturating_sub(prefix.len() + suffix.len());
    if omitted_bytes <= BYTES_PER_END / 4 {
        return sanitize_lines(line).collect();
    }
    let omission_notice = format_count(omitted_bytes, "more byte");
    sanitize_lines(&format!("{prefix}[{omission_notice}]{suffix}")).collect()
}

pub fn format_optional(value: Option<impl Display>) -> String {
    value.map_or_else(|| MISSING_VALUE.to_owned(), |value| value.to_string())
}

/// Formats `value` with `decimals` digits, without rounding a value strictly between 0 and 100 to
/// either bound.
fn format_clamped_percentage(value: f64, decimals: u8) -> String {
    let min_step = 0.1_f64.powi(decimals.into());
    // The ratio of two equal scores may be below 100 by a floating-point rounding error.
    let clamped = if value > 0.0 && value < 100.0 - 1e-11 {
        value.clamp(min_step, 100.0 - min_step)
    } else {
        value
    };
    format!("{clamped:.*}", usize::from(decimals))
}

pub fn format_percent(proportion: f64) -> String {
    format_clamped_percentage(100.0 * proportion, 1) + "%"
}

/// Formats `proportion` as a percentage without decimals, for grid cells.
pub fn format_whole_percent(proportion: f64) -> String {
    format_clamped_percentage(100.0 * proportion, 0) + "%"
}

/// Formats a relative score, where 100 means the best score on every course.
pub fn format_relative_score(score: f64) -> String {
    format_clamped_percentage(score, 2)
}

pub fn format_proportion(count: u64, total: u64) -> String {
    format_optional((total > 0).then(|| format_percent(count as f64 / total as f64)))
}

pub fn format_score_percent(score: WinDrawLoss) -> String {
    format_optional(score.get_point_fraction().map(format_percent))
}

pub fn format_win_draw_loss(score: WinDrawLoss) -> String {
    format!("{}-{}-{}", score.wins, score.draws, score.losses)
}

/// Formats `ratio` with two decimals, in parentheses if `is_partial` (some runs are excluded).
pub fn format_par_ratio(ratio: f64, is_partial: bool) -> String {
    if is_partial {
        format!("({ratio:.2})")
    } else {
        format!("{ratio:.2}")
    }
}

pub fn format_time(time: Duration) -> String {
    let (value, unit) = match time.as_secs_f64() {
        seconds @ ..1e-3 => (seconds * 1e6, "µs"),
        seconds @ ..1.0 => (seconds * 1e3, "ms"),
        seconds => (seconds, "s"),
    };
    format!("{value:.*} {unit}", if value < 100.0 { 1 } else { 0 })
}

pub fn format_micros(microseconds: Option<u64>) -> String {
    format_optional(microseconds.map(Duration::from_micros).map(format_time))
}

pub fn format_kib(kib: Option<u64>) -> String {
    format_optional(kib.map(ByteSize::kib))
}

/// Formats a score of any magnitude: as an integer if `value` is integral or its magnitude is at
/// least 10,000, and otherwise with at least three significant digits.
pub fn format_score(value: f64) -> String {
    let sign = if value < 0.0 { "-" } else { "" };
    match value.abs() {
        magnitude @ ..1e18 if magnitude >= 1e4 || magnitude.fract() == 0.0 => {
            format!("{sign}{}", format_thousands(magnitude.round() as u64))
        }
        1.0..1e18 => format!("{value:.2}"),
        1e-3..1.0 => format!("{value:.*}", (2.0 - value.abs().log10().floor()) as usize),
        _ => format!("{value:.2e}"),
    }
}

/// Formats `total`, in parentheses if `is_partial` (some runs are excluded).
pub fn format_total(total: f64, is_partial: bool) -> String {
    if is_partial {
        format!("({})", format_score(total))
    } else {
        format_score(total)
    }
}

/// Formats `count` and `total` as "9 of 10".
pub fn format_count_of_total(count: u64, total: u64) -> String {
    format!("{} of {}", format_thousands(count), format_thousands(total))
}

pub fn format_signed(value: f64) -> String {
    format!(
        "{}{}",
        if value > 0.0 { "+" } else { "" },
        format_score(value)
    )
}

pub fn format_interval(metric: Metric, format_value: fn(f64) -> String) -> Option<String> {
    Some(format!(
        "{} to {}",
        format_value(metric.get_lower_bound()?),
        format_value(metric.get_upper_bound()?)
    ))
}

/// Formats `metric` as "54.0% (95% interval 51.2% to 56.8%)", or only the value if `metric` has no
/// interval.
pub fn format_with_interval(metric: Metric, format_value: fn(f64) -> String) -> String {
    let value = format_value(metric.value);
    match format_interval(metric, format_value) {
        Some(interval) => format!("{value} (95% interval {interval})"),
        None => value,
    }
}

pub fn format_elo(value: f64) -> String {
    match value.round() as i64 {
        0 => "0".into(),
        rounded => format!("{rounded:+}"),
    }
}

pub fn format_elo_interval(estimate: Estimate) -> String {
    format!(
        "{} to {}",
        format_elo(estimate.low),
        format_elo(estimate.high)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentages_never_round_to_0_or_100() {
        let proportions = [0.0, 1.0 / 210.0, 0.125, 0.875, 209.0 / 210.0, 1.0];
        assert_eq!(
            proportions.map(format_whole_percent),
            ["0%", "1%", "12%", "88%", "99%", "100%"]
        );
        assert_eq!([1e-6, 0.999_999].map(format_percent), ["0.1%", "99.9%"]);
        assert_eq!(
            [1e-6, 99.999, 100.0].map(format_relative_score),
            ["0.01", "99.99", "100.00"]
        );
    }
}
