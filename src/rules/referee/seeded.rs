//! Code that all referee protocols share: a course is only a seed, and runs are compared by score.

use std::ops::Range;
use std::sync::Arc;

use crate::event::{GameProfile, Objective, Ranking};
use crate::game::Course;
use crate::model::{CourseId, Mode, RefereeExchange, Run, Seat, Transcript, Verdict};
use crate::rules::{CourseInstance, MatchDriver, MatchState, ReplayMismatch, Trace};

/// A referee protocol that can start a match from a seed.
pub(super) trait RefereeProtocol: Clone + Send + Sync + 'static {
    fn start_match(&self, seed: u64) -> Box<dyn MatchState + '_>;
}

struct SeededCourse<P> {
    referee: P,
    seed: u64,
}

pub(super) fn create_course(
    referee: &impl RefereeProtocol,
    course: CourseId,
) -> Box<dyn CourseInstance> {
    Box::new(SeededCourse {
        referee: referee.clone(),
        seed: course.seed,
    })
}

pub(super) fn create_profile(
    name: &str,
    seat_count: Seat,
    mode: Mode,
    objective: Objective,
) -> GameProfile {
    GameProfile {
        name: name.to_owned(),
        seats: seat_count,
        success: Verdict::SCORED.as_str().to_owned(),
        has_turns: true,
        mode: Some(mode),
        is_interactive: true,
        is_scored: true,
        objective,
        ranking: Ranking::Wins,
        requires_all_passes: false,
    }
}

impl<P: RefereeProtocol> CourseInstance for SeededCourse<P> {
    fn start_match(&self, _: Range<Seat>) -> MatchDriver<'_> {
        MatchDriver::Turns(self.referee.start_match(self.seed))
    }

    fn replay_run(
        &self,
        seat: Seat,
        _: &Run,
        transcript: &Transcript,
        exchanges: &[RefereeExchange],
    ) -> Result<Trace, ReplayMismatch> {
        Ok(super::record::build_trace(seat, transcript, exchanges))
    }

    fn get_drawable_course(&self) -> Option<Arc<dyn Course>> {
        None
    }
}
