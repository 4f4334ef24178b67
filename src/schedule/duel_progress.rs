//! Passes a duel's courses to the sequential probability ratio test (SPRT) in seed order,
//! regardless of the order in which workers finish them.

use std::collections::{BTreeMap, HashMap};

use super::{DuplicateDetector, MAX_TRACKED_COURSES, Pairings};
use crate::event::{Event, Ranking};
use crate::model::{CourseMetadata, MatchResult};
use crate::rules::Rules;
use crate::rules::points::{
    self, PairMatrix, RepeatStatus, RepeatTracker, WinDrawLoss, compute_point_fraction,
};
use crate::rules::relative_scores::{self, CourseScores, ScoreComparison};
use crate::stats::{DuelStats, SprtDecision};

/// The course sources are considered exhausted after this many consecutive duplicate courses per
/// source.
const MAX_DUPLICATES_PER_SOURCE: u64 = 100;

/// The log-likelihood ratio, decision bounds and decision of a duel's SPRT.
#[derive(Clone, Copy, Debug)]
pub struct SprtState {
    pub llr: f64,
    pub bounds: (f64, f64),
    pub decision: Option<SprtDecision>,
    /// Whether the test ended because the sources produced only duplicates of earlier courses.
    pub is_source_exhausted: bool,
}

/// The running score and SPRT state of a duel, over the complete prefix of its courses.
pub struct DuelProgress<'a> {
    /// The number of processed courses, including duplicates.
    pub course_count: u64,
    /// The number of runs on the processed courses.
    pub run_count: u64,
    /// The score from the first bot's perspective.
    pub score: WinDrawLoss,
    /// `None` if the duel has no SPRT.
    pub sprt_state: Option<SprtState>,
    event: &'a Event,
    rules: &'a dyn Rules,
    pairings: Pairings<'a>,
    /// The results on courses that have not been processed yet, keyed by course index.
    pending_results: BTreeMap<u64, Vec<MatchResult>>,
    /// The identity of each course in `pending_results`, keyed by course index.
    pending_identities: HashMap<u64, u64>,
    /// Keyed by course identity.
    repeat_trackers: HashMap<u64, RepeatTracker>,
    duplicate_detector: DuplicateDetector,
    consecutive_duplicate_count: u64,
    duel: DuelStats,
    /// Used instead of `duel` if the ranking is by score.
    score_comparison: ScoreComparison,
    has_costs: bool,
}

impl<'a> DuelProgress<'a> {
    pub fn new(event: &'a Event, rules: &'a dyn Rules) -> Self {
        Self {
            course_count: 0,
            run_count: 0,
            score: WinDrawLoss::default(),
            sprt_state: event.sprt.map(|sprt| SprtState {
                llr: 0.0,
                bounds: sprt.compute_bounds(),
                decision: None,
                is_source_exhausted: false,
            }),
            event,
            rules,
            pairings: Pairings::new(event),
            pending_results: BTreeMap::new(),
            repeat_trackers: HashMap::new(),
            pending_identities: HashMap::new(),
            duplicate_detector: DuplicateDetector::new(event),
            consecutive_duplicate_count: 0,
            duel: DuelStats::default(),
            score_comparison: ScoreComparison::default(),
            has_costs: false,
        }
    }

    pub fn is_decided(&self) -> bool {
        self.sprt_state
            .is_some_and(|state| state.decision.is_some())
    }

    pub fn add_result(&mut self, course: &CourseMetadata, result: &MatchResult) {
        let Some(course_index) = self.event.courses.find_index(result.key.course.seed) else {
            return;
        };
        self.pending_identities
            .insert(course_index, course.identity);
        self.pending_results
            .entry(course_index)
            .or_default()
            .push(result.clone());
        while !self.is_decided()
            && let Some(next_entry) = self.pending_results.first_entry()
            && *next_entry.key() == self.course_count
            && next_entry.get().len()
                == self
                    .pairings
                    .get_match_list(self.course_count)
                    .count_matches()
        {
            let matches = next_entry.remove();
            let identity = self
                .pending_identities
                .remove(&self.course_count)
                .unwrap_or_default();
            self.process_course(identity, &matches);
        }
    }

    fn process_course(&mut self, identity: u64, matches: &[MatchResult]) {
        let mut pair_results = PairMatrix::new(self.event.participants.len());
        points::compute_pair_results(self.rules, self.event, matches.iter(), &mut pair_results);
        let mut pair_result = pair_results[(0, 1)];
        let is_ranked_by_wins = self.event.game.ranking == Ranking::Wins;
        let seed = self.event.courses.get(self.course_count).seed;
        if !is_ranked_by_wins && self.event.courses.get_file_path(seed).is_some() {
            // As in the standings, a course file counts as one course regardless of its matches.
            pair_result.identity = 0;
        }
        self.course_count += 1;
        self.run_count += matches
            .iter()
            .map(|match_result| match_result.runs.len() as u64)
            .sum::<u64>();
        self.score += pair_result.score;
        let (Some(sprt), Some(state)) = (self.event.sprt, &mut self.sprt_state) else {
            return;
        };

        let repeat_status = if self
            .duplicate_detector
            .is_duplicate(identity, matches.iter())
        {
            RepeatStatus::Repeat
        } else if self.repeat_trackers.len() < MAX_TRACKED_COURSES
            || self.repeat_trackers.contains_key(&identity)
        {
            self.repeat_trackers
                .entry(identity)
                .or_default()
                .add_result(pair_result)
        } else {
            RepeatStatus::First
        };
        match repeat_status {
            RepeatStatus::Repeat => {
                self.consecutive_duplicate_count += 1;
                state.is_source_exhausted = self.consecutive_duplicate_count
                    == MAX_DUPLICATES_PER_SOURCE * self.event.courses.sources.len() as u64;
                state.decision = state.is_source_exhausted.then_some(SprtDecision::Undecided);
                return;
            }
            // Start at 1, because the first of the earlier courses has already been counted.
            RepeatStatus::FirstDifferent {
                earlier_count,
                mean_points: points_per_course,
            } => (1..earlier_count).for_each(|_| {
                self.duel
                    .add_score(compute_point_fraction(points_per_course))
            }),
            RepeatStatus::First | RepeatStatus::Independent => {}
        }
        self.consecutive_duplicate_count = 0;
        if is_ranked_by_wins {
            self.duel
                .add_score(compute_point_fraction(pair_result.score.into()));
            state.llr = sprt.compute_llr(self.duel.score_counts());
            state.decision = sprt.decide_from_counts(self.duel.score_counts());
            return;
        }
        // Use the better of the two scores as the best score, so that later events cannot change
        // the decision.
        let scores = CourseScores::from_matches(self.event, matches.iter(), None);
        self.has_costs |= scores.has_costs;
        self.score_comparison
            .add_course(scores.bots[0], scores.bots[1]);
        let failures_first =
            relative_scores::is_ranked_by_failures_first(&self.event.game, self.has_costs);
        (state.llr, state.decision) = self
            .score_comparison
            .get_deciding_difference(failures_first)
            .evaluate_sprt(sprt);
    }
}
