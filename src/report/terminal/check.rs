//! Formats the terminal output of `arena check` for a single bot.

use super::replay::plain_text::format_last_turn;
use crate::check::CheckStep;
use crate::report::text::{
    BOLD_STYLE, ERROR_STYLE, SUCCESS_STYLE, WARNING_STYLE, apply_style, format_excerpt,
    sanitize_text,
};

pub fn format_check_step(step: &CheckStep) -> String {
    match step {
        CheckStep::Command(command) => format!(
            "{} {}\n",
            apply_style(BOLD_STYLE, "$"),
            sanitize_text(command)
        ),
        CheckStep::Passed(description) => format!(
            "{} {}\n",
            apply_style(SUCCESS_STYLE, "✓"),
            sanitize_text(description)
        ),
        CheckStep::Note(description) => format!(
            "{} {}\n",
            apply_style(WARNING_STYLE, "-"),
            sanitize_text(description)
        ),
        CheckStep::Failed {
            summary: description,
            details: evidence,
            replayed: replayed_run,
            cause,
        } => {
            let last_turn_text = replayed_run
                .as_deref()
                .map(format_last_turn)
                .unwrap_or_default();
            let cause = cause.as_ref().map(|cause| {
                format!(
                    "\n{} {}.\n",
                    apply_style(BOLD_STYLE, "Likely cause:"),
                    sanitize_text(cause)
                )
            });
            let details =
                format_excerpt(evidence, 4, 40) + &textwrap::indent(&last_turn_text, "  ");
            format!(
                "{} {}\n{details}{}",
                apply_style(ERROR_STYLE, "✗"),
                sanitize_text(strip_repeated_stderr(description, &details)),
                cause.unwrap_or_default()
            )
        }
    }
}

/// Removes the trailing stderr quotation from `description` if `details` ends with that line.
fn strip_repeated_stderr<'a>(description: &'a str, details: &str) -> &'a str {
    let Some((failure, quoted_line)) = description.split_once("; stderr: \"") else {
        return description;
    };
    let is_repeated = quoted_line
        .strip_suffix('"')
        .is_some_and(|stderr_line| details.lines().last().map(str::trim) == Some(stderr_line));
    if is_repeated { failure } else { description }
}
