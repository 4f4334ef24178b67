//! `arena judge`: validates a racetrack answer file against a road.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{CommandStatus, is_closed_pipe, print_styled};
use crate::config::values;
use crate::files::text_file::TextFile;
use crate::game::Game;
use crate::game::racetrack::Racetrack;
use crate::report::text::{ERROR_STYLE, SUCCESS_STYLE, apply_style, sanitize_text};

/// Judge a racetrack answer that is a text file
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena judge road.txt answer.txt
  ./solver < road.txt | arena judge road.txt -

The exit status is 0 if the answer passes, and 1 if not.")]
pub struct JudgeArgs {
    /// The road, as a solver is sent it
    #[arg(value_parser = values::create_path_parser())]
    road: PathBuf,
    /// The answer; - reads it from stdin
    #[arg(value_parser = values::create_path_parser())]
    answer: PathBuf,
}

impl JudgeArgs {
    pub fn run(self) -> Result<CommandStatus> {
        let file = TextFile::read(&self.road)?;
        let road = Racetrack.parse_course_file(&file.text);
        let road = road.map_err(|error| {
            file.create_error(error.span, &error.message, Some(&error.suggestion))
        })?;
        let road = road.generate_course(0);
        let is_piped = self.answer.as_os_str() == "-";
        let answer = TextFile::read(if is_piped {
            "/dev/stdin".as_ref()
        } else {
            &self.answer
        })?;
        let run_verdict = road.start_run(1).apply_reply(&answer.text);
        let run_verdict = run_verdict.expect("a road is judged on one reply");
        let has_passed = run_verdict.verdict == Racetrack.get_info().success_verdict;
        let par = match road.get_par(1).filter(|&par| par <= road.get_move_limit()) {
            Some(par) => format!("Par is {par}."),
            None => "Nobody can pass this road within its limit.".into(),
        };
        let verdict = apply_style(
            if has_passed {
                SUCCESS_STYLE
            } else {
                ERROR_STYLE
            },
            &run_verdict.verdict,
        );
        let print_result = print_styled(|out| {
            writeln!(
                out,
                "{verdict}: {}\n{par}",
                sanitize_text(&run_verdict.detail)
            )
        });
        // Ignores `EPIPE`, so that the exit status reports the verdict even if stdout is closed.
        match print_result {
            Err(error) if !is_closed_pipe(&error) => Err(error),
            _ if has_passed => Ok(CommandStatus::Done),
            _ => Ok(CommandStatus::BotFailed),
        }
    }
}
