//! Runs a CodinGame referee without bots, to find the player counts that it accepts.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use tracing::debug;

use crate::build::Bot;
use crate::engine::MatchError;
use crate::model::{ReplyFormat, Seat, format_count};
use crate::player::Player;
use crate::process::{HostError, Supervisor, run_with_retries};
use crate::rules::RefereeError;
use crate::rules::referee::codingame::{
    CodinGame, CodinGameTrial, CodinGameTrialResult, TRIAL_SEED, TrialReply,
};

/// Player counts in trial order. Most games have 2 players. 1 is last, since a multiplayer game may
/// start with a single player without being playable.
const CANDIDATE_PLAYER_COUNTS: [Seat; 8] = [2, 3, 4, 5, 6, 7, 8, 1];

/// The inputs of one trial run, which are also the key of its cached result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TrialSettings {
    pub league: u8,
    pub player_count: Seat,
    pub seed: u64,
    pub reply: TrialReply,
}

/// Runs trials of a CodinGame referee, and caches their results.
pub struct TrialRunner<'a> {
    pub name: &'a str,
    program: &'a Bot,
    supervisor: &'a mut Supervisor,
    /// The candidate player counts, in trial order.
    player_counts: Vec<Seat>,
    cached_results: HashMap<TrialSettings, Rc<CodinGameTrialResult>>,
}

impl TrialSettings {
    pub fn new(league: u8, player_count: Seat) -> Self {
        Self {
            league,
            player_count,
            seed: TRIAL_SEED,
            reply: TrialReply::Timeout,
        }
    }
}

impl<'a> TrialRunner<'a> {
    /// Creates a runner. Player counts below `min_player_count`, which the game's project declares,
    /// are tried last.
    pub fn new(
        name: &'a str,
        program: &'a Bot,
        min_player_count: Option<Seat>,
        supervisor: &'a mut Supervisor,
    ) -> Self {
        let mut player_counts = CANDIDATE_PLAYER_COUNTS.to_vec();
        player_counts.sort_by_key(|&count| Some(count) < min_player_count);
        Self {
            name,
            program,
            supervisor,
            player_counts,
            cached_results: HashMap::new(),
        }
    }

    /// Runs a trial with `settings`, or returns its cached result. Each uncached trial starts a
    /// JVM.
    pub async fn run_trial(
        &mut self,
        settings: TrialSettings,
    ) -> Result<Rc<CodinGameTrialResult>, HostError> {
        if let Some(result) = self.cached_results.get(&settings) {
            return Ok(Rc::clone(result));
        }
        debug!(?settings, "trying the game");
        let rules = CodinGame::new(self.name, settings.player_count);
        let program = self.program.with_league(settings.league);
        let attempt = async || {
            let mut trial = CodinGameTrial::new(&rules, settings.seed, settings.reply);
            let mut referee =
                Player::begin_run(self.supervisor, &program, ReplyFormat::Any, 0, 0).await?;
            while let Some(request) = trial.get_next_request() {
                let output = referee.request_timed_reply(
                    request.input,
                    request.reply_length,
                    request.time_limit,
                );
                let output = output.await?;
                trial.add_referee_output(output);
            }
            referee.finish_run(&[]).await?;
            Ok(trial.into_result())
        };
        let result = Rc::new(run_with_retries(attempt).await?.0);
        self.cached_results.insert(settings, Rc::clone(&result));
        Ok(result)
    }

    /// Returns the first player count that `league` accepts. Stops searching if the referee times
    /// out.
    pub async fn find_player_count(&mut self, league: u8) -> Result<Option<Seat>, HostError> {
        for count in self.player_counts.clone() {
            let result = self.run_trial(TrialSettings::new(league, count)).await?;
            if result.is_accepted() {
                return Ok(Some(count));
            }
            if result.has_referee_timed_out {
                break;
            }
        }
        Ok(None)
    }

    /// Returns `requested_count`, or the first count that `league` accepts if it is `None`. Fails
    /// if `league` rejects `requested_count`.
    pub async fn select_player_count(
        &mut self,
        league: u8,
        requested_count: Option<Seat>,
    ) -> Result<Seat, MatchError> {
        if let Some(count) = requested_count
            && self.is_accepted(league, count).await?
        {
            return Ok(count);
        }
        let Some(first_count) = self.find_player_count(league).await? else {
            return Err(self.create_rejection_error(league).await?);
        };
        let Some(requested_count) = requested_count else {
            return Ok(first_count);
        };
        let mut accepted_counts = Vec::new();
        for count in CANDIDATE_PLAYER_COUNTS.into_iter().sorted() {
            if self.is_accepted(league, count).await? {
                accepted_counts.push(count);
            }
        }
        let reason = format!(
            "it fails with {}, and starts with {}; change --players, or leave it out",
            format_count(requested_count, "player"),
            accepted_counts.iter().join(" or ")
        );
        Err(RefereeError::from_launch_failure(self.name, reason).into())
    }

    async fn is_accepted(&mut self, league: u8, player_count: Seat) -> Result<bool, HostError> {
        let result = self.run_trial(TrialSettings::new(league, player_count));
        Ok(result.await?.is_accepted())
    }

    /// Returns the error for a `league` that accepts no player count.
    pub async fn create_rejection_error(&mut self, league: u8) -> Result<MatchError, HostError> {
        let count = self.player_counts[0];
        let result = self.run_trial(TrialSettings::new(league, count)).await?;
        let reason = format!(
            "in league {league} it fails with any number of players from 1 to 8. If it lacks this \
             league, choose another with --league.\nWith {}, {}",
            format_count(count, "player"),
            (result.error.as_ref()).map_or("it requests no reply".into(), ToString::to_string)
        );
        Ok(RefereeError::from_launch_failure(self.name, reason).into())
    }
}
