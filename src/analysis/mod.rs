//! Computes statistics and replays from stored matches.
//!
//! The entry type is [`Results`], one event of a results file opened for reading. Its methods
//! compute [`Standings`], baseline and head-to-head comparisons, per-tag groupings, knockout and
//! tuning results, and [`Replay`]s. This module prints nothing and starts no process.

mod baseline;
mod bracket;
mod comparison;
mod completion;
mod events;
mod grid;
mod groups;
mod head_to_head;
mod last_complete_event;
mod metric;
mod replay;
mod replay_lookup;
mod results;
mod run_index;
mod scoreboard;
mod severity;
mod standings;
mod tags;
#[cfg(test)]
mod tests;
mod tuning;

pub use self::baseline::{BaselineChoice, BaselineComparison, ParticipantDependence};
pub use self::completion::EventCompletion;
pub use self::events::EventSummary;
pub use self::grid::{GridEntry, GridRow};
pub use self::groups::{CourseGroup, CourseGrouping, GroupKind, GroupTotals};
pub use self::head_to_head::{HeadToHead, HeadToHeadTotals};
pub use self::metric::Metric;
pub use self::replay::{Replay, ReplayedRun};
pub use self::replay_lookup::RunSelector;
pub use self::results::Results;
pub use self::run_index::{RunIndex, RunQuery, TagColumn};
pub use self::scoreboard::{ScoreDifference, ScoreGap, Scoreboard};
pub use self::severity::{BestOpponent, LossMargin, WorstRun};
pub use self::standings::{
    BotStanding, CategoryResults, DuelSummary, RatingCheckpoint, Standings, TimingComparison,
};
pub use self::tags::{BoundedTagMap, TagNames, TagSource, sort_by_frequency};
pub use self::tuning::{FaultSummary, GainUnit, TuningImprovement, TuningResult};
