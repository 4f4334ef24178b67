//! Decides which match to play next. The entry point is [`create_scheduler`]. A [`Scheduler`]
//! performs no I/O: it returns matches to play, and receives their results.
//!
//! [`Pairings`] lists the matches that an event requires on each course. [`FullSchedule`] schedules
//! all of them, and [`SequentialSchedule`] only as many as a duel's SPRT needs. [`Bracket`] and
//! [`TuningSchedule`] derive the matches of a knockout and of a tuning from earlier results.

mod bracket;
mod duel_progress;
mod duplicate_courses;
mod full;
mod pairings;
mod seating;
mod sequential;
mod series;
#[cfg(test)]
mod tests;
mod trial;
mod tuning;

pub use self::bracket::Bracket;
pub use self::duel_progress::{DuelProgress, SprtState};
pub use self::duplicate_courses::DuplicateDetector;
pub use self::full::FullSchedule;
pub use self::pairings::Pairings;
pub use self::seating::{
    count_all_bot_groups, generate_lineups, has_varying_lineups, select_default_lineup_policy,
};
pub use self::sequential::SequentialSchedule;
pub use self::series::{DecidingRule, Series};
pub use self::trial::TrialEvaluator;
pub use self::tuning::TuningSchedule;
use crate::event::{Event, EventKind, TuningRound};
use crate::model::{CourseMetadata, MatchKey, MatchResult};
use crate::rules::Rules;

/// The maximum number of courses tracked for duplicate detection. Duplicates arise from small
/// course sources or few bots, and so appear early; a higher limit would only use more memory.
const MAX_TRACKED_COURSES: usize = 100_000;

/// Determines the order of an event's matches, and when the event is finished.
pub trait Scheduler: Send {
    /// Returns the next match to play, or whether to wait or stop.
    fn next_step(&mut self) -> ScheduleStep;

    /// Records `result`, which was either stored before play started or belongs to a match that
    /// [`Self::next_step`] returned.
    fn record_result(&mut self, course: &CourseMetadata, result: &MatchResult);

    /// Returns the number of runs that remain to be played, or `None` if it is unknown.
    fn count_remaining_runs(&self) -> Option<u64>;

    /// Returns the duel's progress, or `None` if the event is not a duel.
    fn get_duel_progress(&self) -> Option<&DuelProgress<'_>> {
        None
    }

    /// Returns the tuning's schedule, or `None` if the event is not a tuning.
    fn as_tuning_schedule(&self) -> Option<&TuningSchedule<'_>> {
        None
    }
}

/// The next action that a [`Scheduler`] requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScheduleStep {
    Play(MatchKey),
    /// No match can be scheduled until another result is recorded.
    Wait,
    Done,
}

/// Creates the scheduler for `event.kind`. `stored_rounds` is used only for a tuning.
pub fn create_scheduler<'a>(
    event: &'a Event,
    rules: &'a dyn Rules,
    stored_rounds: Vec<TuningRound>,
) -> Box<dyn Scheduler + 'a> {
    match event.kind {
        EventKind::Duel => Box::new(SequentialSchedule::new(event, rules)),
        EventKind::Ladder | EventKind::Time => Box::new(FullSchedule::new(event)),
        EventKind::Tuning => Box::new(
            TuningSchedule::new(event, rules, stored_rounds).expect("a tuning has its terms"),
        ),
        EventKind::Knockout => {
            Box::new(Bracket::new(event, rules).expect("a knockout has its terms"))
        }
    }
}
