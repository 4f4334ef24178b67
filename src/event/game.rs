//! The game of an event: its rules or referee, and how its runs are ranked.

use serde::{Deserialize, Serialize};

use super::stored::StoredReferee;
use crate::game::GeneratorSettings;
use crate::model::{Digest, Mode, Run, Seat, Verdict};

/// The properties of a game that scheduling and reporting use, for built-in and refereed games
/// alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameProfile {
    /// Name of the built-in game or of the referee.
    pub name: String,
    pub seats: Seat,
    /// Name of the verdict that counts as a pass.
    pub success: String,
    /// `false` if a bot receives a single request, and its entire output is the reply.
    pub has_turns: bool,
    /// The process mode that the game requires; `None` if the mode is determined per bot.
    pub mode: Option<Mode>,
    /// Bots affect each other, so a run cannot be played alone and compared with the runs of any
    /// opponent.
    pub is_interactive: bool,
    /// Runs are compared by score instead of by move count.
    pub is_scored: bool,
    #[serde(default)]
    pub objective: Objective,
    #[serde(default)]
    pub ranking: Ranking,
    /// A single failed run rejects the bot, so the failure count takes precedence over the total
    /// score.
    #[serde(default)]
    pub requires_all_passes: bool,
}

/// The stored data from which an event's rules are reconstructed. Only the `rules` module
/// dispatches on the variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RulesEntry {
    BuiltIn(GeneratorSettings),
    Referee(RefereeEntry),
}

/// An event's referee or tester, and the options that apply to every kind of referee.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredReferee", into = "StoredReferee")]
pub struct RefereeEntry {
    pub kind: RefereeKind,
    /// The referee's path or specification, in command-line syntax.
    pub source: String,
    pub fingerprint: String,
    players: Option<Seat>,
    objective: Option<Objective>,
    ranking: Option<Ranking>,
}

/// The protocol of a referee, with the settings that are specific to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefereeKind {
    Json,
    CodinGame {
        league: u8,
        /// `None` in events of release 0.2.0 and earlier, which passed the course seed unchanged.
        game_seed: Option<GameSeed>,
    },
    /// Judges one solver per case, as described by a `referee.toml`.
    Tester {
        /// The tester runs concurrently with the solver, which waits for the tester's replies.
        is_interactive: bool,
    },
}

/// The user's options for a refereed game. The referee determines each option that is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefereeOptions {
    pub players: Option<Seat>,
    pub league: Option<u8>,
    pub objective: Option<Objective>,
    pub ranking: Option<Ranking>,
    /// Set only for a CodinGame referee.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub game_seed: Option<GameSeed>,
}

/// Selects the seed that is passed to a CodinGame referee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GameSeed {
    /// A hash of the course seed, because `java.util.Random` yields correlated first values for
    /// consecutive seeds.
    Hashed,
    /// The value of `--game-seed`, used for every course.
    Fixed(i64),
}

impl GameSeed {
    /// Returns the game seed for `course_seed`. The hash is part of the stored format and must
    /// never change.
    pub fn resolve_seed(self, course_seed: u64) -> i64 {
        match self {
            Self::Hashed => {
                let digest = Digest::default().with_part("game seed");
                digest
                    .with_part(course_seed.to_le_bytes())
                    .to_u64()
                    .cast_signed()
            }
            Self::Fixed(seed) => seed,
        }
    }
}

/// Whether the lowest or the highest score wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    Min,
    #[default]
    Max,
}

/// The method that ranks bots by their scores in a single-player game. It does not affect how runs
/// are played.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ranking {
    /// By pairwise wins on each course.
    #[default]
    Wins,
    /// By the mean score, with each score relative to the best score on its course.
    Relative,
    /// By the sum of the scores.
    Total,
}

impl GameProfile {
    pub fn is_pass(&self, run: &Run) -> bool {
        run.run_verdict.verdict.as_str() == self.success
    }

    /// Returns whether the score of `run` counts in a score-based ranking: the run passed or has a
    /// partial score.
    pub fn has_countable_score(&self, run: &Run) -> bool {
        self.is_pass(run) || run.run_verdict.verdict == Verdict::PARTIAL
    }
}

impl RulesEntry {
    /// Returns `None` for a built-in game.
    pub fn get_referee_kind(&self) -> Option<RefereeKind> {
        match self {
            Self::BuiltIn(_) => None,
            Self::Referee(referee) => Some(referee.kind),
        }
    }

    pub fn has_interactive_tester(&self) -> bool {
        self.get_referee_kind()
            == Some(RefereeKind::Tester {
                is_interactive: true,
            })
    }

    pub fn is_codingame(&self) -> bool {
        matches!(self.get_referee_kind(), Some(RefereeKind::CodinGame { .. }))
    }

    pub fn get_league(&self) -> Option<u8> {
        self.get_referee_options().league
    }

    /// Returns the seed that the referee received for `course_seed`, or `None` unless it is a
    /// CodinGame referee.
    pub fn get_game_seed(&self, course_seed: u64) -> Option<i64> {
        let RefereeKind::CodinGame { game_seed, .. } = self.get_referee_kind()? else {
            return None;
        };
        Some(game_seed.map_or(course_seed.cast_signed(), |seed| {
            seed.resolve_seed(course_seed)
        }))
    }

    pub fn get_fixed_game_seed(&self) -> Option<i64> {
        self.get_referee_options().get_fixed_game_seed()
    }

    pub fn get_referee_options(&self) -> RefereeOptions {
        match self {
            Self::BuiltIn(_) => RefereeOptions::default(),
            Self::Referee(referee) => referee.get_options(),
        }
    }
}

impl RefereeEntry {
    /// Creates an entry. The league and the game seed are taken from `kind`, not from `options`.
    pub fn new(
        kind: RefereeKind,
        source: String,
        fingerprint: String,
        options: RefereeOptions,
    ) -> Self {
        Self {
            kind,
            source,
            fingerprint,
            players: options.players,
            objective: options.objective,
            ranking: options.ranking,
        }
    }

    /// Returns the options that reproduce this entry.
    pub fn get_options(&self) -> RefereeOptions {
        let (league, game_seed) = match self.kind {
            RefereeKind::CodinGame { league, game_seed } => (Some(league), game_seed),
            RefereeKind::Json | RefereeKind::Tester { .. } => (None, None),
        };
        RefereeOptions {
            players: self.players,
            league,
            objective: self.objective,
            ranking: self.ranking,
            game_seed,
        }
    }
}

impl RefereeOptions {
    /// Returns these options, with each unset option taken from `defaults`.
    pub fn with_defaults(self, defaults: Self) -> Self {
        Self {
            players: self.players.or(defaults.players),
            league: self.league.or(defaults.league),
            objective: self.objective.or(defaults.objective),
            ranking: self.ranking.or(defaults.ranking),
            game_seed: self.game_seed.or(defaults.game_seed),
        }
    }

    /// Returns the value of `--game-seed`, if that flag was given.
    pub fn get_fixed_game_seed(self) -> Option<i64> {
        match self.game_seed? {
            GameSeed::Hashed => None,
            GameSeed::Fixed(seed) => Some(seed),
        }
    }
}

impl Objective {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Min => "min",
            Self::Max => "max",
        }
    }

    /// Converts `score` to a key for which higher is better, by negating it for `Min`.
    pub fn to_sort_key(self, score: f64) -> f64 {
        match self {
            Self::Min => 0.0 - score,
            Self::Max => score,
        }
    }
}

impl Ranking {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Wins => "wins",
            Self::Relative => "relative",
            Self::Total => "total",
        }
    }
}
