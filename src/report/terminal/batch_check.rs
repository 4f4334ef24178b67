//! Formats the terminal output of `arena check CONFIG`, which checks every bot in a config file.

use std::io::{self, Write};

use crate::check::batch::{BatchCheck, BotCheckResult, CheckProblem};
use crate::model::format_count;
use crate::report::table::{self, Column};
use crate::report::text::{
    BOLD_STYLE, MISSING_VALUE, apply_style, format_excerpt, format_optional, sanitize_text,
    truncate_end,
};

pub fn write_batch_check(out: &mut dyn Write, batch_check: &BatchCheck) -> io::Result<()> {
    let check_results = &batch_check.results;
    let build_column = |title, format_cell: fn(&BotCheckResult) -> String| {
        Column::from_text(
            title,
            check_results
                .iter()
                .map(|check_result| sanitize_text(&format_cell(check_result))),
        )
    };
    let table = table::render_table(vec![
        build_column("Bot", |check_result| check_result.name.clone()),
        build_column("File", |check_result| {
            format_optional(check_result.entry.as_ref())
        }),
        build_column("Language", |check_result| {
            format_optional(check_result.language.as_ref())
        }),
        build_column("Mode", |check_result| {
            format_optional(check_result.mode.map(|mode| mode.as_str()))
        }),
        build_column("Problem", |check_result| match &check_result.problem {
            Some(problem) => truncate_end(&problem.summary, 100),
            None => MISSING_VALUE.into(),
        }),
    ]);
    writeln!(out, "{table}")?;
    for check_result in check_results {
        if let Some(problem) = &check_result.problem {
            write_problem(out, &check_result.name, problem)?;
        }
    }
    write_identical_groups(out, &batch_check.identical_groups)?;
    let bots = format_count(check_results.len(), "bot");
    writeln!(
        out,
        "{bots}, {} with a problem.",
        batch_check.count_problems()
    )
}

fn write_problem(out: &mut dyn Write, name: &str, problem: &CheckProblem) -> io::Result<()> {
    let name = apply_style(BOLD_STYLE, sanitize_text(name));
    writeln!(out, "{name}: {}", sanitize_text(&problem.summary))?;
    write!(out, "{}", format_excerpt(&problem.details, 4, 8))?;
    if let Some(cause) = &problem.cause {
        writeln!(out, "  Likely cause: {}.", sanitize_text(cause))?;
    }
    writeln!(out)
}

pub fn write_identical_groups(out: &mut dyn Write, groups: &[Vec<String>]) -> io::Result<()> {
    for names in groups {
        writeln!(out, "Identical: {}", sanitize_text(&names.join(", ")))?;
    }
    Ok(())
}
