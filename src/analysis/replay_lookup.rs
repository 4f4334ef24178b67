//! Finds the stored run that matches a [`RunSelector`], and rebuilds its [`Replay`] with the game's
//! rules.

use anyhow::{Context, Result};
use itertools::Itertools;

use super::severity::{self, AssessedRun, RunSeverity};
use super::{Replay, ReplayedRun, Results, WorstRun};
use crate::model::{Lineup, RefereeExchange, Seat};
use crate::rules::CourseInstance;
use crate::rules::points::{self, MatchSide};
use crate::store::{PlayedCourse, ReadMode, StoredMatch};

/// The criteria that select a run to replay. `bot` and `opponent` are indices in
/// `Event::participants`, and a `None` field matches every run.
#[derive(Clone, Copy, Default)]
pub struct RunSelector {
    pub bot: Option<usize>,
    pub opponent: Option<usize>,
    pub seed: Option<u64>,
    /// An index in the event's course sources.
    pub source_index: Option<usize>,
    pub seat: Option<Seat>,
    pub lineup: Option<Lineup>,
    pub repeat: Option<u32>,
}

impl RunSelector {
    /// Returns a selector that matches only `worst_run` of `bot`.
    pub fn from_run(bot: usize, worst_run: &WorstRun) -> Self {
        Self {
            bot: Some(bot),
            opponent: None,
            seed: Some(worst_run.seed),
            source_index: None,
            seat: Some(worst_run.seat),
            lineup: Some(worst_run.lineup),
            repeat: Some(worst_run.repeat),
        }
    }

    /// Returns a selector for `worst_run` of `bot`, with `opponent` set to the bot that beat it, if
    /// any.
    pub fn from_run_with_winner(bot: usize, worst_run: &WorstRun) -> Self {
        Self {
            opponent: worst_run.winner.as_ref().map(|winner| winner.bot),
            ..Self::from_run(bot, worst_run)
        }
    }

    fn is_match(&self, side: &MatchSide<'_>) -> bool {
        self.bot.is_none_or(|bot| bot == side.bot_index)
            && self.source_index.is_none_or(|source_index| {
                source_index == side.match_result.key.course.source_index
            })
            && self.seat.is_none_or(|seat| seat == side.seat)
            && self
                .lineup
                .is_none_or(|lineup| lineup == side.match_result.key.lineup)
            && self
                .repeat
                .is_none_or(|repeat| repeat == side.match_result.key.repeat)
    }
}

impl Results {
    /// Returns the replay of the worst run that matches `selector`, or `None` if no run matches.
    pub fn load_replay(&self, selector: RunSelector) -> Result<Option<Replay>> {
        let seed = match selector.seed {
            Some(seed) => Some(seed),
            None => self.find_worst_seed(selector)?,
        };
        let played_course = seed.map(|seed| self.read_course(seed)).transpose()?;
        self.load_replay_on_course(played_course.flatten(), selector)
    }

    /// Returns the same replay as [`Self::load_replay`], for a run found by an earlier pass over
    /// these results. That pass verified the course's checksum, so only the matches to display are
    /// read.
    pub fn load_verified_replay(&self, selector: RunSelector) -> Result<Option<Replay>> {
        let course = selector
            .seed
            .and_then(|seed| self.event.courses.find_by_seed(seed));
        let (Some(course), Some(lineup)) = (course, selector.lineup) else {
            return self.load_replay(selector);
        };
        let opponent_lineup = match (lineup.get_bot_count(), selector.opponent) {
            // A solo run is compared with the best run of all other bots, so the whole course must
            // be read.
            (1, None) => return self.load_replay(selector),
            (1, Some(opponent)) => Some(Lineup::new(1, [opponent])),
            _ => None,
        };
        let lineups = [lineup].into_iter().chain(opponent_lineup);
        let mut bots = lineups.clone().flat_map(|lineup| lineup.iter_bot_indices());
        if bots.any(|bot| bot >= self.event.participants.len()) {
            return Ok(None);
        }
        let played_course = self
            .store
            .read_lineup_matches(&self.event, course, lineups)?;
        self.load_replay_on_course(played_course, selector)
    }

    fn load_replay_on_course(
        &self,
        played_course: Option<PlayedCourse>,
        selector: RunSelector,
    ) -> Result<Option<Replay>> {
        let Some(played_course) = played_course else {
            return Ok(None);
        };
        let Some(selected_run) = self.find_worst_run(&played_course, selector) else {
            return Ok(None);
        };
        let replay = self.build_replay(&played_course, &selected_run, selector.opponent.is_some());
        replay.map(Some).with_context(|| {
            format!(
                "{}: the run on seed {} cannot be replayed",
                self.store.path().display(),
                played_course.id.seed
            )
        })
    }

    fn find_worst_seed(&self, selector: RunSelector) -> Result<Option<u64>> {
        let mut worst: Option<(RunSeverity, u64)> = None;
        self.for_each_course(ReadMode::BySeed, |played_course, _| {
            if let Some(candidate) = self.find_worst_run(&played_course, selector)
                && worst.is_none_or(|(worst_severity, _)| candidate.severity > worst_severity)
            {
                worst = Some((candidate.severity, played_course.id.seed));
            }
            Ok(())
        })?;
        Ok(worst.map(|(_, seed)| seed))
    }

    fn find_worst_run<'a>(
        &self,
        played_course: &'a PlayedCourse,
        selector: RunSelector,
    ) -> Option<AssessedRun<'a>> {
        let assessed_runs =
            severity::assess_runs(&self.event, &*self.rules, played_course, selector.opponent);
        let matching_runs =
            assessed_runs.filter(|assessed_run| selector.is_match(&assessed_run.side));
        severity::find_worst_run(matching_runs)
    }

    fn build_replay(
        &self,
        played_course: &PlayedCourse,
        selected_run: &AssessedRun<'_>,
        is_opponent_requested: bool,
    ) -> Result<Replay> {
        // A solo run is displayed with an opponent's run only if that opponent beat it or was
        // requested.
        let is_opponent_shown = is_opponent_requested
            || selected_run.severity.has_lost
            || self.event.get_lineup_size() > 1;
        let opponent_side = selected_run.opponent.filter(|_| is_opponent_shown);
        let mut sides: Vec<MatchSide<'_>> = [selected_run.side]
            .into_iter()
            .chain(opponent_side)
            .collect();
        for side in points::iter_match_sides(&*self.rules, selected_run.side.match_result) {
            if sides
                .iter()
                .all(|included_side| included_side.seat != side.seat)
            {
                sides.push(side);
            }
        }

        let course = self.rules.generate_course(played_course.id);
        let mut replay = Replay {
            seed: played_course.id.seed,
            course: course.get_drawable_course(),
            runs: Vec::new(),
            exchanges: Vec::new(),
            winner_indices: sides
                .iter()
                .positions(|candidate_side| {
                    sides
                        .iter()
                        .all(|other_side| other_side.sort_key <= candidate_side.sort_key)
                })
                .collect(),
            has_tester: self.event.game.is_scored && !self.event.game.has_turns,
            case_bytes: None,
            is_output_rebuilt: false,
        };
        for side in &sides {
            let key = side.match_result.key;
            let stored_match = played_course
                .matches
                .iter()
                .find(|stored_match| stored_match.result.key == key)
                .context("it is missing")?;
            let run_index = usize::from(side.seat - key.lineup.first_seat());
            let encoded_transcript = self
                .store
                .read_encoded_transcript(&stored_match.transcripts[run_index])?;
            let case_bytes = self.store.read_case(&encoded_transcript)?;
            let (replayed_run, exchanges) = if replay.has_tester {
                let (name, run) = (
                    &self.event.participants[side.bot_index].name,
                    side.run.clone(),
                );
                ReplayedRun::from_tester_run(
                    name,
                    run,
                    self.store.decode_transcript(&encoded_transcript)?,
                    case_bytes.as_deref(),
                )
            } else {
                self.replay_stored_run(&*course, stored_match, side.seat)?
            };
            if replay.runs.is_empty() {
                replay.exchanges = exchanges;
                replay.case_bytes = case_bytes;
                replay.is_output_rebuilt = !encoded_transcript.has_exact_output();
            }
            replay.runs.push(replayed_run);
        }
        Ok(replay)
    }

    /// Returns the replay of the run in `seat` of `stored_match`, and the match's exchanges. Not
    /// for matches that a tester judged.
    pub fn replay_stored_run(
        &self,
        course: &dyn CourseInstance,
        stored_match: &StoredMatch,
        seat: Seat,
    ) -> Result<(ReplayedRun, Vec<RefereeExchange>)> {
        let mut runs = stored_match
            .result
            .iter_seated_runs()
            .zip(&stored_match.transcripts);
        let ((bot, _, run), transcript) = runs
            .find(|((_, run_seat, _), _)| *run_seat == seat)
            .context("it is missing")?;
        let transcript = self.store.read_transcript(transcript)?;
        // A match's exchanges are stored in the transcript of its first run.
        let exchanges = self
            .store
            .read_transcript(&stored_match.transcripts[0])?
            .exchanges;
        let trace = course.replay_run(seat, run, &transcript, &exchanges)?;
        let name = &self.event.participants[bot].name;
        Ok((
            ReplayedRun::new(name, seat, run.clone(), transcript, trace),
            exchanges,
        ))
    }
}
