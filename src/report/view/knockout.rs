//! View model of a knockout, shared by all output formats. The JSON output is its `Serialize`
//! implementation.

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use crate::analysis::{Results, RunSelector};
use crate::event::{Event, Knockout, Ranking};
use crate::model::format_count;
use crate::report::labels::{format_play_count, get_course_noun};
use crate::report::text::{self, sanitize_text};
use crate::schedule::{DecidingRule, Series};

/// A knockout's settings, entrants, rounds and winner, prepared for output.
#[derive(Serialize)]
pub struct BracketView<'a> {
    game: &'a str,
    ranking: Ranking,
    pub seed: u64,
    /// Number of courses in each series.
    count: u64,
    extra_courses: u64,
    fresh_courses: bool,
    #[serde(rename = "results")]
    pub results_path: String,
    pub runs: u64,
    finished: bool,
    /// Entrants in seeding order.
    pub entrants: Vec<EntrantRow<'a>>,
    #[serde(rename = "left_out_by_lot")]
    excluded_by_lottery: &'a [String],
    pub rounds: Vec<RoundRow<'a>>,
    pub winner: Option<&'a str>,
    /// Sanitized notes on the selection of entrants and courses.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub title: String,
    #[serde(skip)]
    pub rules_text: String,
    /// `runs` as a number of matches, e.g. "4 matches".
    #[serde(skip)]
    pub play_count_text: String,
}

/// One entrant's seeding and result in a knockout.
#[derive(Serialize)]
pub struct EntrantRow<'a> {
    pub name: &'a str,
    pub seeding: usize,
    pub ladder_rank: usize,
    /// Final rank: 1, 2, 3 for both semi-final losers, 5 and so on. `None` until the entrant is
    /// eliminated or wins the final.
    #[serde(rename = "place")]
    pub final_rank: Option<usize>,
    pub lost_to: Option<&'a str>,
}

/// One round of a knockout, with its series.
#[derive(Serialize)]
pub struct RoundRow<'a> {
    pub name: String,
    #[serde(rename = "ties")]
    pub series: Vec<SeriesRow<'a>>,
}

/// One series between two entrants, with its result.
#[derive(Serialize)]
pub struct SeriesRow<'a> {
    /// The two sides, upper bracket slot first. A side is `None` for a bye or if its bot is not yet
    /// determined.
    pub bots: [Option<SeriesSideRow<'a>>; 2],
    pub winner: Option<&'a str>,
    pub decided_by: Option<DecidingRule>,
    courses: u64,
    /// Course seed of the match that the HTML page replays.
    replay_seed: Option<u64>,
    #[serde(skip)]
    pub highlight: Option<RunSelector>,
}

/// One bot's seeding and points in a series.
#[derive(Serialize)]
pub struct SeriesSideRow<'a> {
    pub name: &'a str,
    pub seeding: usize,
    points: Option<f64>,
    #[serde(skip)]
    pub formatted_points: String,
    #[serde(skip)]
    pub has_won: bool,
}

impl<'a> BracketView<'a> {
    pub fn from_results(results: &'a Results) -> Result<Self> {
        let bracket = results.build_bracket()?;
        let (event, knockout) = (bracket.event, bracket.knockout);
        let get_bot_name = |bot_index: usize| event.participants[bot_index].name.as_str();
        let mut entrants = (knockout.ranks.iter().enumerate())
            .map(|(bot_index, &ladder_rank)| EntrantRow {
                name: get_bot_name(bot_index),
                seeding: bot_index + 1,
                ladder_rank,
                final_rank: (bracket.get_winner() == Some(bot_index)).then_some(1),
                lost_to: None,
            })
            .collect_vec();
        let mut rounds = Vec::new();
        for round_series in &bracket.rounds {
            for series in round_series {
                if let Some(loser) = series.get_loser() {
                    entrants[loser].final_rank = Some(round_series.len() + 1);
                    entrants[loser].lost_to = series.get_winner().map(get_bot_name);
                }
            }
            let rows = round_series
                .iter()
                .map(|series| SeriesRow::new(results, series));
            rounds.push(RoundRow {
                name: format_round_name(round_series.len()),
                series: rows.try_collect()?,
            });
        }
        Ok(Self {
            game: &event.game.name,
            ranking: event.game.ranking,
            seed: event.courses.seed,
            count: knockout.series_course_count,
            extra_courses: knockout.tiebreak_course_count,
            fresh_courses: !knockout.reuses_ladder_courses && !event.courses.has_file_sources(),
            results_path: results.store.path().display().to_string(),
            runs: bracket.run_count,
            play_count_text: format_play_count(event, bracket.run_count),
            finished: bracket.get_winner().is_some(),
            entrants,
            excluded_by_lottery: &knockout.excluded_tied_bots,
            rounds,
            winner: bracket.get_winner().map(get_bot_name),
            notes: build_notes(event, knockout),
            title: format!(
                "{} knockout of {}",
                sanitize_text(&event.game.name),
                format_count(event.participants.len(), "bot")
            ),
            rules_text: format_rules(event, knockout),
        })
    }
}

impl<'a> SeriesRow<'a> {
    fn new(results: &'a Results, series: &Series<'_>) -> Result<Self> {
        let event = &results.event;
        let format_points = match event.game.ranking {
            Ranking::Wins => |points: f64| points.to_string(),
            Ranking::Relative => text::format_relative_score,
            Ranking::Total => text::format_score,
        };
        let build_side = |bot_index: usize| SeriesSideRow {
            name: &event.participants[bot_index].name,
            seeding: bot_index + 1,
            points: series.compute_points(bot_index),
            formatted_points: series
                .compute_points(bot_index)
                .map(format_points)
                .unwrap_or_default(),
            has_won: series.get_winner() == Some(bot_index),
        };
        let highlight = results.select_highlight_match(series)?;
        Ok(Self {
            bots: series.bots.map(|bot_index| bot_index.map(build_side)),
            winner: series
                .get_winner()
                .map(|bot_index| event.participants[bot_index].name.as_str()),
            decided_by: series.decision.map(|(_, deciding_rule)| deciding_rule),
            courses: series.count_finished_courses(),
            replay_seed: highlight.and_then(|selector| selector.seed),
            highlight,
        })
    }

    pub fn get_decision_label(&self) -> &'static str {
        match self.decided_by {
            None => "not decided",
            Some(DecidingRule::Bye) => "bye",
            Some(DecidingRule::Failures) => "on fewer failures",
            Some(DecidingRule::Points) => "on points",
            Some(DecidingRule::ExtraCourses) => "in the tiebreak",
            Some(DecidingRule::HigherSeed) => "as the higher seed",
        }
    }
}

fn format_round_name(series_count: usize) -> String {
    match series_count {
        1 => "Final".into(),
        2 => "Semi-finals".into(),
        4 => "Quarter-finals".into(),
        _ => format!("Round of {}", 2 * series_count),
    }
}

fn format_rules(event: &Event, knockout: &Knockout) -> String {
    let noun = get_course_noun(event);
    let points = match event.game.ranking {
        Ranking::Wins => "1 for a win, 0.5 for a draw",
        Ranking::Relative => "the mean relative score",
        Ranking::Total => "the total score",
    };
    format!(
        "A tie is {}. It is decided on points ({points}), then on {} extra {noun}s, then for the higher-seeded bot.",
        format_count(knockout.series_course_count, noun),
        knockout.tiebreak_course_count
    )
}

fn build_notes(event: &Event, knockout: &Knockout) -> Vec<String> {
    let noun = get_course_noun(event);
    let mut notes = Vec::new();
    if event.courses.has_file_sources() {
        notes.push(format!(
            "The {noun}s are not fresh: the ladder was played on {}, and so is every round.",
            format_count(event.courses.sources.len(), &format!("{noun} file"))
        ));
    } else if knockout.reuses_ladder_courses {
        notes.push(format!(
            "The {noun}s are not all fresh: this --seed gives some of the ladder's."
        ));
    }
    if knockout.excluded_house_bot_count > 0 {
        notes.push("House bots are left out; --house lets them in.".into());
    }
    let last_rank = knockout.ranks.last();
    let entrants = knockout.ranks.iter().zip(&event.participants);
    for (rank, tied_entrants) in &entrants.chunk_by(|&(rank, _)| rank) {
        let mut names = tied_entrants
            .map(|(_, participant)| sanitize_text(&participant.name))
            .collect_vec();
        let excluded_names = knockout
            .excluded_tied_bots
            .iter()
            .filter(|_| Some(rank) == last_rank);
        let excluded_names = excluded_names.map(|name| sanitize_text(name)).collect_vec();
        let tied_count = names.len() + excluded_names.len();
        if !excluded_names.is_empty() {
            names.push(format!("and left out {}", excluded_names.join(", ")));
        }
        if tied_count > 1 {
            notes.push(format!(
                "{tied_count} bots share rank {rank} in the ladder. A random draw from its seed selected, in this order, {}.",
                names.join(", ")
            ));
        }
    }
    notes
}
