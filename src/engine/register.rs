//! Adds an event to the store, and links each bot to the version under which its runs are stored.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};

use super::{Plan, PreparedEvent, exclusion, resume};
use crate::build::UnplayableReason;
use crate::event::{Courses, Event, EventKind, LadderArguments, LineupPolicy, Participant};
use crate::model::{Digest, format_thousands, quote_text};
use crate::schedule;
use crate::store::Store;

/// Part of the settings hash. Increment it when a change to the fixed limits or to judging makes
/// stored runs incomparable.
const JUDGING_REVISION: u32 = 3;
/// Sufficient for all ordered pairs of the maximum number of bots, 1,000.
const MAX_MATCHES_PER_COURSE: usize = 1_000_000;

/// Builds the [`Event`] for `plan` and commits it to `store`. `previous_events` are the events
/// already in `store`.
pub fn register_event(
    plan: &Plan,
    previous_events: &[Event],
    prepared_event: &PreparedEvent,
    store: &mut Store,
) -> Result<Event> {
    let (seed, is_seed_random) = plan.resolve_seed(previous_events)?;
    let mut courses = Courses {
        seed,
        is_seed_random,
        count: plan.course_count,
        sources: prepared_event
            .game
            .sources
            .iter()
            .map(|(source, _)| source.clone())
            .collect(),
        explicit_courses: Vec::new(),
    };
    courses.reuse_seed_assignments(previous_events.iter().map(|event| &event.courses));
    for (source, text) in &prepared_event.game.sources {
        text.iter()
            .try_for_each(|text| store.add_source(source.id, text))?;
    }
    let participants = plan
        .bots
        .iter()
        .zip(&prepared_event.bots)
        .map(|(spec, bot)| Participant {
            name: spec.get_name(),
            source: spec.format_spec(),
            version: None,
            fingerprint: bot.as_ref().ok().map(|bot| bot.fingerprint.clone()),
            mode: bot.as_ref().ok().map(|bot| bot.mode),
            entry: bot.as_ref().ok().and_then(|bot| bot.entry_point.clone()),
            language: bot.as_ref().ok().map(|bot| bot.kind.clone()),
            problem: bot.as_ref().err().map(ToString::to_string),
            has_missing_tool: matches!(bot, Err(UnplayableReason::Tool { .. }))
                && has_played(&spec.get_name(), previous_events),
            exclusion: None,
            in_gauntlet: plan.gauntlet.contains(&spec.get_name()),
        });
    let mut event = Event {
        kind: plan.kind,
        release: env!("CARGO_PKG_VERSION").to_owned(),
        config: plan
            .config_path
            .as_deref()
            .and_then(|config| store.to_relative_path(config)),
        base_directory: compute_base_directory(plan),
        ladder_arguments: build_ladder_arguments(plan, store),
        game: prepared_event.game.profile.clone(),
        rules: prepared_event.game.rules_entry.clone(),
        courses,
        lineups: LineupPolicy::All,
        repeats: plan.repeat_count,
        limits: plan.limits,
        sandbox: plan.sandbox,
        compiler_options: plan.compiler_options.clone(),
        settings_hash: compute_settings_hash(plan, &prepared_event.game.revision),
        shard: plan.shard,
        sprt: plan.sprt,
        was_interrupted: false,
        knockout: plan.knockout.as_ref().map(|plan| plan.knockout.clone()),
        tuning: None,
        participants: participants.collect(),
    };
    if let Some(plan) = &plan.tuning {
        plan.configure_event(&mut event, previous_events.last())?;
    }
    if let Some(plan) = &plan.knockout {
        ensure_ladder_inputs_unchanged(&event, &plan.ladder)?;
    }
    exclusion::restore_exclusions(&mut event, previous_events, &plan.redo_bots);
    match previous_events.last().filter(|_| plan.is_resumed) {
        Some(stored_event) => resume::resume_event(stored_event, &mut event)
            .with_context(|| format!("cannot go on with {}", plan.results_path.display()))?,
        None => link_versions(&mut event, &plan.redo_bots, store)?,
    }
    event.lineups = select_lineup_policy(plan, previous_events, &event)?;
    store.add_event(&event)?;
    store.commit()?;
    Ok(event)
}

fn has_played(name: &str, previous_events: &[Event]) -> bool {
    let mut participants = previous_events.iter().flat_map(|event| &event.participants);
    participants.any(|participant| participant.name == name && participant.version.is_some())
}

fn build_ladder_arguments(plan: &Plan, store: &Store) -> Option<LadderArguments> {
    Some(LadderArguments {
        args: Some(plan.bot_args.clone()).filter(|args| !args.is_empty())?,
        working_directory: store.to_relative_path(Path::new("."))?,
    })
}

/// Returns the value of [`Event::base_directory`]: the working directory relative to the config's
/// directory.
fn compute_base_directory(plan: &Plan) -> Option<PathBuf> {
    let has_paths = plan.game.as_built_in().is_none()
        || !plan.courses.is_empty()
        || !plan.compiler_options.include.is_empty();
    let config = plan.config_path.as_ref().filter(|_| has_paths)?;
    let config = config.canonicalize().ok()?;
    let directory = pathdiff::diff_paths(std::env::current_dir().ok()?, config.parent()?)?;
    // Events are stored as JSON, which requires a UTF-8 path.
    directory.to_str().is_some().then_some(directory)
}

/// Fails unless `knockout` has the same settings hash, course sources and bot fingerprints as
/// `ladder`.
fn ensure_ladder_inputs_unchanged(knockout: &Event, ladder: &Event) -> Result<()> {
    const SUGGESTION: &str = "put back what was ranked, or run the ladder again first";
    ensure!(
        knockout.settings_hash == ladder.settings_hash,
        "the referee, or arena's own rules, have changed since the ladder was played; {SUGGESTION}"
    );
    let sources = knockout.courses.sources.iter();
    for (source, ladder_source) in sources.zip(&ladder.courses.sources) {
        ensure!(
            source.id == ladder_source.id,
            "{} has changed since the ladder was played; {SUGGESTION}",
            source.file.as_deref().unwrap_or("the generator of courses")
        );
    }
    for participant in &knockout.participants {
        let (name, source) = (quote_text(&participant.name), &participant.source);
        if let Some(problem) = &participant.problem {
            bail!("{name} ({source}) was ranked, but cannot be played; {SUGGESTION}: {problem}");
        }
        let mut ladder_participants = ladder.participants.iter();
        ensure!(
            ladder_participants.any(|ladder_participant| ladder_participant.name
                == participant.name
                && ladder_participant.fingerprint == participant.fingerprint),
            "{name} ({source}) has changed since the ladder ranked it; {SUGGESTION}"
        );
    }
    Ok(())
}

fn select_lineup_policy(
    plan: &Plan,
    previous_events: &[Event],
    event: &Event,
) -> Result<LineupPolicy> {
    if event.kind != EventKind::Ladder || event.get_lineup_size() == 1 {
        return Ok(LineupPolicy::All);
    }
    let previous_event = previous_events
        .iter()
        .rfind(|previous_event| previous_event.settings_hash == event.settings_hash);
    let default_policy = schedule::select_default_lineup_policy(
        event,
        previous_event.map(|previous_event| previous_event.lineups),
    );
    let lineups = plan.lineups.unwrap_or(default_policy);
    let match_count = schedule::count_all_bot_groups(event) * event.get_lineup_size() as f64;
    ensure!(
        lineups == LineupPolicy::Sample || match_count <= MAX_MATCHES_PER_COURSE as f64,
        "all lineups of these bots would be over {} matches on each course; set `lineups` to \"sample\", or leave it out",
        format_thousands(MAX_MATCHES_PER_COURSE)
    );
    Ok(lineups)
}

fn compute_settings_hash(plan: &Plan, rules_revision: &str) -> String {
    let limits = plan.limits;
    let [time, run_time, startup_time] =
        [limits.time, limits.run_time, limits.startup_time].map(|time| time.as_nanos());
    let text = format!(
        "{JUDGING_REVISION} {rules_revision} {time} {run_time} {startup_time} {} {}",
        limits.memory, plan.sandbox
    );
    Digest::default().with_part(text).to_hex()
}

/// Assigns each participant the newest stored version with its fingerprint, preferring a version
/// with its name. A renamed bot thus keeps its runs, while two copies of a bot in one event get
/// separate versions. Bots in `redo_bots` get a new version.
pub(super) fn link_versions(event: &mut Event, redo_bots: &[String], store: &Store) -> Result<()> {
    let stored_versions = store.read_versions(&event.settings_hash)?;
    let names: HashSet<String> = event
        .participants
        .iter()
        .map(|participant| participant.name.clone())
        .collect();
    let mut assigned_ids = HashSet::new();
    for participant in event
        .participants
        .iter_mut()
        .filter(|participant| participant.exclusion.is_none())
    {
        let Some(fingerprint) = &participant.fingerprint else {
            continue;
        };
        let mut matching_versions = stored_versions.iter().filter(|stored| {
            stored.fingerprint == *fingerprint && !assigned_ids.contains(&stored.version.id)
        });
        let same_name_version = matching_versions
            .clone()
            .find(|stored| stored.name == participant.name);
        let version = match same_name_version
            .or_else(|| matching_versions.find(|stored| !names.contains(&stored.name)))
        {
            _ if redo_bots.contains(&participant.name) => {
                let now = SystemTime::UNIX_EPOCH.elapsed()?.as_micros() as i64;
                store.add_version(&participant.name, fingerprint, &event.settings_hash, now)?
            }
            Some(stored) => stored.version,
            None => store.add_version(&participant.name, fingerprint, &event.settings_hash, 0)?,
        };
        assigned_ids.insert(version.id);
        participant.version = Some(version);
    }
    Ok(())
}
