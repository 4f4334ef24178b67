//! Prepares the rules and the judge for each kind of game: built-in, JSON referee, CodinGame or
//! tester.

use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;

use super::{
    GameChoice, MatchError, MatchParticipants, Plan, PlayedMatch, Tester, Worker, WorkerPool,
    codingame,
};
use crate::bot::BotSpec;
use crate::build::{Bot, Builder, CachedErrorPolicy, CodinGameJar, LaunchOptions};
use crate::event::{
    GameProfile, Objective, RefereeEntry, RefereeKind, RefereeOptions, RulesEntry, SourceEntry,
};
use crate::game::{Game, ModeChoice};
use crate::model::{Digest, Limits, Mode, ReplyFormat, Seat};
use crate::player::Player;
use crate::process::{Supervisor, run_with_retries};
use crate::rules::built_in::{self, BuiltInRules};
use crate::rules::referee::tester::{SolverConnection, TesterRules};
use crate::rules::referee::{self, AnswerLog, JsonReferee};
use crate::rules::{CourseInstance, MatchDriver, RefereeError, Rules};

/// A game's rules and its built judge, ready to play matches.
pub struct PreparedGame {
    pub rules: Box<dyn Rules>,
    /// `None` in a built-in game.
    pub judge: Option<Judge>,
    pub profile: GameProfile,
    pub rules_entry: RulesEntry,
    /// A string that changes whenever the rules change, so that runs under different rules are not
    /// reused.
    pub revision: String,
    /// The course sources, each with its text if it is a course file of a built-in game.
    pub sources: Vec<(SourceEntry, Option<String>)>,
}

/// The external program that judges a game.
pub enum Judge {
    /// The program that receives the `MatchParty::Referee` requests of a match.
    Referee(Bot),
    Tester(Tester),
}

impl PreparedGame {
    /// Plays a match of `bots`, which are in seat order, on `course`. Retries after a host error.
    pub async fn play_match(
        &self,
        worker: &mut Worker,
        course: &dyn CourseInstance,
        seed: u64,
        bots: &[&Bot],
        seats: Range<Seat>,
    ) -> Result<PlayedMatch, MatchError> {
        let participants = MatchParticipants {
            bots,
            first_seat: seats.start,
            referee: self.get_referee(),
            seed,
        };
        let attempt = async |worker: &mut Worker| match course.start_match(seats.clone()) {
            MatchDriver::Turns(match_state) if participants.referee.is_some() => {
                worker
                    .attempt_match(Box::new(AnswerLog::new(match_state)), participants)
                    .await
            }
            MatchDriver::Turns(match_state) => {
                worker.attempt_match(match_state, participants).await
            }
            MatchDriver::Case(slot) => {
                let tester = self
                    .get_tester()
                    .expect("rules that deal cases have a tester");
                tester.attempt_case(worker, slot, bots[0]).await
            }
        };
        worker.play_with_retries(attempt).await
    }

    pub fn get_referee(&self) -> Option<&Bot> {
        match &self.judge {
            Some(Judge::Referee(program)) => Some(program),
            _ => None,
        }
    }

    pub fn get_tester(&self) -> Option<&Tester> {
        match &self.judge {
            Some(Judge::Tester(tester)) => Some(tester),
            _ => None,
        }
    }

    /// Prepares the game of `plan`. Returns `None` if interrupted.
    pub(super) fn from_plan(
        plan: &Plan,
        pool: &WorkerPool,
        builder: &Builder,
    ) -> Result<Option<Self>> {
        match &plan.game {
            &GameChoice::BuiltIn(game) => Ok(Some(Self::from_built_in_game(plan, game))),
            GameChoice::Refereed(spec) => pool.run_once(async |worker: &mut Worker| {
                Self::prepare_refereed_game(spec, plan, builder, &mut worker.get_supervisors(1)?[0])
                    .await
            }),
            GameChoice::Tester(choice) => pool.run_once(async |worker: &mut Worker| {
                let supervisor = &mut worker.get_supervisors(1)?[0];
                let tester = Tester::build_from_choice(choice, plan, builder, supervisor).await;
                let tester =
                    tester.map_err(|error| MatchError::from_prepare_error(&choice.name, error))?;
                Ok(Self::from_tester(tester, plan.referee_options))
            }),
        }
    }

    fn from_built_in_game(plan: &Plan, game: &'static dyn Game) -> Self {
        let game_info = game.get_info();
        let files = plan.courses.iter().map(|file| file.source.clone());
        let rules = BuiltInRules::new(game, &plan.generator_settings, files.collect());
        let sources = rules.iter_source_keys().enumerate().map(|(index, recipe)| {
            let id = Digest::default()
                .with_part(game_info.name)
                .with_part(&recipe)
                .to_u64()
                .cast_signed();
            let file = plan
                .courses
                .get(index)
                .map(|file| file.path.display().to_string());
            let text = file.is_some().then_some(recipe);
            (SourceEntry { id, file }, text)
        });
        Self {
            sources: sources.collect(),
            rules: Box::new(rules),
            judge: None,
            profile: built_in::create_profile(game),
            rules_entry: RulesEntry::BuiltIn(plan.generator_settings.clone()),
            revision: format!("{} {}", game_info.name, game_info.revision),
        }
    }

    async fn prepare_refereed_game(
        spec: &BotSpec,
        plan: &Plan,
        builder: &Builder,
        supervisor: &mut Supervisor,
    ) -> Result<Self, MatchError> {
        let options = plan.referee_options;
        match builder.detect_codingame_jar(spec) {
            Ok(Some(_)) if spec.format_spec() != spec.source.format_source() => {
                let reason = "a CodinGame jar takes no arguments or variables; name the jar alone";
                Err(RefereeError::from_launch_failure(&spec.get_name(), reason).into())
            }
            Ok(Some(jar)) => {
                Self::prepare_codingame_game(spec, &jar, options, builder, supervisor).await
            }
            Ok(None) => Self::prepare_json_game(spec, plan, builder, supervisor).await,
            Err(error) => Err(MatchError::from_prepare_error(&spec.get_name(), error)),
        }
    }

    fn from_tester(tester: Tester, options: RefereeOptions) -> Self {
        let choice = &tester.choice;
        let rules = TesterRules {
            objective: tester.score_settings.objective,
        };
        let mut profile = rules.create_profile(&choice.name, choice.aggregation);
        profile.ranking = options.ranking.unwrap_or(profile.ranking);
        let is_interactive = choice.description.get_solver_connection() != SolverConnection::Batch;
        let files = choice.cases.iter().map(|case| SourceEntry {
            id: case.identity.cast_signed(),
            file: Some(case.input.display().to_string()),
        });
        let sources = files.pad_using(1, |_| SourceEntry { id: 0, file: None });
        Self {
            rules: Box::new(rules),
            profile,
            rules_entry: RulesEntry::Referee(RefereeEntry::new(
                RefereeKind::Tester { is_interactive },
                choice.source.display().to_string(),
                tester.compute_fingerprint(),
                options,
            )),
            revision: tester.compute_fingerprint(),
            sources: sources.map(|source| (source, None)).collect(),
            judge: Some(Judge::Tester(tester)),
        }
    }

    async fn prepare_json_game(
        spec: &BotSpec,
        plan: &Plan,
        builder: &Builder,
        supervisor: &mut Supervisor,
    ) -> Result<Self, MatchError> {
        let (name, options) = (spec.get_name(), plan.referee_options);
        let launch_options = LaunchOptions {
            allows_warm_start: plan.allows_warm_start,
            ..create_referee_launch_options(referee::REFEREE_LIMITS)
        };
        let program = builder
            .prepare_referee(spec, launch_options, supervisor)
            .await
            .map_err(|error| MatchError::from_prepare_error(&name, error))?;
        let read_greeting = async || {
            let mut player =
                Player::begin_run(supervisor, &program, ReplyFormat::Any, 0, 0).await?;
            let rules =
                JsonReferee::from_greeting(&name, options, player.request_reply(b"").await?);
            if rules.is_ok() {
                player.finish_run(&[]).await?;
            }
            Ok(rules)
        };
        let rules = run_with_retries(read_greeting).await?.0?;
        let profile = rules.create_profile();
        Ok(Self::from_referee(
            RefereeKind::Json,
            program,
            spec,
            options,
            profile,
            rules,
        ))
    }

    async fn prepare_codingame_game(
        spec: &BotSpec,
        jar: &CodinGameJar,
        options: RefereeOptions,
        builder: &Builder,
        supervisor: &mut Supervisor,
    ) -> Result<Self, MatchError> {
        let name = spec.get_name();
        let (kind, rules, program) =
            codingame::prepare_referee(jar, &name, options, builder, supervisor).await?;
        let profile = rules.create_profile();
        Ok(Self::from_referee(
            kind, program, spec, options, profile, rules,
        ))
    }

    fn from_referee(
        kind: RefereeKind,
        program: Bot,
        spec: &BotSpec,
        options: RefereeOptions,
        mut profile: GameProfile,
        rules: impl Rules + 'static,
    ) -> Self {
        profile.ranking = options.ranking.unwrap_or(profile.ranking);
        // The league is part of the referee's command, so the fingerprint covers it.
        let mut revision = format!("{} {}", program.fingerprint, profile.seats);
        if profile.objective != Objective::default() {
            revision += &format!(" {}", profile.objective.as_str());
        }
        if let RefereeKind::CodinGame {
            game_seed: Some(game_seed),
            ..
        } = kind
        {
            revision += &format!(" {}", serde_json::json!(game_seed));
        }
        Self {
            revision,
            profile,
            rules: Box::new(rules),
            rules_entry: RulesEntry::Referee(RefereeEntry::new(
                kind,
                spec.format_spec(),
                program.fingerprint.clone(),
                options,
            )),
            sources: vec![(SourceEntry { id: 0, file: None }, None)],
            judge: Some(Judge::Referee(program)),
        }
    }
}

pub(super) fn create_referee_launch_options(limits: Limits) -> LaunchOptions<'static> {
    LaunchOptions {
        limits,
        mode: ModeChoice::Fixed(Mode::Persistent),
        allows_warm_start: false,
        is_trusted: true,
        forces_mode_detection: false,
        cached_error_policy: CachedErrorPolicy::Discard,
    }
}
