//! The match loop: sends each request from the rules to a bot or the referee, and passes the reply
//! back to the rules.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Sleep;

use super::MatchError;
use crate::model::{CourseMetadata, Run, Transcript, Verdict};
use crate::player::Player;
use crate::process::{Backend, HostError};
use crate::rules::{MatchParty, MatchState, RunOutcome};

/// The runs and transcripts of a finished match.
pub struct PlayedMatch {
    pub course: CourseMetadata,
    /// The input bytes of a tester's case. The course's identity hash covers them.
    pub case: Option<Arc<[u8]>>,
    pub identity: u64,
    /// In seat order, like `transcripts`.
    pub runs: Vec<Run>,
    pub transcripts: Vec<Transcript>,
    pub attempt_count: u8,
}

pub async fn run_match_loop<B: Backend>(
    mut match_state: Box<dyn MatchState + '_>,
    mut players: Vec<Player<'_, B>>,
    mut referee: Option<Player<'_, B>>,
) -> Result<PlayedMatch, MatchError> {
    let mut timer = SuspensionTimer::new();
    // Alone and without a referee, a bot's next turn follows its reply immediately.
    let has_other_parties = players.len() > 1 || referee.is_some();
    while let Some(request) = match_state.get_next_request() {
        let party = request.party;
        let reply = match party {
            MatchParty::Bot(index) => {
                let (preceding_players, remaining_players) = players.split_at_mut(index);
                let (active_player, following_players) = remaining_players.split_at_mut(1);
                let turn = active_player[0].request_timed_reply(
                    request.input,
                    request.reply_length,
                    request.time_limit,
                );
                timer
                    .wait_for_turn([preceding_players, following_players], turn)
                    .await?
            }
            MatchParty::Referee => {
                let referee = referee.as_mut().expect("rules that ask a referee have one");
                let turn = referee.request_timed_reply(
                    request.input,
                    request.reply_length,
                    request.time_limit,
                );
                timer.wait_for_turn([&mut players, &mut []], turn).await?
            }
        };
        match_state.submit_reply(reply)?;
        if has_other_parties && let MatchParty::Bot(index) = party {
            timer.enforce_suspension(&mut players[index])?;
        }
    }
    if let Some(referee) = referee {
        referee.finish_run(&[]).await?;
    }

    let outcome = match_state.into_outcome();
    let mut played_match = PlayedMatch {
        course: outcome.course,
        case: None,
        identity: outcome.identity,
        runs: Vec::new(),
        transcripts: Vec::new(),
        attempt_count: 1,
    };
    for run in outcome.runs {
        let mut player = players.remove(0);
        if player.has_pending_input() {
            let delivery = player.flush_pending_input();
            timer
                .wait_for_turn([&mut players, &mut []], delivery)
                .await?;
        }
        let (run, transcript) = finish_run(player, run, &outcome.success_verdict).await?;
        played_match.runs.push(run);
        played_match.transcripts.push(transcript);
    }
    played_match.transcripts[0].exchanges = outcome.exchanges;
    Ok(played_match)
}

/// Expires no later than the next deadline of any player's suspension. Resetting it for every move
/// would be too slow, so it may expire early.
struct SuspensionTimer(Pin<Box<Sleep>>);

impl SuspensionTimer {
    /// The timeout while no player has a deadline.
    const IDLE_TIMEOUT: Duration = Duration::from_secs(3600);

    fn new() -> Self {
        Self(Box::pin(tokio::time::sleep(Self::IDLE_TIMEOUT)))
    }

    fn enforce_suspension<B: Backend>(&mut self, player: &mut Player<'_, B>) -> io::Result<()> {
        if let Some(deadline) = player.enforce_suspension()?
            && self.0.deadline() > deadline.into()
        {
            self.0.as_mut().reset(deadline.into());
        }
        Ok(())
    }

    /// Awaits one party's `turn`, and meanwhile keeps `idle_players` suspended.
    async fn wait_for_turn<B: Backend, T>(
        &mut self,
        mut idle_players: [&mut [Player<'_, B>]; 2],
        turn: impl Future<Output = Result<T, HostError>>,
    ) -> Result<T, HostError> {
        let mut turn = pin!(turn);
        loop {
            tokio::select! {
                // The timer is polled first, or a series of instant turns would starve it.
                biased;
                () = &mut self.0 => {
                    self.0.set(tokio::time::sleep(Self::IDLE_TIMEOUT));
                    for player in idle_players.iter_mut().flat_map(|players| players.iter_mut()) {
                        self.enforce_suspension(player)?;
                    }
                }
                result = &mut turn => return result,
            }
        }
    }
}

/// Stops `player` and builds its run and transcript. A limit violation that is detected only now
/// changes the verdict to a fault, but keeps the score.
async fn finish_run<B: Backend>(
    mut player: Player<'_, B>,
    mut outcome: RunOutcome,
    success_verdict: &Verdict,
) -> Result<(Run, Transcript), HostError> {
    let is_verdict_final = outcome.run_verdict.verdict.is_fault();
    if outcome.run_verdict.verdict != *success_verdict {
        player.mark_run_failed();
    }
    let (usage, captured_output, late_fault) = player.finish_run(&outcome.replies).await?;
    if let Some(fault) = late_fault.filter(|_| !is_verdict_final) {
        outcome.run_verdict = fault;
    }
    let run = Run {
        run_verdict: outcome.run_verdict,
        move_count: outcome.move_count,
        par: outcome.par,
        score: outcome.score,
        usage,
        tags: captured_output.tags,
    };
    Ok((
        run,
        Transcript {
            replies: outcome.replies,
            log: captured_output.entries,
            exchanges: Vec::new(),
            raw_io: captured_output.raw_io,
        },
    ))
}
