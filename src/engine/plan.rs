//! Defines [`Plan`], the validated input of the engine.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{TesterChoice, TuningPlan};
use crate::bot::BotSpec;
use crate::build::CachedErrorPolicy;
use crate::event::{
    CompilerOptions, Event, EventKind, Knockout, LineupPolicy, RefereeOptions, Shard,
};
use crate::game::{CourseSource, Game, GeneratorSettings};
use crate::model::{Limits, MAX_COURSES, SEED_LIMIT};
use crate::stats::Sprt;
use crate::tools::LanguageTable;

/// Random seeds have at most 15 digits, the numeric precision of spreadsheets.
const RANDOM_SEED_LIMIT: u64 = 10u64.pow(15);

/// The validated settings of one event, with all defaults applied.
pub struct Plan {
    pub kind: EventKind,
    pub game: GameChoice,
    pub generator_settings: GeneratorSettings,
    pub referee_options: RefereeOptions,
    /// The course files. If empty, courses are generated.
    pub courses: Vec<CourseFile>,
    pub seed: Option<u64>,
    pub course_count: u64,
    /// If `None`, the policy is selected by the number of participants.
    pub lineups: Option<LineupPolicy>,
    pub repeat_count: u32,
    pub limits: Limits,
    pub sandbox: bool,
    pub allows_warm_start: bool,
    pub job_count: Option<usize>,
    /// The bots, each with its `name` assigned.
    pub bots: Vec<BotSpec>,
    /// The names of the gauntlet bots.
    pub gauntlet: Vec<String>,
    /// The names of the bots whose stored runs are played again.
    pub redo_bots: Vec<String>,
    /// How cached compile errors are treated for the bots that are not in `redo_bots`.
    pub cached_error_policy: CachedErrorPolicy,
    pub shard: Option<Shard>,
    pub sprt: Option<Sprt>,
    pub knockout: Option<KnockoutPlan>,
    pub tuning: Option<TuningPlan>,
    /// Whether to continue the event that is stored in `results_path`.
    pub is_resumed: bool,
    pub languages: LanguageTable,
    pub compiler_options: CompilerOptions,
    pub config_path: Option<PathBuf>,
    /// The bot and pattern arguments of a ladder without a config.
    pub bot_args: Vec<String>,
    pub results_path: PathBuf,
    /// The config, the course files and the results, which no bot may read.
    pub private_files: Vec<PathBuf>,
}

/// The knockout-specific part of a [`Plan`].
pub struct KnockoutPlan {
    pub knockout: Knockout,
    /// The ladder that ranked the entrants. Its bots, rules and course files must be unchanged.
    pub ladder: Event,
    pub is_seed_random: bool,
}

/// The selected game: built-in, judged by a referee program, or judged by a tester.
pub enum GameChoice {
    BuiltIn(&'static dyn Game),
    Refereed(Box<BotSpec>),
    Tester(Arc<TesterChoice>),
}

impl GameChoice {
    pub fn as_built_in(&self) -> Option<&'static dyn Game> {
        match *self {
            Self::BuiltIn(game) => Some(game),
            Self::Refereed(_) | Self::Tester(_) => None,
        }
    }
}

/// A parsed course file of a built-in game.
pub struct CourseFile {
    pub path: PathBuf,
    pub source: Arc<dyn CourseSource>,
}

/// Returns an unpredictable seed. Adding any valid course count to it stays below
/// `RANDOM_SEED_LIMIT`.
pub fn generate_random_seed() -> u64 {
    rand::random_range(0..RANDOM_SEED_LIMIT - MAX_COURSES)
}

impl Plan {
    /// Returns the first course's seed, and whether it was generated randomly. If `self.seed` is
    /// `None`, reuses the latest random seed in `previous_events`, even if a later event had an
    /// explicit seed.
    pub fn resolve_seed(&self, previous_events: &[Event]) -> Result<(u64, bool)> {
        let mut previous_courses = previous_events.iter().rev().map(|event| &event.courses);
        let previous_courses = previous_courses
            .clone()
            .find(|courses| courses.is_seed_random)
            .or_else(|| previous_courses.next());
        let (seed, is_random) = match (self.seed, previous_courses) {
            (Some(seed), _) => (seed, self.knockout.iter().any(|plan| plan.is_seed_random)),
            (None, Some(previous_courses)) => (
                previous_courses.seed,
                previous_courses.is_seed_random || !self.is_resumed,
            ),
            (None, None) => (generate_random_seed(), true),
        };
        ensure!(
            seed + self.course_count <= SEED_LIMIT,
            "{} courses from seed {seed} would pass the last seed, {}; choose a lower --seed or count",
            self.course_count,
            SEED_LIMIT - 1
        );
        Ok((seed, is_random))
    }
}
