//! `arena replay`: shows a stored run or match in the terminal, or prints its raw input, output or
//! stderr.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use itertools::Itertools;

use super::results_args::ResultsArgs;
use super::{CommandStatus, bot_selector, print_data};
use crate::analysis::{Replay, Results, RunSelector};
use crate::config::values;
use crate::event::Courses;
use crate::model::{MAX_SEATS, Seat, format_count};
use crate::report::terminal::replay::{plain_text, play_replay};
use crate::report::text::{sanitize_lines, sanitize_text};

/// Show a run or a match in the terminal; by default the most informative one
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena replay --bot mine
  arena replay results/maze.db --bot mine --vs explorer --seed 12 --seat 2
  arena replay --bot mine --input > turns.txt
  arena replay --bot mine --course 0007 --output > out.txt

If stdout is not a terminal, it prints plain text.")]
pub struct ReplayArgs {
    #[command(flatten)]
    results_args: ResultsArgs,
    /// The bot to follow, by its name or a unique substring
    #[arg(long, value_name = "NAME")]
    bot: Option<String>,
    /// Its opponent
    #[arg(long, value_name = "NAME")]
    vs: Option<String>,
    /// The course
    #[arg(long, value_name = "S", value_parser = values::parse_seed)]
    seed: Option<u64>,
    /// The course, by its file or a unique substring of the path
    #[arg(long, value_name = "FILE")]
    course: Option<String>,
    /// The seat of the bot that is followed
    #[arg(long, value_parser = clap::value_parser!(Seat).range(1..=i64::from(MAX_SEATS)))]
    seat: Option<Seat>,
    /// Show this move; with --input, --output or --stderr, print only that turn
    #[arg(long = "move", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    move_number: Option<u32>,
    /// Print exactly what the bot was sent, to feed it under a debugger
    #[arg(long, group = "bytes")]
    input: bool,
    /// Print exactly what the bot printed on stdout, as for a visualiser
    #[arg(long, group = "bytes")]
    output: bool,
    /// Print what the bot wrote on stderr
    #[arg(long, group = "bytes")]
    stderr: bool,
    /// Print the case file that a tester judged the run on
    #[arg(long, group = "bytes", conflicts_with = "move_number")]
    case: bool,
}

impl ReplayArgs {
    pub fn run(self) -> Result<CommandStatus> {
        let results = self.results_args.open_for_display()?;
        let (bot, opponent) = (
            find_bot_index(&results, self.bot)?,
            find_bot_index(&results, self.vs)?,
        );
        ensure!(
            bot.is_none() || bot != opponent,
            "a bot does not play itself; name another with --vs"
        );
        let event = &results.event;
        let source_index = self
            .course
            .map(|selector| find_course_source_index(&event.courses, &selector))
            .transpose()?;
        let replay = results
            .load_replay(RunSelector {
                bot,
                opponent,
                seed: self.seed,
                source_index,
                seat: self.seat,
                ..RunSelector::default()
            })?
            .with_context(|| {
                let (file, last_seed) = (
                    results.store.path().display(),
                    event.courses.seed + event.courses.count.saturating_sub(1),
                );
                match (self.seed, self.seat, bot.or(opponent).or(source_index)) {
                    (None, None, None) => {
                        format!("{file} holds no runs; name another results file")
                    }
                    _ => format!(
                        "{file} has no such run; its seeds go from {} to {last_seed}, with {}",
                        event.courses.seed,
                        format_count(event.game.seats, "seat")
                    ),
                }
            })?;
        let move_number = self.move_number.map(|move_number| move_number as usize);
        validate_move_number(
            &replay,
            move_number,
            self.input || self.output || self.stderr,
        )?;
        if self.input {
            print_bytes(&replay.runs[0].get_stdin(move_number))
        } else if self.output {
            print_output(&replay, move_number)
        } else if self.stderr {
            print_bytes(replay.runs[0].get_stderr(move_number).as_bytes())
        } else if self.case {
            print_bytes(replay.case_bytes.as_deref().context(
                "this run has no case file of a tester's; --input prints what the bot was sent",
            )?)
        } else if io::stdout().is_terminal() && io::stdin().is_terminal() {
            Ok(play_replay(event, &replay, move_number).map(|()| CommandStatus::Done)?)
        } else {
            print_data(|out| Ok(plain_text::write_replay(out, event, &replay, move_number)?))
        }
    }
}

fn find_bot_index(results: &Results, name: Option<String>) -> Result<Option<usize>> {
    name.map(|name| bot_selector::find_playable_bot(&results.event, &name))
        .transpose()
}

/// Returns the index in `courses.sources` of the file that `selector` identifies. An exact path
/// takes precedence over a path suffix, a file stem and a substring. Fails if no file or several
/// files match best.
fn find_course_source_index(courses: &Courses, selector: &str) -> Result<usize> {
    let files = courses
        .sources
        .iter()
        .enumerate()
        .filter_map(|(source_index, source)| Some((source_index, source.file.as_deref()?)))
        .collect_vec();
    ensure!(
        !files.is_empty(),
        "these courses came from no files; pick one with --seed"
    );
    let requested_path = selector.trim_start_matches("./");
    let compute_match_rank = |file: &str| {
        let path = Path::new(file.trim_start_matches("./"));
        [
            path == Path::new(requested_path),
            path.ends_with(requested_path) || Path::new(requested_path).ends_with(path),
            path.with_extension("").ends_with(requested_path),
            file.contains(requested_path),
        ]
    };
    let best_matches = files
        .iter()
        .max_set_by_key(|(_, file)| compute_match_rank(file));
    let examples = best_matches
        .iter()
        .take(3)
        .map(|(_, file)| sanitize_text(file))
        .join(", ");
    match best_matches[..] {
        [(_, file), ..] if !compute_match_rank(file).contains(&true) => {
            bail!("no course file has {selector:?} in its path; they have paths such as {examples}")
        }
        [&(source_index, _)] => Ok(source_index),
        _ => bail!(
            "{selector:?} matches {} course files, such as {examples}; give more of the path",
            best_matches.len()
        ),
    }
}

/// Fails if `move_number` exceeds the run's length, measured in turns if `counts_turns` is set or a
/// tester judged the run, and otherwise in moves. The two differ on a road, where a bot makes all
/// its moves in one turn.
fn validate_move_number(
    replay: &Replay,
    move_number: Option<usize>,
    counts_turns: bool,
) -> Result<()> {
    let run = &replay.runs[0];
    let (step_count, unit) = if counts_turns || replay.has_tester {
        (run.inputs.len(), "turn")
    } else {
        (run.count_steps(), "move")
    };
    ensure!(
        move_number.is_none_or(|move_number| move_number <= step_count),
        "{} had only {} in this run; give a lower --move",
        run.name,
        format_count(step_count, unit)
    );
    Ok(())
}

fn print_output(replay: &Replay, move_number: Option<usize>) -> Result<CommandStatus> {
    let (bytes, omitted_byte_count) = replay.runs[0].get_stdout(move_number);
    let status = print_bytes(&bytes)?;
    let mut stderr = io::stderr();
    if replay.is_output_rebuilt {
        writeln!(
            stderr,
            "This output is rebuilt from the bot's replies: the arena that stored it did not keep the bytes."
        )?;
    }
    if omitted_byte_count > 0 {
        writeln!(
            stderr,
            "This output is truncated: the bot printed {} more than a run keeps.",
            format_count(omitted_byte_count, "byte")
        )?;
    }
    Ok(status)
}

/// Prints `bytes` to stdout, sanitized if stdout is a terminal. A bot can put escape sequences in
/// its output and, through a referee, in another bot's input.
fn print_bytes(bytes: &[u8]) -> Result<CommandStatus> {
    print_data(|out| {
        if !io::stdout().is_terminal() {
            return Ok(out.write_all(bytes)?);
        }
        for line in sanitize_lines(&String::from_utf8_lossy(bytes)) {
            writeln!(out, "{line}")?;
        }
        Ok(())
    })
}
