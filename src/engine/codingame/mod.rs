//! Prepares a CodinGame referee: builds its JVM command, and detects its league, player count and
//! failure messages.
//!
//! The entry point is [`prepare_referee`]. It runs trials with a [`TrialRunner`] to obtain a
//! [`LeagueDetection`] and a `GameSetup`. Each trial starts a JVM, so both results are cached with
//! the jar's build.

mod league;
mod trials;

use serde::{Deserialize, Serialize};

use self::league::LeagueDetection;
use self::trials::{TrialRunner, TrialSettings};
use super::MatchError;
use crate::bot::Parameters;
use crate::build::{Bot, Build, Builder, CodinGameJar};
use crate::event::{GameSeed, RefereeKind, RefereeOptions};
use crate::model::Seat;
use crate::process::Supervisor;
use crate::rules::RefereeError;
use crate::rules::referee::codingame::{self, CodinGame, FailureMessages, TrialReply};

/// Part of each cache key. Increment it when a change to the trials can alter their results.
const TRIAL_REVISION: u32 = 2;

/// The settings that the trials detected for one league.
#[derive(Serialize, Deserialize)]
struct GameSetup {
    player_count: Seat,
    failure_messages: FailureMessages,
}

/// Returns the resolved league and game seed, the rules and the referee program for `jar`.
pub(super) async fn prepare_referee(
    jar: &CodinGameJar,
    name: &str,
    options: RefereeOptions,
    builder: &Builder,
    supervisor: &mut Supervisor,
) -> Result<(RefereeKind, CodinGame, Bot), MatchError> {
    let convert_error = |error| MatchError::from_prepare_error(name, error);
    let build = builder
        .build_jar(jar, supervisor)
        .await
        .map_err(convert_error)?;
    let launch_options = super::game::create_referee_launch_options(codingame::REFEREE_LIMITS);
    let program = builder
        .create_bot(&build, launch_options, &Parameters::default(), supervisor)
        .await
        .map_err(convert_error)?;
    let min_player_count = jar.metadata.min_player_count;
    let mut runner = TrialRunner::new(name, &program, min_player_count, supervisor);
    let league = match options.league.or(jar.metadata.last_league) {
        Some(league) => league,
        None => find_league(&mut runner, jar, &build).await?,
    };
    let game_seed = options.game_seed.unwrap_or(GameSeed::Hashed);

    let cache_key = format!(
        "setup-{TRIAL_REVISION}-{league}-{}-{}",
        options.players.unwrap_or_default(),
        min_player_count.unwrap_or_default()
    );
    let detect = async || detect_setup(&mut runner, league, options.players).await;
    let setup = get_or_compute_cached(&build, &cache_key, detect).await?;
    let rules = CodinGame {
        is_seat_count_explicit: options.players.is_some(),
        objective: options.objective.unwrap_or_default(),
        game_seed,
        failure_messages: setup.failure_messages.into(),
        ..CodinGame::new(name, setup.player_count)
    };
    let program = program.with_league(league);
    let program = builder
        .enable_class_archive(&build, program, &rules.build_warm_up_input(), supervisor)
        .await
        .map_err(convert_error)?;
    let kind = RefereeKind::CodinGame {
        league,
        game_seed: Some(game_seed),
    };
    Ok((kind, rules, program))
}

async fn find_league(
    runner: &mut TrialRunner<'_>,
    jar: &CodinGameJar,
    build: &Build,
) -> Result<u8, MatchError> {
    let detect = async || league::detect_league(runner, jar.calls_league_api()?).await;
    match get_or_compute_cached(build, &format!("league-{TRIAL_REVISION}"), detect).await? {
        LeagueDetection::Found(league) => Ok(league),
        LeagueDetection::Ambiguous(evidence) => {
            let reason = format!("the league with its full rules is unknown: {evidence}");
            Err(RefereeError::from_launch_failure(runner.name, reason).into())
        }
    }
}

async fn detect_setup(
    runner: &mut TrialRunner<'_>,
    league: u8,
    requested_player_count: Option<Seat>,
) -> Result<GameSetup, MatchError> {
    let player_count = runner
        .select_player_count(league, requested_player_count)
        .await?;
    let settings = TrialSettings::new(league, player_count);
    let timeout_trial = runner.run_trial(settings).await?;
    let reply = TrialReply::Invalid;
    let invalid_trial = runner
        .run_trial(TrialSettings { reply, ..settings })
        .await?;
    Ok(GameSetup {
        player_count,
        failure_messages: timeout_trial.extract_failure_messages(&invalid_trial),
    })
}

async fn get_or_compute_cached<T: Serialize + for<'de> Deserialize<'de>>(
    build: &Build,
    cache_key: &str,
    compute: impl AsyncFnOnce() -> Result<T, MatchError>,
) -> Result<T, MatchError> {
    if let Some(value) = build.read_metadata(cache_key) {
        return Ok(value);
    }
    let value = compute().await?;
    build.write_metadata(cache_key, &value)?;
    Ok(value)
}
