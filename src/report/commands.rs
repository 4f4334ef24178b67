//! Formats `arena` command lines that a user can paste into a shell.

use itertools::Itertools;

use super::text::is_unsafe_char;
use super::view::{Flag, View};
use crate::analysis::{Results, WorstRun};
use crate::event::{EventKind, GameSeed};
use crate::model::quote_token;

/// Quotes `text` as one shell argument. Text with control characters uses the `$'...'` form, which
/// keeps the argument on one line.
pub fn quote_shell_arg(text: &str) -> String {
    if !text.contains(is_unsafe_char) {
        return quote_token(text);
    }
    let escaped_bytes = text.bytes().map(|byte| {
        if byte.is_ascii_alphanumeric() {
            char::from(byte).to_string()
        } else {
            format!("\\x{byte:02x}")
        }
    });
    format!("$'{}'", escaped_bytes.format(""))
}

/// Formats `--name value`, or `--name=value` if `value` starts with a dash and would be parsed as a
/// flag.
fn format_flag_with_value(name: &str, value: &str) -> String {
    format!(
        "--{name}{}{}",
        if value.starts_with('-') { "=" } else { " " },
        quote_shell_arg(value)
    )
}

pub fn format_results_command(command: &str, results: &Results) -> String {
    let file = quote_shell_arg(&results.store.path().to_string_lossy());
    // `merge` has no --event.
    if results.number == results.event_count || command == "merge" {
        format!("arena {command} {file}")
    } else {
        format!("arena {command} {file} --event {}", results.number)
    }
}

pub fn format_replay_bot_command(results: &Results, bot_index: usize) -> String {
    format!(
        "{} {}",
        format_results_command("replay", results),
        format_flag_with_value("bot", &results.event.participants[bot_index].name)
    )
}

/// Formats the command that replays a single-bot run of `bot_index` on the course with `seed`.
pub fn format_replay_seed_command(results: &Results, bot_index: usize, seed: u64) -> String {
    format!(
        "{} --seed {seed}",
        format_replay_bot_command(results, bot_index)
    )
}

pub fn format_replay_command(results: &Results, bot_index: usize, worst_run: &WorstRun) -> String {
    let event = &results.event;
    let mut args = vec![format_replay_bot_command(results, bot_index)];
    let opponents = worst_run
        .lineup
        .iter_bot_indices()
        .filter(|&other_index| other_index != bot_index);
    let winner = worst_run.winner.as_ref().map(|winner| winner.bot);
    // In a match with several opponents, `--vs` selects the winner.
    let opponent = opponents
        .min_by_key(|&other_index| Some(other_index) != winner)
        .filter(|_| event.kind != EventKind::Duel);
    args.extend(
        opponent
            .map(|other_index| format_flag_with_value("vs", &event.participants[other_index].name)),
    );
    args.push(format!("--seed {}", worst_run.seed));
    args.extend((event.game.seats > 1).then(|| format!("--seat {}", worst_run.seat)));
    args.join(" ")
}

pub fn format_check_command(view: &View<'_>, source: &str) -> String {
    format!(
        "arena check {} {}",
        quote_shell_arg(source),
        view.reproduction_flags
            .game_flags
            .iter()
            .map(format_flag)
            .join(" ")
    )
}

/// Formats the command that reruns the duel on the single course with `seed`.
pub fn format_duel_rerun_command(view: &View<'_>, seed: u64) -> String {
    let event = view.event;
    // With several opponents, seats are assigned by bot name, so the command must preserve the
    // names.
    let has_multiple_opponents = event.get_opponent_range().len() > 1;
    let opponent_flags =
        event.participants[2..]
            .iter()
            .map(|participant| match has_multiple_opponents {
                true => format_flag_with_value(
                    "vs",
                    &format!("{}={}", participant.name, participant.source),
                ),
                false => format_flag_with_value("vs", &participant.source),
            });
    let duel_bot_args = event.participants[..2]
        .iter()
        .map(|participant| quote_shell_arg(&participant.source));
    let bots = duel_bot_args.chain(opponent_flags).join(" ");
    let file = event.courses.get_file_path(seed);
    let course = match (
        event.rules.get_referee_options().game_seed,
        event.rules.get_game_seed(seed),
    ) {
        // The event's terms have the flag.
        (Some(GameSeed::Fixed(_)), _) => None,
        // Release 0.2.0 did not hash the seed.
        (None, Some(game_seed)) => Some(format!("--game-seed {game_seed}")),
        _ => Some(format!("--seed {seed} -n 1")),
    };
    let args = [format!("arena duel {bots}")]
        .into_iter()
        .chain(course)
        .chain(file.map(|file| format_flag_with_value("course", file)));
    args.chain(
        view.reproduction_flags
            .settings_flags
            .iter()
            .map(format_flag),
    )
    .join(" ")
}

/// Formats the command that resumes a duel or a timing. Returns `None` for other event kinds.
pub fn format_resume_command(results: &Results) -> Option<String> {
    let event = &results.event;
    let (command, bots) = match event.kind {
        EventKind::Duel => ("duel", &event.participants[..2]),
        EventKind::Time => ("time", &event.participants[..]),
        _ => return None,
    };
    Some(format!(
        "arena {command} {} {}{} --resume",
        bots.iter()
            .map(|participant| quote_shell_arg(&participant.source))
            .join(" "),
        format_flag_with_value("out", &results.store.path().to_string_lossy()),
        if event.sandbox { "" } else { " --no-sandbox" }
    ))
}

pub(super) fn format_flag((name, value): &Flag) -> String {
    match value {
        Some(value) => format_flag_with_value(name, value),
        None => format!("--{name}"),
    }
}
