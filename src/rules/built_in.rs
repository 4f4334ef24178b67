//! Implements [`Rules`] for the built-in games of the `game` module.

use std::ops::Range;
use std::sync::Arc;

use super::{
    CourseInstance, MatchDriver, MatchOutcome, MatchParty, MatchState, OpenRulesError,
    RefereeError, ReplayMismatch, Rules, RunOutcome, Trace, TurnRequest,
};
use crate::event::{GameProfile, Objective, Ranking};
use crate::game::{self, Course, CourseSource, Game, GeneratorSettings, ModeChoice, RunState};
use crate::model::{
    CourseId, CourseMetadata, Mode, RefereeExchange, Reply, ReplyFormat, Run, RunVerdict, Seat,
    Tags, TimedReply, Transcript, Verdict,
};

/// The rules of a built-in game, with the course sources of one event.
pub struct BuiltInRules {
    game: &'static dyn Game,
    sources: Vec<Arc<dyn CourseSource>>,
}

impl BuiltInRules {
    /// Creates rules whose courses come from `files`, or from the game's generator if `files` is
    /// empty.
    pub fn new(
        game: &'static dyn Game,
        settings: &GeneratorSettings,
        files: Vec<Arc<dyn CourseSource>>,
    ) -> Self {
        let sources = if files.is_empty() {
            vec![game.create_generator(settings).into()]
        } else {
            files
        };
        Self { game, sources }
    }

    pub(super) fn from_stored(
        name: &str,
        settings: &GeneratorSettings,
        file_contents: Vec<String>,
    ) -> Result<Self, OpenRulesError> {
        let game = game::find_game(name).ok_or(OpenRulesError::UnknownGame)?;
        let files = file_contents
            .iter()
            .map(|text| game.parse_course_file(text).map(Arc::from));
        Ok(Self::new(game, settings, files.collect::<Result<_, _>>()?))
    }

    /// Returns a key for each source. Two keys are equal only if their sources produce the same
    /// courses.
    pub fn iter_source_keys(&self) -> impl Iterator<Item = String> {
        self.sources.iter().map(|source| source.format_descriptor())
    }
}

pub fn create_profile(game: &dyn Game) -> GameProfile {
    let info = game.get_info();
    GameProfile {
        objective: Objective::Max,
        ranking: Ranking::Wins,
        name: info.name.to_owned(),
        seats: info.seat_count,
        success: info.success_verdict.as_str().to_owned(),
        has_turns: info.turn_protocol.is_some(),
        mode: get_game_mode_choice(game).get_fixed_mode(),
        is_interactive: false,
        is_scored: false,
        requires_all_passes: false,
    }
}

fn get_game_mode_choice(game: &dyn Game) -> ModeChoice<'static> {
    game.get_info()
        .turn_protocol
        .as_ref()
        .map_or(ModeChoice::Fixed(Mode::PerMove), ModeChoice::Detect)
}

impl Rules for BuiltInRules {
    fn get_mode_choice(&self) -> ModeChoice<'static> {
        get_game_mode_choice(self.game)
    }

    fn generate_course(&self, course: CourseId) -> Box<dyn CourseInstance> {
        Box::new(BuiltInCourse {
            game: self.game,
            course: self.sources[course.source_index]
                .generate_course(course.seed)
                .into(),
        })
    }

    fn compute_sort_key(&self, run: &Run) -> f64 {
        self.game
            .compute_sort_key(&run.run_verdict.verdict, run.move_count) as f64
    }
}

struct BuiltInCourse {
    game: &'static dyn Game,
    course: Arc<dyn Course>,
}

impl CourseInstance for BuiltInCourse {
    fn start_match(&self, seats: Range<Seat>) -> MatchDriver<'_> {
        MatchDriver::Turns(Box::new(BuiltInMatch::new(self.game, &*self.course, seats)))
    }

    fn replay_run(
        &self,
        seat: Seat,
        run: &Run,
        transcript: &Transcript,
        _: &[RefereeExchange],
    ) -> Result<Trace, ReplayMismatch> {
        replay_run(self.game, &*self.course, seat, run, &transcript.replies)
    }

    fn get_drawable_course(&self) -> Option<Arc<dyn Course>> {
        Some(Arc::clone(&self.course))
    }
}

/// Replays `replies` on `course` from `seat`. Fails if the replay does not reproduce the verdict
/// and the move count of `run`.
pub fn replay_run(
    game: &dyn Game,
    course: &dyn Course,
    seat: Seat,
    run: &Run,
    replies: &[Reply],
) -> Result<Trace, ReplayMismatch> {
    let joined_reply;
    let turn_replies = if game.get_info().turn_protocol.is_some() {
        replies
    } else {
        joined_reply = [replies.join(" ").into()];
        &joined_reply
    };
    let mut state = course.start_run(seat);
    let mut inputs = Vec::new();
    let mut run_verdict = None;
    for reply in turn_replies {
        if run_verdict.is_some() {
            return Err(ReplayMismatch::TooManyMoves);
        }
        inputs.push(String::from_utf8_lossy(state.get_input()).into_owned());
        run_verdict = state.apply_reply(reply);
    }
    let verdict = &run.run_verdict.verdict;
    if run_verdict.is_none() && verdict.is_fault() {
        inputs.push(String::from_utf8_lossy(state.get_input()).into_owned());
    }
    // A replay cannot reproduce a fault, and yields no verdict for a run that the opponent stopped.
    let replayed_verdict = run_verdict.map_or(Verdict::STOPPED, |run_verdict| run_verdict.verdict);
    if state.get_move_count() != run.move_count
        || !(verdict.is_fault() || *verdict == replayed_verdict)
    {
        return Err(ReplayMismatch::DifferentVerdict);
    }
    Ok(Trace {
        inputs,
        path: state.compute_path(),
    })
}

/// The runs on one course, played round by round until any run ends.
pub struct BuiltInMatch<'a> {
    reply_format: ReplyFormat,
    course: &'a dyn Course,
    runs: Vec<ActiveRun<'a>>,
    next_run_index: usize,
    success_verdict: Verdict,
}

struct ActiveRun<'a> {
    seat: Seat,
    state: Box<dyn RunState + 'a>,
    run_verdict: Option<RunVerdict>,
}

impl<'a> BuiltInMatch<'a> {
    pub fn new(game: &dyn Game, course: &'a dyn Course, seats: Range<Seat>) -> Self {
        let protocol = game.get_info().turn_protocol.as_ref();
        Self {
            reply_format: protocol.map_or(ReplyFormat::Any, |protocol| {
                ReplyFormat::Move(protocol.is_move)
            }),
            course,
            runs: seats
                .map(|seat| ActiveRun {
                    seat,
                    state: course.start_run(seat),
                    run_verdict: None,
                })
                .collect(),
            next_run_index: 0,
            success_verdict: game.get_info().success_verdict.clone(),
        }
    }
}

impl MatchState for BuiltInMatch<'_> {
    fn get_reply_format(&self) -> ReplyFormat {
        self.reply_format
    }

    fn get_next_request(&mut self) -> Option<TurnRequest<'_>> {
        // Checks for the end only between rounds, so that a started round is always completed.
        if self.next_run_index == 0 && self.runs.iter().any(|run| run.run_verdict.is_some()) {
            return None;
        }
        let input = self.runs[self.next_run_index].state.get_input();
        Some(TurnRequest::with_default_limits(
            MatchParty::Bot(self.next_run_index),
            input,
        ))
    }

    fn submit_reply(
        &mut self,
        reply: Result<TimedReply<'_>, RunVerdict>,
    ) -> Result<(), RefereeError> {
        let run = &mut self.runs[self.next_run_index];
        run.run_verdict = reply.map_or_else(Some, |reply| run.state.apply_reply(reply.text));
        self.next_run_index = (self.next_run_index + 1) % self.runs.len();
        Ok(())
    }

    fn into_outcome(self: Box<Self>) -> MatchOutcome {
        let course = self.course;
        let runs = self.runs.into_iter().map(|run| RunOutcome {
            run_verdict: run.run_verdict.unwrap_or_else(|| {
                RunVerdict::new(Verdict::STOPPED, "the other bot's run ended the match")
            }),
            move_count: run.state.get_move_count(),
            par: course.get_par(run.seat),
            score: None,
            replies: run
                .state
                .list_replies()
                .into_iter()
                .map(Reply::const_new)
                .collect(),
        });
        MatchOutcome {
            course: CourseMetadata {
                tags: Tags::new(),
                identity: course.compute_content_hash(),
                style: course.get_style().to_owned(),
                size: course.get_size_category().to_owned(),
                move_limit: Some(course.get_move_limit()),
            },
            identity: 0,
            success_verdict: self.success_verdict,
            runs: runs.collect(),
            exchanges: Vec::new(),
        }
    }
}
