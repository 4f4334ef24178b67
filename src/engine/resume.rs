//! Verifies that a resumed event has the same settings and bots as the stored event.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use crate::event::{Event, RulesEntry};
use crate::model::quote_text;

/// Copies the bot names and versions of `stored_event` to `event`, so that the stored runs are
/// reused. Fails if the events differ in anything but the course count.
pub fn resume_event(stored_event: &Event, event: &mut Event) -> Result<()> {
    let kind = stored_event.kind;
    if let Some(changed_setting) = describe_changed_setting(stored_event, event) {
        bail!(
            "the {kind} was begun with {changed_setting}; leave out what differs, or leave out --resume for a new {kind}"
        );
    }
    let sources = stored_event
        .participants
        .iter()
        .map(|participant| quote_text(&participant.source));
    let bot_mismatch_message = format!(
        "the {kind} was begun with other bots: {}; name those in that order, or leave out --resume for a new {kind}",
        sources.format(", ")
    );
    ensure!(
        stored_event.participants.len() == event.participants.len(),
        bot_mismatch_message
    );
    for (stored_participant, participant) in stored_event
        .participants
        .iter()
        .zip(&mut event.participants)
    {
        if stored_participant.fingerprint != participant.fingerprint {
            ensure!(
                stored_participant.source == participant.source,
                bot_mismatch_message
            );
            let (name, source) = (quote_text(&participant.name), &participant.source);
            if let Some(problem) = &participant.problem {
                bail!("{name} ({source}) can no longer be played; put back what played: {problem}");
            }
            bail!(
                "{name} ({source}) or its toolchain has changed since the {kind} was begun; put it back, or leave out --resume for a new {kind}"
            );
        }
        participant.name.clone_from(&stored_participant.name);
        participant.version = stored_participant.version;
    }
    Ok(())
}

/// Describes the first setting that differs between the events, with its value in `stored_event`.
/// Returns `None` if all settings are equal.
fn describe_changed_setting(stored_event: &Event, event: &Event) -> Option<String> {
    let (previous, current) = (stored_event.limits, event.limits);
    let time_limits = [
        ("--time-limit", previous.time, current.time),
        ("--run-time-limit", previous.run_time, current.run_time),
        (
            "--startup-time-limit",
            previous.startup_time,
            current.startup_time,
        ),
    ];
    let is_same_game = match (&stored_event.rules, &event.rules) {
        (RulesEntry::Referee(previous), RulesEntry::Referee(current)) => {
            previous.source == current.source || previous.fingerprint == current.fingerprint
        }
        _ => stored_event.game == event.game,
    };
    let mut sources = stored_event
        .courses
        .sources
        .iter()
        .zip(&event.courses.sources);
    let changed_source = sources.find(|(previous, current)| previous.id != current.id);
    let mut game = event.game.clone();
    game.name.clone_from(&stored_event.game.name);

    Some(if !is_same_game {
        format!("another game, {}", quote_text(&stored_event.game.name))
    } else if stored_event.rules.get_fixed_game_seed() != event.rules.get_fixed_game_seed() {
        let game_seed = stored_event.rules.get_fixed_game_seed();
        game_seed.map_or("no --game-seed".into(), |seed| {
            format!("--game-seed {seed}")
        })
    } else if stored_event.courses.seed != event.courses.seed {
        format!("--seed {}", stored_event.courses.seed)
    } else if let Some((flag, time, _)) = time_limits
        .iter()
        .find(|(_, previous, current)| previous != current)
    {
        format!("{flag} {}", humantime::format_duration(*time))
    } else if previous.memory != current.memory {
        format!("--memory-limit {}", bytesize::ByteSize(previous.memory))
    } else if stored_event.sandbox != event.sandbox {
        "the sandbox".into()
    } else if stored_event.repeats != event.repeats {
        format!("--repeat {}", stored_event.repeats)
    } else if stored_event.sprt != event.sprt {
        stored_event.sprt.map_or("no --sprt".into(), |sprt| {
            format!(
                "other hypotheses: --elo0 {} --elo1 {} --alpha {} --beta {}, in {:?} Elo",
                sprt.elo0, sprt.elo1, sprt.alpha, sprt.beta, sprt.model
            )
        })
    } else if stored_event.compiler_options.cxxflags != event.compiler_options.cxxflags {
        "other --cxxflags".into()
    } else if stored_event.game != game
        || stored_event.rules.get_league() != event.rules.get_league()
    {
        "other --players, --league, --objective or --ranking".into()
    } else if stored_event.courses.sources.len() != event.courses.sources.len() {
        "other course files".into()
    } else if let Some((source, _)) = changed_source {
        source.file.as_ref().map_or(
            "generated courses of another --size, --style, --starts or --length".into(),
            |file| {
                format!(
                    "other courses: {} has changed, or is not in its place",
                    quote_text(file)
                )
            },
        )
    } else if stored_event.settings_hash != event.settings_hash {
        "other rules: the referee, or arena's own, have changed since".into()
    } else {
        return None;
    })
}
