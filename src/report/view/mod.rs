//! View model of one event, shared by all output formats.
//!
//! The entry type is [`View`], which is built once from the results and their standings. It holds
//! one [`BotRow`] per bot, and optional sections such as [`GroupingRow`] and [`GridView`]. The JSON
//! output is its `Serialize` implementation; the terminal, CSV and HTML outputs read its fields.
//!
//! Scripts depend on the JSON keys and their order, so add new keys last. To add a per-bot metric,
//! add a field to [`BotRow`] and an entry in [`columns`], which puts the metric in the tables.

pub mod baseline;
mod bot;
pub mod columns;
mod difference;
mod duel;
pub(super) mod glossary;
mod grid;
mod groups;
pub mod knockout;
pub(super) mod metrics;
mod timing;
pub mod tuning;
pub(super) mod weakness;

use std::borrow::Cow;
use std::time::Duration;

use serde::Serialize;

use self::baseline::Baseline;
pub use self::bot::BotRow;
pub use self::difference::DifferenceRow;
use self::duel::DuelRow;
pub use self::grid::GridView;
pub use self::groups::GroupingRow;
pub use self::timing::ComparisonRow;
use crate::analysis::{Results, Scoreboard, Standings, TagSource};
use crate::event::{Event, EventKind, LineupPolicy, Objective, Ranking};
use crate::model::Seat;

/// Maximum number of solvers for which a timing prints per-solver details. A larger timing is
/// printed as one table.
const MAX_DETAILED_SOLVERS: usize = 4;

/// A command-line flag, as `(long name, optional value)`.
pub type Flag = (&'static str, Option<String>);

/// The command-line flags that reproduce an event.
pub struct ReproductionFlags {
    pub game_flags: Vec<Flag>,
    /// All flags that are needed to rerun a duel with the same settings.
    pub settings_flags: Vec<Flag>,
    /// The course generator, as `(label, description)`. `None` if the courses are files.
    pub course_generator: Option<(&'static str, String)>,
}

/// How many runs the current command played and reused, and whether the command was interrupted.
#[derive(Clone, Copy)]
pub struct PlaySummary {
    pub runs_played: u64,
    pub runs_reused: u64,
    pub interrupted: bool,
}

/// An event's settings, standings and comparisons, prepared for output.
#[derive(Serialize)]
pub struct View<'a> {
    game: &'a str,
    seed: u64,
    count: u64,
    players: Seat,
    lineups: LineupPolicy,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub league: Option<u8>,
    /// The value of `--game-seed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub game_seed: Option<String>,
    #[serde(rename = "results")]
    pub results_path: Cow<'a, str>,
    pub runs_played: u64,
    pub runs_reused: u64,
    pub courses: u64,
    pub distinct_courses: u64,
    impassable_courses: u64,
    interrupted: bool,
    sandbox: bool,
    limits: LimitsRow,
    /// The bots in rank order, followed by the unplayable bots.
    pub bots: Vec<BotRow<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duel: Option<DuelRow<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparisons: Option<Vec<ComparisonRow<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    objective: Option<Objective>,
    tags: Vec<TagRow<'a>>,
    /// Results grouped by a tag. Present only if requested with `--by`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "by")]
    pub grouping: Option<GroupingRow<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ranking: Option<Ranking>,
    /// Each bot's difference from the baseline, in a duel or a timing that is ranked by scores.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<DifferenceRow<'a>>,
    /// Results by solver and course. Present only on request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grid: Option<GridView<'a>>,
    /// Present only with `--against`.
    #[serde(flatten)]
    pub baseline: Option<Baseline<'a>>,
    /// Names of the bots that were added in a later, unfinished event.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "catching_up")]
    pub pending_bots: Vec<String>,
    /// Whether the command only reads stored results and plays no runs.
    #[serde(skip)]
    pub is_read_only: bool,
    #[serde(skip)]
    pub reproduction_flags: ReproductionFlags,
    #[serde(skip)]
    pub event: &'a Event,
    #[serde(skip)]
    pub results: &'a Results,
    #[serde(skip)]
    pub standings: &'a Standings,
}

#[derive(Serialize)]
struct TagRow<'a> {
    name: &'a str,
    source: TagSource,
}

#[derive(Serialize)]
struct LimitsRow {
    time_ms: f64,
    run_time_ms: f64,
    startup_time_ms: f64,
    memory_bytes: u64,
}

impl<'a> View<'a> {
    /// Builds the view of `results` and `standings`. `play_summary` is `None` for a read-only
    /// command.
    pub fn new(
        results: &'a Results,
        standings: &'a Standings,
        reproduction_flags: ReproductionFlags,
        play_summary: Option<PlaySummary>,
    ) -> Self {
        let event = &results.event;
        let PlaySummary {
            runs_played,
            runs_reused,
            interrupted,
        } = play_summary.unwrap_or(PlaySummary {
            runs_played: 0,
            runs_reused: standings.run_count,
            interrupted: false,
        });
        let bots = standings
            .rank_order
            .iter()
            .map(|&bot_index| BotRow::new(event, bot_index, standings));
        let comparisons = standings
            .comparisons
            .iter()
            .map(|pair| ComparisonRow::new(event, pair));
        let scoreboard = &standings.scoreboard;
        let differences = (scoreboard.differences.iter())
            .filter(|pair| match &standings.requested_pairs {
                Some(requested_pairs) => requested_pairs.contains(&(pair.bot, pair.baseline)),
                None => pair.baseline == standings.baseline,
            })
            .filter(|_| event.kind != EventKind::Ladder && standings.course_count > 0)
            .map(|pair| DifferenceRow::new(event, scoreboard, pair));
        Self {
            game: &event.game.name,
            seed: event.courses.seed,
            count: event.courses.count,
            players: event.game.seats,
            lineups: event.lineups,
            league: event.rules.get_league(),
            game_seed: event
                .rules
                .get_fixed_game_seed()
                .map(|seed| seed.to_string()),
            results_path: results.store.path().to_string_lossy(),
            runs_played,
            runs_reused,
            courses: standings.course_count,
            distinct_courses: standings.distinct_course_count,
            impassable_courses: standings.impassable_course_count,
            interrupted,
            sandbox: event.sandbox,
            limits: LimitsRow {
                time_ms: to_milliseconds(event.limits.time),
                run_time_ms: to_milliseconds(event.limits.run_time),
                startup_time_ms: to_milliseconds(event.limits.startup_time),
                memory_bytes: event.limits.memory,
            },
            bots: bots.collect(),
            duel: DuelRow::new(event, standings),
            comparisons: (event.kind == EventKind::Time).then(|| comparisons.collect()),
            objective: event.game.is_scored.then_some(event.game.objective),
            tags: standings
                .tags
                .list_with_sources()
                .into_iter()
                .map(|(name, source)| TagRow { name, source })
                .collect(),
            grouping: None,
            ranking: event.game.is_scored.then_some(event.game.ranking),
            differences: differences.collect(),
            grid: None,
            baseline: None,
            pending_bots: Vec::new(),
            is_read_only: play_summary.is_none(),
            reproduction_flags,
            event,
            results,
            standings,
        }
    }

    /// Rebuilds the view from different `standings` of the same event, keeping the play summary.
    pub fn with_standings(self, standings: &'a Standings) -> Self {
        let play_summary = (!self.is_read_only).then_some(PlaySummary {
            runs_played: self.runs_played,
            runs_reused: self.runs_reused,
            interrupted: self.interrupted,
        });
        Self::new(
            self.results,
            standings,
            self.reproduction_flags,
            play_summary,
        )
    }

    /// Iterates over the bots that have runs, in rank order.
    pub fn iter_ranked_bots(&self) -> impl Iterator<Item = &BotRow<'a>> + Clone {
        self.bots.iter().filter(|bot| bot.rank.is_some())
    }

    pub fn is_large_timing(&self) -> bool {
        self.event.kind == EventKind::Time && self.bots.len() > MAX_DETAILED_SOLVERS
    }

    /// Returns whether the output describes a timing's pairwise comparisons. A large timing does so
    /// only if pairs were requested.
    pub fn should_describe_comparisons(&self) -> bool {
        let is_enabled = !self.is_large_timing() || self.standings.requested_pairs.is_some();
        self.event.kind == EventKind::Time && is_enabled
    }

    /// Returns the scoreboard, or `None` if the event is ranked by wins.
    pub fn get_scoreboard(&self) -> Option<&'a Scoreboard> {
        (self.event.game.ranking != Ranking::Wins).then_some(&self.standings.scoreboard)
    }

    /// Returns whether the event is ranked by relative score and has another bot or an earlier
    /// version as a reference.
    pub fn should_show_relative(&self) -> bool {
        let has_reference_score =
            self.iter_ranked_bots().count() > 1 || self.standings.scoreboard.has_external_best;
        self.event.game.ranking == Ranking::Relative && has_reference_score
    }

    /// Returns whether the event ranks two or more bots by their wins against each other.
    pub fn is_ranked_by_wins(&self) -> bool {
        self.get_scoreboard().is_none()
            && self.event.kind != EventKind::Time
            && self.iter_ranked_bots().count() > 1
    }

    /// Returns whether the result is a ranking of all participants with rank ranges, as opposed to
    /// a comparison of two bots.
    pub fn has_rank_ranges(&self) -> bool {
        let min_bot_count = if self.event.kind == EventKind::Ladder {
            2
        } else {
            3
        };
        self.is_rated()
            || (self.get_scoreboard().is_some() && self.iter_ranked_bots().count() >= min_bot_count)
    }

    /// Returns whether each bot has an Elo rating relative to all participants.
    pub fn is_rated(&self) -> bool {
        self.is_ranked_by_wins() && self.duel.is_none()
    }
}

/// Returns whether a run in `event` is stopped when another run in the match ends. A bot then
/// passes only the runs that it wins, so statistics over its passing runs are biased.
fn can_stop_runs_early(event: &Event) -> bool {
    event.get_lineup_size() > 1 && !event.game.is_scored
}

fn to_milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
