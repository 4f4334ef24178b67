//! The event: a plain-data description of what one `duel`, `ladder`, `time`, `knockout` or `tune`
//! command plays.
//!
//! [`Event`] is the entry type. It contains the game ([`GameProfile`] and [`RulesEntry`]), the
//! [`Courses`], the [`Participant`]s and, for those two kinds of event, a [`Knockout`] or a
//! [`Tuning`]. It is stored as JSON, so a new field needs a default value or a migration.

mod courses;
mod game;
mod knockout;
mod stored;
mod tuning;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::courses::{Courses, SourceEntry};
pub use self::game::{
    GameProfile, GameSeed, Objective, Ranking, RefereeEntry, RefereeKind, RefereeOptions,
    RulesEntry,
};
pub use self::knockout::{Knockout, MAX_ENTRANTS, TIEBREAK_COURSE_COUNT};
pub use self::tuning::{MAX_PARAMETERS, ParameterEffect, TunedParameter, Tuning, TuningRound};
use crate::model::{Limits, Lineup, MAX_SEATS, Mode};
use crate::stats::Sprt;

/// The game, courses, limits and participants of one command, as stored in a results file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub kind: EventKind,
    /// Version of the arena that played the event.
    pub release: String,
    /// Path of a ladder's config file, relative to the directory of the results file.
    pub config: Option<PathBuf>,
    /// Base directory of the referee, course file and header paths, relative to the directory of
    /// `config`. `None` if the event has no such paths or no config file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "folder")]
    pub base_directory: Option<PathBuf>,
    /// The command-line arguments of a ladder that has no config file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "listing")]
    pub ladder_arguments: Option<LadderArguments>,
    pub game: GameProfile,
    pub rules: RulesEntry,
    pub courses: Courses,
    #[serde(default)]
    pub lineups: LineupPolicy,
    pub repeats: u32,
    pub limits: Limits,
    pub sandbox: bool,
    #[serde(default)]
    #[serde(rename = "compiling")]
    pub compiler_options: CompilerOptions,
    /// Hash of the rules, the limits and the sandbox setting. Only runs with equal hashes are
    /// compared.
    #[serde(rename = "terms")]
    pub settings_hash: String,
    pub shard: Option<Shard>,
    pub sprt: Option<Sprt>,
    /// The sequential test was interrupted. `courses` then contains only the courses that the test
    /// had evaluated.
    #[serde(rename = "was_cut_short")]
    pub was_interrupted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub knockout: Option<Knockout>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Tuning>,
    #[serde(rename = "field")]
    pub participants: Vec<Participant>,
}

/// The command that created an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Duel,
    Ladder,
    Time,
    Knockout,
    Tuning,
}

/// The bot specifications and glob patterns of a ladder, as given on the command line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LadderArguments {
    #[serde(rename = "words")]
    pub args: Vec<String>,
    /// Working directory of the command, relative to the directory of the results file.
    #[serde(rename = "folder")]
    pub working_directory: PathBuf,
}

/// Which of the possible lineups a refereed ladder plays on each course.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LineupPolicy {
    #[default]
    All,
    /// Samples the lineups, so that each bot plays as many matches per course as the game has
    /// seats.
    Sample,
}

/// The user's additional compiler options for every C++ bot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompilerOptions {
    pub cxxflags: Vec<String>,
    /// Header search directories.
    pub include: Vec<PathBuf>,
}

/// One bot of an event, with its stored version or the reason why it is unplayable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Participant {
    pub name: String,
    /// The bot's path or specification, in command-line syntax.
    pub source: String,
    /// The key under which the bot's runs are stored. `version`, `fingerprint` and `mode` are
    /// `None` for an unplayable bot.
    pub version: Option<BotVersion>,
    pub fingerprint: Option<String>,
    pub mode: Option<Mode>,
    /// Path of the entry-point file, relative to `source`.
    #[serde(default)]
    pub entry: Option<String>,
    #[serde(default)]
    pub language: Option<String>,
    pub problem: Option<String>,
    /// The bot played in an earlier event, and is unplayable now because this host lacks a required
    /// tool.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[serde(rename = "has_lost_tool")]
    pub has_missing_tool: bool,
    /// Set if the bot caused the judge to fail. The bot then has a `fingerprint` and a `problem`,
    /// but no `version`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exclusion: Option<ExclusionCause>,
    /// If any participant has this flag, the participants without the flag do not play each other.
    pub in_gauntlet: bool,
}

/// The course on which a bot made the referee or the tester fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExclusionCause {
    pub seed: u64,
    /// The `id` of the course's [`SourceEntry`].
    pub source_id: i64,
}

/// Identifies one version of one bot, under one settings hash, within one results file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BotVersion {
    pub id: i64,
    /// Time at which `--redo` created the version, in microseconds since the Unix epoch; otherwise
    /// 0. A merge keeps the runs with the later time.
    pub redone_at: i64,
}

/// Shard `number` of `shard_count` shards. `number` is 1-based.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub number: u64,
    #[serde(rename = "of")]
    pub shard_count: u64,
}

impl Event {
    /// Returns the indices in `courses` that this shard plays. Courses are assigned to shards
    /// round-robin.
    pub fn iter_course_indices(&self) -> std::iter::StepBy<std::ops::Range<u64>> {
        let Shard {
            number,
            shard_count,
        } = self.shard.unwrap_or(Shard::UNSHARDED);
        (number - 1..self.courses.count).step_by(shard_count as usize)
    }

    pub fn is_course_in_shard(&self, index: u64) -> bool {
        let Shard {
            number,
            shard_count,
        } = self.shard.unwrap_or(Shard::UNSHARDED);
        index < self.courses.count && index % shard_count == number - 1
    }

    pub fn count_shard_courses(&self) -> u64 {
        self.iter_course_indices().size_hint().0 as u64
    }

    /// Returns whether the event is complete once every bot has finished `completed_course_count`
    /// courses.
    pub fn is_finished_at(&self, completed_course_count: u64) -> bool {
        !self.was_interrupted
            && (completed_course_count == self.count_shard_courses() || !self.has_enough_bots())
    }

    /// Returns the number of bots per match. A duel runs its bots in the same match, so that the
    /// match can stop early.
    pub fn get_lineup_size(&self) -> usize {
        if self.game.is_interactive || self.kind.has_shared_matches() {
            self.game.seats.into()
        } else {
            1
        }
    }

    /// Returns the indices in `participants` of the playable bots.
    pub fn iter_playable_indices(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        (0..self.participants.len())
            .filter(|&bot_index| self.participants[bot_index].version.is_some())
    }

    pub fn has_gauntlet(&self) -> bool {
        self.participants
            .iter()
            .any(|participant| participant.in_gauntlet)
    }

    /// Returns the playable participants whose version does not occur in the event `earlier`.
    pub fn iter_changed_participants<'a>(
        &'a self,
        earlier: &'a Self,
    ) -> impl Iterator<Item = &'a Participant> {
        self.participants.iter().filter(|participant| {
            participant.version.is_some()
                && earlier
                    .participants
                    .iter()
                    .all(|earlier_participant| earlier_participant.version != participant.version)
        })
    }

    pub fn iter_lineup_versions(&self, lineup: Lineup) -> impl Iterator<Item = BotVersion> + '_ {
        lineup
            .iter_bot_indices()
            .filter_map(|bot_index| self.participants[bot_index].version)
    }

    /// Returns whether enough bots are playable to schedule a match.
    pub fn has_enough_bots(&self) -> bool {
        let required_count = match self.kind {
            EventKind::Duel | EventKind::Knockout | EventKind::Tuning => self.participants.len(),
            // If the game has more seats than there are bots, copies of the bots fill the remaining
            // seats.
            EventKind::Ladder | EventKind::Time => self.get_lineup_size().min(2),
        };
        self.iter_playable_indices().count() >= required_count
    }

    /// Returns the index range in `participants` of the additional opponents that the user
    /// specified for a duel or a tuning.
    pub fn get_opponent_range(&self) -> std::ops::Range<usize> {
        match self.kind {
            EventKind::Duel => 2..self.participants.len(),
            EventKind::Tuning => Tuning::ROLE_NAMES.len()..self.participants.len(),
            EventKind::Ladder | EventKind::Time | EventKind::Knockout => 0..0,
        }
    }

    /// Returns whether this is a duel whose two bots are compared by taking the same seat in
    /// separate matches, instead of playing head to head.
    pub fn is_indirect_duel(&self) -> bool {
        self.kind == EventKind::Duel && (self.game.seats > 2 || self.participants.len() > 2)
    }

    /// Returns whether `bot_index` is the second bot of an indirect duel, and only fills the other
    /// seats of a `lineup` that contains the first bot.
    pub fn is_filler(&self, bot_index: usize, lineup: Lineup) -> bool {
        bot_index == 1
            && self.is_indirect_duel()
            && lineup
                .iter_bot_indices()
                .any(|other_index| other_index == 0)
    }

    pub fn is_valid(&self) -> bool {
        self.courses.is_valid()
            && (1..=MAX_SEATS).contains(&self.game.seats)
            && self.repeats > 0
            && self.knockout.is_some() == (self.kind == EventKind::Knockout)
            && self
                .knockout
                .iter()
                .all(|knockout| knockout.is_valid_for(self))
            && self.tuning.is_some() == (self.kind == EventKind::Tuning)
            && self.tuning.iter().all(|tuning| tuning.is_valid_for(self))
            && self
                .shard
                .is_none_or(|shard| (1..=shard.shard_count).contains(&shard.number))
    }
}

impl Participant {
    /// Marks the participant as unplayable. Its stored runs remain, but no longer count.
    pub fn mark_excluded(&mut self, exclusion: ExclusionCause, problem: String) {
        self.version = None;
        self.exclusion = Some(exclusion);
        self.problem = Some(problem);
    }

    /// Excludes this participant if `other` is excluded and has the same name and fingerprint.
    pub fn copy_exclusion(&mut self, other: &Self) {
        if let (Some(exclusion), Some(problem)) = (other.exclusion, &other.problem)
            && (&self.name, &self.fingerprint) == (&other.name, &other.fingerprint)
        {
            self.mark_excluded(exclusion, problem.clone());
        }
    }
}

impl EventKind {
    /// Returns whether bots share a match even in a game in which they do not affect each other.
    pub fn has_shared_matches(self) -> bool {
        matches!(self, Self::Duel | Self::Knockout | Self::Tuning)
    }
}

impl LadderArguments {
    /// Returns these arguments with `working_directory` converted by `rebase_path`, or `None` if
    /// the conversion fails.
    pub fn rebase_directory(
        self,
        rebase_path: impl FnOnce(&Path) -> Option<PathBuf>,
    ) -> Option<Self> {
        let working_directory = rebase_path(&self.working_directory)?;
        Some(Self {
            working_directory,
            ..self
        })
    }
}

impl Shard {
    const UNSHARDED: Self = Self {
        number: 1,
        shard_count: 1,
    };
}

impl fmt::Display for EventKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Duel => "duel",
            Self::Ladder => "ladder",
            Self::Time => "timing",
            Self::Knockout => "knockout",
            Self::Tuning => "tuning",
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.shard_count)
    }
}
