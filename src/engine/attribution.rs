//! Identifies the bots that cause a referee or a tester to fail, by playing trial matches on the
//! same course. Trial matches are not stored.

use itertools::Itertools;
use tracing::debug;

use super::{MatchError, PreparedEvent, Worker};
use crate::build::Bot;
use crate::event::Event;
use crate::model::{MatchKey, ReplyFormat, RunVerdict, TimedReply, Verdict};
use crate::player::Player;
use crate::process::run_with_retries;
use crate::rules::referee::RecordedAnswer;
use crate::rules::{CourseInstance, MatchDriver, MatchParty};

/// Maximum number of judge failures in the search for a control bot. Beyond it, the course is
/// assumed to be defective.
const MAX_FAILED_CONTROLS: usize = 16;

/// The result of one trial match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum AttributionTrialResult {
    /// Every run passed.
    Passed,
    /// The judge evaluated the replies, and rejected at least one.
    Rejected,
    /// A bot crashed or exceeded a limit, so the judge may not have reached the failing code.
    Inconclusive,
    JudgeFailed,
}

/// Plays trial matches on the course and seats of one failed match.
pub struct FailureAttributor<'a> {
    event: &'a Event,
    prepared_event: &'a PreparedEvent,
    key: MatchKey,
    course: Box<dyn CourseInstance>,
}

impl<'a> FailureAttributor<'a> {
    pub fn new(event: &'a Event, prepared_event: &'a PreparedEvent, key: MatchKey) -> Self {
        let course = prepared_event.game.rules.generate_course(key.course);
        Self {
            event,
            prepared_event,
            key,
            course,
        }
    }

    /// Returns the indices in `Event::participants` of the bots that cause the failure. The list is
    /// empty if no other bot can play the course, or if no trial identifies a bot.
    ///
    /// `answers` are the replies that the referee received in the failed match.
    pub async fn find_causing_bots(
        &self,
        answers: &[RecordedAnswer],
        worker: &mut Worker,
    ) -> Result<Vec<usize>, MatchError> {
        let lineup = self.key.lineup.iter_bot_indices().collect_vec();
        let suspects = lineup.iter().copied().unique().collect_vec();
        let Some(control) = self.find_control(&suspects, worker).await? else {
            return Ok(Vec::new());
        };
        if suspects.len() == 1 {
            return Ok(suspects);
        }

        let mut failing_bots = Vec::new();
        for &suspect in suspects.iter().filter(|&&suspect| suspect != control) {
            // A trial with two suspects would not distinguish them.
            let opponent = if suspects.contains(&control) {
                suspect
            } else {
                control
            };
            let trial = lineup
                .iter()
                .map(|&bot| if bot == suspect { bot } else { opponent });
            if self.play_trial(trial, worker).await? == AttributionTrialResult::JudgeFailed {
                failing_bots.push(suspect);
            }
        }
        if failing_bots.len() == 1 {
            return Ok(failing_bots);
        }
        let seat_index = self.find_causing_answer(answers, worker).await?;
        Ok(seat_index.map_or(failing_bots, |index| vec![lineup[index]]))
    }

    /// Finds a control bot: one with which the judge does not fail on this course. A bot that
    /// passes is preferred. A rejected bot is used only if rejections are at least as frequent as
    /// judge failures, since a defective judge may fail on every correct output.
    async fn find_control(
        &self,
        suspects: &[usize],
        worker: &mut Worker,
    ) -> Result<Option<usize>, MatchError> {
        let candidates = self
            .event
            .iter_playable_indices()
            .filter(|&bot| suspects != [bot]);
        let (mut rejected_bots, mut failure_count) = (Vec::new(), 1);
        for candidate in candidates.sorted_by_key(|bot| suspects.contains(bot)) {
            let trial = self.key.lineup.iter_bot_indices().map(|_| candidate);
            match self.play_trial(trial, worker).await? {
                AttributionTrialResult::Passed => return Ok(Some(candidate)),
                AttributionTrialResult::Rejected => rejected_bots.push(candidate),
                AttributionTrialResult::Inconclusive => {}
                AttributionTrialResult::JudgeFailed if failure_count == MAX_FAILED_CONTROLS => {
                    break;
                }
                AttributionTrialResult::JudgeFailed => failure_count += 1,
            }
        }
        let is_majority = rejected_bots.len() >= failure_count;
        Ok(rejected_bots.first().copied().filter(|_| is_majority))
    }

    async fn play_trial(
        &self,
        lineup: impl Iterator<Item = usize>,
        worker: &mut Worker,
    ) -> Result<AttributionTrialResult, MatchError> {
        let lineup = lineup.collect_vec();
        let bots: Vec<&Bot> = lineup
            .iter()
            .flat_map(|&bot| &self.prepared_event.bots[bot])
            .collect();
        let (game, seed, seats) = (
            &self.prepared_event.game,
            self.key.course.seed,
            self.key.lineup.get_seat_range(),
        );
        let result = match game
            .play_match(worker, &*self.course, seed, &bots, seats)
            .await
        {
            Ok(played) => {
                let mut failed_runs = played
                    .runs
                    .iter()
                    .filter(|run| !game.profile.is_pass(run))
                    .peekable();
                if failed_runs.peek().is_none() {
                    AttributionTrialResult::Passed
                } else if failed_runs.all(|run| run.run_verdict.verdict == Verdict::BAD_REPLY) {
                    AttributionTrialResult::Rejected
                } else {
                    AttributionTrialResult::Inconclusive
                }
            }
            Err(MatchError::Referee(_)) => AttributionTrialResult::JudgeFailed,
            Err(error) => return Err(error),
        };
        debug!(
            ?lineup,
            ?result,
            "played a trial match after the judge failed"
        );
        Ok(result)
    }

    /// Returns the index of the latest seat whose last answer is necessary for the failure.
    ///
    /// That answer is replaced by a timeout, and by a reply that the referee accepted earlier,
    /// preferably from the same seat. Both must prevent the failure: in a game with simultaneous
    /// moves, a timeout alone may end the match before the referee parses another seat's reply.
    async fn find_causing_answer(
        &self,
        answers: &[RecordedAnswer],
        worker: &mut Worker,
    ) -> Result<Option<usize>, MatchError> {
        if !self.reproduces_failure(answers, worker).await? {
            return Ok(None);
        }
        let latest_first = (0..answers.len()).rev();
        let last_indices = latest_first
            .unique_by(|&index| answers[index].seat_index)
            .collect_vec();
        for &index in &last_indices {
            let last_answer = &answers[index];
            let timeout = last_answer
                .reply
                .is_ok()
                .then(|| Err(RunVerdict::new(Verdict::TIMEOUT, "")));
            let accepted_reply = (0..index)
                .filter(|earlier_index| {
                    !last_indices.contains(earlier_index)
                        && answers[*earlier_index].reply != last_answer.reply
                })
                .max_by_key(|&earlier_index| {
                    answers[earlier_index].seat_index == last_answer.seat_index
                })
                .map(|earlier_index| answers[earlier_index].reply.clone());
            let mut is_necessary = true;
            for reply in timeout.into_iter().chain(accepted_reply) {
                let mut modified_answers = answers.to_vec();
                modified_answers[index].reply = reply;
                is_necessary =
                    is_necessary && !self.reproduces_failure(&modified_answers, worker).await?;
            }
            if is_necessary {
                return Ok(Some(last_answer.seat_index));
            }
        }
        Ok(None)
    }

    /// Replays `answers` to the referee without running any bot. Returns whether the referee fails
    /// before it requests a reply that is not in `answers`.
    async fn reproduces_failure(
        &self,
        answers: &[RecordedAnswer],
        worker: &mut Worker,
    ) -> Result<bool, MatchError> {
        let Some(program) = self.prepared_event.game.get_referee() else {
            return Ok(false);
        };
        let replay = async || {
            let MatchDriver::Turns(mut match_state) =
                self.course.start_match(self.key.lineup.get_seat_range())
            else {
                return Ok(false);
            };
            let supervisor = &mut worker.get_supervisors(1)?[0];
            let seed = self.key.course.seed;
            let mut referee =
                Player::begin_run(supervisor, program, ReplyFormat::Any, seed, 0).await?;
            let mut remaining_answers = answers.iter();
            let mut has_failed = false;
            while !has_failed && let Some(request) = match_state.get_next_request() {
                let reply = match request.party {
                    MatchParty::Referee => {
                        referee
                            .request_timed_reply(
                                request.input,
                                request.reply_length,
                                request.time_limit,
                            )
                            .await?
                    }
                    MatchParty::Bot(seat_index) => {
                        match remaining_answers.find(|answer| answer.seat_index == seat_index) {
                            Some(RecordedAnswer {
                                reply,
                                charged_time,
                                ..
                            }) => reply
                                .as_deref()
                                .map(|text| TimedReply {
                                    text,
                                    charged_time: *charged_time,
                                })
                                .map_err(RunVerdict::clone),
                            None => break,
                        }
                    }
                };
                has_failed = match_state.submit_reply(reply).is_err();
            }
            referee.finish_run(&[]).await?;
            Ok(has_failed)
        };
        Ok(run_with_retries(replay).await?.0)
    }
}
