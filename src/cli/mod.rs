//! The command-line interface. [`main`] parses the arguments into `Cli` and dispatches its
//! `Command`. Each subcommand's module defines a clap `*Args` type, whose `run` method prints the
//! output and returns a `CommandStatus`, the process exit status.

mod bot;
mod bot_selector;
mod check;
mod duel;
mod event;
mod export;
mod generate;
mod import;
mod init;
mod judge;
mod knockout;
mod ladder;
mod log;
mod manual;
mod merge;
mod replay;
mod report;
mod results_args;
mod serve;
mod standings;
mod time;
mod tune;
mod watch;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use serde::Serialize;

use crate::process::interrupt;
use crate::report::json;
use crate::report::text::{ERROR_STYLE, apply_style, sanitize_lines};

/// Runs tournaments between game bots: fast, sandboxed, and plain about why a bot lost.
#[derive(Parser)]
#[command(name = "arena", version, max_term_width = 100, arg_required_else_help = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  arena init                          write starter bots and configs here
  arena duel mine.py house:explorer   is my bot better?
  arena ladder maze.toml              rank several bots
  arena time solver.cpp               judge and time a racetrack solver

A bot is a source file, an executable, a directory, a quoted command or house:NAME; NAME=BOT names it.
Exit status: 0 done, 1 a bot failed, 2 bad input or an error, 130 interrupted.";

#[derive(Subcommand)]
enum Command {
    Duel(duel::DuelArgs),
    Ladder(ladder::LadderArgs),
    Knockout(knockout::KnockoutArgs),
    Time(time::TimeArgs),
    Tune(tune::TuneArgs),
    Check(check::CheckArgs),
    Judge(judge::JudgeArgs),
    Standings(standings::StandingsArgs),
    Replay(replay::ReplayArgs),
    Report(report::ReportArgs),
    Serve(serve::ServeArgs),
    Export(export::ExportArgs),
    Merge(merge::MergeArgs),
    Import(import::ImportArgs),
    Init(init::InitArgs),
    Gen(generate::GenerateArgs),
    Bot(bot::BotArgs),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

/// The process exit status of a command.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum CommandStatus {
    Done = 0,
    BotFailed = 1,
    Error = 2,
    Interrupted = interrupt::EXIT_STATUS,
}

pub fn main() -> ExitCode {
    let status = bot::try_run_fast_path().unwrap_or_else(|| run_command(Cli::parse().command));
    ExitCode::from(status.unwrap_or_else(report_error) as u8)
}

fn run_command(command: Command) -> Result<CommandStatus> {
    log::init_logging()?;
    match command {
        Command::Duel(command) => command.run(),
        Command::Ladder(command) => command.run(),
        Command::Knockout(command) => command.run(),
        Command::Time(command) => command.run(),
        Command::Tune(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Judge(command) => command.run(),
        Command::Standings(command) => command.run(),
        Command::Replay(command) => command.run(),
        Command::Report(command) => command.run(),
        Command::Serve(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Merge(command) => command.run(),
        Command::Import(command) => command.run(),
        Command::Init(command) => command.run(),
        Command::Gen(command) => command.run(),
        Command::Bot(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
    }
}

fn report_error(error: anyhow::Error) -> CommandStatus {
    if is_closed_pipe(&error) {
        return CommandStatus::Done;
    }
    let _ = write!(
        anstream::stderr(),
        "{} ",
        apply_style(ERROR_STYLE.bold(), "error:")
    );
    print_message(&format!("{error:#}"));
    CommandStatus::Error
}

/// Returns whether `error` is `EPIPE`, which means that the reader of stdout, such as `head`, has
/// closed the pipe.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let csv_io_error = error
        .downcast_ref()
        .and_then(|error: &csv::Error| match error.kind() {
            csv::ErrorKind::Io(error) => Some(error),
            _ => None,
        });
    csv_io_error
        .or(error.downcast_ref::<io::Error>())
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Prints `message` to stderr with control characters sanitized. Write errors are ignored, so that
/// the command continues.
fn print_message(message: &str) {
    let _ = sanitize_lines(message).try_for_each(|line| writeln!(io::stderr(), "{line}"));
}

/// Prints the output of `write` to stdout. Its ANSI styles are stripped if color is disabled or
/// unsupported.
fn print_styled(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    write(&mut out)?;
    Ok(out.flush()?)
}

/// Prints `value` to stdout as one line of JSON.
fn print_json(value: &impl Serialize) -> Result<CommandStatus> {
    print_data(|out| Ok(json::write_json_line(out, value)?))
}

/// Prints the output of `write` to stdout, buffered and unmodified.
fn print_data(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<CommandStatus> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    write(&mut out)?;
    out.flush()?;
    Ok(CommandStatus::Done)
}
