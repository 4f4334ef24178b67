//! Implements the rules for a problem that a contest's tester judges. A run is one solver on one
//! case, and has one verdict.
//!
//! The entry type is [`TesterRules`]. A [`TesterDescription`] specifies the source of the cases,
//! the judge's connection to the solver and the [`VerdictFormat`]. The solver and the judge
//! exchange byte streams instead of turns, so the engine runs both to completion, and this module
//! parses the judge's output.

mod case;
mod description;
mod kattis;
mod score_line;
mod testlib;
mod verdict_parser;

use std::ops::Range;
use std::sync::Arc;

pub use self::case::{Case, CaseSlot, MAX_CASE_BYTES, build_course_metadata};
pub use self::description::{CommandRole, Placeholder, SolverConnection, TesterDescription};
pub use self::kattis::{CaseScoring, CaseSettings, FEEDBACK_FILES, KattisFeedback};
pub use self::testlib::ScaleValidator;
pub use self::verdict_parser::{
    JudgeOutput, JudgeVerdict, ScoreSettings, VerdictFormat, VerdictParseError,
};
use super::seeded;
use crate::event::{GameProfile, Objective, Ranking};
use crate::game::{Course, ModeChoice};
use crate::model::{CourseId, Mode, RefereeExchange, Run, Seat, Transcript};
use crate::rules::{CourseInstance, MatchDriver, ReplayMismatch, Rules, Trace};

/// The rules of a single-player problem that a tester judges.
pub struct TesterRules {
    pub objective: Objective,
}

/// How a problem's own rules combine the scores of its cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregation {
    /// The scores are summed, and a failed case adds 0.
    Sum,
    /// A failed case rejects the whole submission.
    SumIfAllPass,
}

impl TesterRules {
    pub fn create_profile(&self, name: &str, aggregation: Option<Aggregation>) -> GameProfile {
        GameProfile {
            has_turns: false,
            ranking: aggregation.map_or(Ranking::Relative, |_| Ranking::Total),
            requires_all_passes: aggregation == Some(Aggregation::SumIfAllPass),
            ..seeded::create_profile(name, 1, Mode::PerMove, self.objective)
        }
    }
}

impl Rules for TesterRules {
    fn get_mode_choice(&self) -> ModeChoice<'static> {
        ModeChoice::Fixed(Mode::PerMove)
    }

    fn generate_course(&self, course: CourseId) -> Box<dyn CourseInstance> {
        Box::new(CaseSlot::new(course))
    }

    /// Returns the sort key of the score. A failed run has no score, and ranks last.
    fn compute_sort_key(&self, run: &Run) -> f64 {
        run.score
            .map_or(f64::NEG_INFINITY, |score| self.objective.to_sort_key(score))
    }
}

impl CourseInstance for CaseSlot {
    fn start_match(&self, _: Range<Seat>) -> MatchDriver<'_> {
        MatchDriver::Case(self)
    }

    /// Returns an empty trace, because the transcript's `raw_io` and the stored case contain the
    /// solver's entire input.
    fn replay_run(
        &self,
        _: Seat,
        _: &Run,
        _: &Transcript,
        _: &[RefereeExchange],
    ) -> Result<Trace, ReplayMismatch> {
        Ok(Trace {
            inputs: Vec::new(),
            path: Vec::new(),
        })
    }

    fn get_drawable_course(&self) -> Option<Arc<dyn Course>> {
        None
    }
}
