//! View model of a duel's result, from the first bot's perspective.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::{CategoryResults, DuelSummary, Standings};
use crate::event::{Event, Ranking};
use crate::stats::{DuelStats, Sprt, SprtDecision};

/// A duel's statistics: the `duel` object in the JSON output.
#[derive(Serialize)]
pub struct DuelRow<'a> {
    pairs: [u64; 5],
    score: Option<f64>,
    elo: Option<f64>,
    elo_low: Option<f64>,
    elo_high: Option<f64>,
    normalized_elo: Option<f64>,
    superiority: Option<f64>,
    courses_to_settle: Option<u64>,
    by_style: BTreeMap<&'a str, CategoryRow>,
    by_size: BTreeMap<&'a str, CategoryRow>,
    #[serde(flatten)]
    test: Option<SprtRow>,
}

#[derive(Serialize)]
struct CategoryRow {
    courses: u64,
    score: Option<f64>,
}

#[derive(Serialize)]
struct SprtRow {
    sprt: Sprt,
    llr: f64,
    decision: &'static str,
}

impl<'a> DuelRow<'a> {
    pub(super) fn new(event: &Event, standings: &'a Standings) -> Option<Self> {
        let DuelSummary { stats, sprt } = standings.duel.as_ref()?;
        let rated_stats = (event.game.ranking == Ranking::Wins).then_some(stats);
        let elo = rated_stats.and_then(DuelStats::estimate_elo);
        let test = event.sprt.zip(*sprt).map(|(sprt, state)| SprtRow {
            sprt,
            llr: state.llr,
            decision: match state.decision {
                Some(SprtDecision::Stronger) => "stronger",
                Some(SprtDecision::NotStronger) => "not_stronger",
                Some(SprtDecision::Undecided) | None => "undecided",
            },
        });
        Some(Self {
            pairs: stats.score_counts(),
            score: stats.get_mean_score(),
            elo: elo.map(|elo| elo.value),
            elo_low: elo.map(|elo| elo.low),
            elo_high: elo.map(|elo| elo.high),
            normalized_elo: rated_stats.and_then(DuelStats::compute_normalized_elo),
            superiority: rated_stats.and_then(DuelStats::compute_superiority_likelihood),
            courses_to_settle: rated_stats.and_then(DuelStats::estimate_courses_to_significance),
            by_style: build_category_rows(&standings.by_style),
            by_size: build_category_rows(&standings.by_size),
            test,
        })
    }
}

fn build_category_rows(
    categories: &BTreeMap<String, CategoryResults>,
) -> BTreeMap<&str, CategoryRow> {
    categories
        .iter()
        .map(|(name, category_result)| {
            let row = CategoryRow {
                courses: category_result.course_count,
                score: category_result.scores[0].get_point_fraction(),
            };
            (name.as_str(), row)
        })
        .collect()
}
