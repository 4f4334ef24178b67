//! Tests of [`Worker`] with scripted bots and a scripted referee on the fake backend.

use super::*;
use crate::model::{CourseId, LimitViolation, Mode, Verdict};
use crate::process::fake::ScriptedAction::{self, *};
use crate::process::fake::{FakeBackend, ScriptTable};
use crate::process::{HostError, HostFailure};
use crate::rules::referee::JsonReferee;
use crate::rules::{MatchDriver, Rules};

const GREETING: &str = "{\"players\": 2, \"mode\": \"persistent\"}\n";
const SEND_GREETING: ScriptedAction = WriteStdout(GREETING);
const REQUEST_SEAT_1: ScriptedAction = WriteStdout("{\"ask\": 1, \"input\": \"to 1\\n\"}\n");
const REQUEST_SEAT_2: ScriptedAction = WriteStdout("{\"ask\": 2, \"input\": \"to 2\\n\"}\n");
const SEND_SCORES: ScriptedAction = WriteStdout("{\"scores\": [3, 5]}\n");

/// A worker with two scripted bots and a scripted referee.
struct ScriptedMatch {
    scripts: Arc<ScriptTable>,
    worker: Worker<FakeBackend>,
    bots: [Bot; 2],
    referee: Bot,
}

impl ScriptedMatch {
    fn new() -> Self {
        let scripts = Arc::new(ScriptTable::default());
        Self {
            worker: Worker::new(Arc::clone(&scripts)),
            scripts,
            bots: ["ann", "bob"].map(|name| Bot::from_fake_script(name, Mode::Persistent)),
            referee: Bot::from_fake_script("referee", Mode::Persistent),
        }
    }

    fn add_attempt(
        &self,
        referee: &[ScriptedAction],
        first_bot_script: &[ScriptedAction],
        second_bot_script: &[ScriptedAction],
    ) {
        self.scripts.add_run("referee", referee);
        self.scripts.add_run("ann", first_bot_script);
        self.scripts.add_run("bob", second_bot_script);
    }

    async fn play_lineup(&mut self, lineup: [usize; 2]) -> Result<PlayedMatch, MatchError> {
        let rules = JsonReferee::from_greeting("game", Default::default(), Ok(GREETING)).unwrap();
        let course = rules.generate_course(CourseId {
            seed: 7,
            source_index: 0,
        });
        let participants = MatchParticipants {
            bots: &lineup.map(|bot| &self.bots[bot]),
            first_seat: 1,
            referee: Some(&self.referee),
            seed: 7,
        };
        let start_match = || match course.start_match(1..3) {
            MatchDriver::Turns(match_state) => match_state,
            MatchDriver::Case(_) => unreachable!(),
        };
        self.worker.play_match(start_match, participants).await
    }

    /// Returns the lines that the supervisor at `supervisor_index` has sent to its programs. The
    /// last supervisor runs the referee.
    fn get_sent_lines(&self, supervisor_index: usize) -> Vec<String> {
        let text = self.worker.supervisors[supervisor_index].inputs.concat();
        text.lines().map(str::to_owned).collect()
    }
}

fn collect_verdicts(played: &PlayedMatch) -> Vec<Verdict> {
    let run_verdicts = played.runs.iter().map(|run| &run.run_verdict);
    run_verdicts
        .map(|run_verdict| run_verdict.verdict.clone())
        .collect()
}

#[tokio::test]
async fn bots_receive_requests_in_referee_order() {
    let mut scripted_match = ScriptedMatch::new();
    scripted_match.add_attempt(
        &[
            SEND_GREETING,
            REQUEST_SEAT_2,
            REQUEST_SEAT_2,
            REQUEST_SEAT_1,
            SEND_SCORES,
        ],
        &[WriteStdout("a1\n")],
        &[WriteStdout("b1\n"), WriteStdout("b2\n")],
    );
    let played = scripted_match.play_lineup([0, 1]).await.unwrap();
    assert_eq!(scripted_match.get_sent_lines(0), ["to 1"]);
    assert_eq!(scripted_match.get_sent_lines(1), ["to 2", "to 2"]);
    assert_eq!(
        scripted_match.get_sent_lines(2),
        [
            r#"{"seed":7}"#,
            r#"{"reply":"b1"}"#,
            r#"{"reply":"b2"}"#,
            r#"{"reply":"a1"}"#
        ]
    );
    let runs = played.runs.iter().map(|run| (run.move_count, run.score));
    assert_eq!(Vec::from_iter(runs), [(1, Some(3.0)), (2, Some(5.0))]);
    assert_eq!(played.attempt_count, 1);
}

#[tokio::test]
async fn fault_is_sent_to_referee_and_bot_receives_no_more_requests() {
    for (action, verdict) in [(Exit(1), Verdict::CRASH), (TimeOut, Verdict::TIMEOUT)] {
        let mut scripted_match = ScriptedMatch::new();
        scripted_match.add_attempt(
            &[
                SEND_GREETING,
                REQUEST_SEAT_1,
                REQUEST_SEAT_2,
                REQUEST_SEAT_1,
                SEND_SCORES,
            ],
            &[action],
            &[WriteStdout("b\n")],
        );
        let played = scripted_match.play_lineup([0, 1]).await.unwrap();
        let fault = format!(r#"{{"fault":"{}"}}"#, verdict.as_str());
        assert_eq!(
            scripted_match.get_sent_lines(2)[1..],
            [&fault, r#"{"reply":"b"}"#, &fault]
        );
        assert_eq!(scripted_match.get_sent_lines(0), ["to 1"]);
        assert_eq!(collect_verdicts(&played), [verdict, Verdict::SCORED]);
    }
}

#[tokio::test]
async fn limit_violation_at_match_end_is_fault_and_keeps_score() {
    let mut scripted_match = ScriptedMatch::new();
    let violation = ViolateLimit(LimitViolation::Memory { limit: 1 << 20 });
    scripted_match.add_attempt(
        &[SEND_GREETING, REQUEST_SEAT_1, SEND_SCORES],
        &[WriteStdout("a\n"), violation],
        &[],
    );
    let played = scripted_match.play_lineup([0, 1]).await.unwrap();
    assert!(played.runs[0].run_verdict.verdict.is_fault());
    assert_eq!(
        (played.runs[0].score, played.runs[1].score),
        (Some(3.0), Some(5.0))
    );
}

#[tokio::test]
async fn match_is_restarted_after_host_error() {
    let mut scripted_match = ScriptedMatch::new();
    let referee = [SEND_GREETING, REQUEST_SEAT_1, REQUEST_SEAT_2, SEND_SCORES];
    scripted_match.add_attempt(
        &referee,
        &[WriteStdout("spoiled\n")],
        &[FailWithHostError(HostFailure::Stalled)],
    );
    scripted_match.add_attempt(&referee, &[WriteStdout("a\n")], &[WriteStdout("b\n")]);
    let played = scripted_match.play_lineup([0, 1]).await.unwrap();
    assert_eq!(played.attempt_count, 2);
    assert_eq!(played.transcripts[0].replies, ["a"]);
    assert_eq!(
        collect_verdicts(&played),
        [Verdict::SCORED, Verdict::SCORED]
    );
    for run in &played.runs {
        assert!(run.run_verdict.detail.starts_with("(played again, since"));
    }
    assert!(!scripted_match.get_sent_lines(2).concat().contains("fault"));
}

#[tokio::test]
async fn persistent_host_error_returns_error_instead_of_verdict() {
    let cases = [
        (HostFailure::MonitorKilled, HostFailure::MAX_ATTEMPTS),
        (HostFailure::ScratchFull("/tmp".into()), 1),
    ];
    for (host_error, attempt_count) in cases {
        let mut scripted_match = ScriptedMatch::new();
        for _ in 0..attempt_count {
            scripted_match.add_attempt(
                &[SEND_GREETING, REQUEST_SEAT_1],
                &[FailWithHostError(host_error.clone())],
                &[],
            );
        }
        let Err(MatchError::Process(HostError::Failure(failure))) =
            scripted_match.play_lineup([0, 1]).await
        else {
            panic!("expected `MatchError::Process`");
        };
        assert_eq!(failure.to_string(), host_error.to_string());
        assert_eq!(scripted_match.scripts.count_remaining_runs(), 0);
    }
}

#[tokio::test]
async fn referee_failure_returns_error_without_retry() {
    let mut scripted_match = ScriptedMatch::new();
    scripted_match.add_attempt(
        &[SEND_GREETING, REQUEST_SEAT_1, Exit(1)],
        &[WriteStdout("a\n")],
        &[],
    );
    let Err(MatchError::Referee(error)) = scripted_match.play_lineup([0, 1]).await else {
        panic!("expected `MatchError::Referee`");
    };
    assert!(error.to_string().contains("status 1"), "{error}");
}

#[tokio::test]
async fn bot_keeps_supervisor_when_seats_are_swapped() {
    let mut scripted_match = ScriptedMatch::new();
    for lineup in [[0, 1], [1, 0]] {
        scripted_match.add_attempt(
            &[SEND_GREETING, REQUEST_SEAT_1, REQUEST_SEAT_2, SEND_SCORES],
            &[WriteStdout("a\n")],
            &[WriteStdout("b\n")],
        );
        scripted_match.play_lineup(lineup).await.unwrap();
    }
    assert_eq!(scripted_match.get_sent_lines(0), ["to 2", "to 1"]);
    assert_eq!(scripted_match.get_sent_lines(1), ["to 1", "to 2"]);
}

#[tokio::test]
async fn reordering_keeps_supervisors_of_bots_still_in_lineup() {
    let scripts = Arc::new(ScriptTable::default());
    let bots = ["ann", "bob", "cy"].map(|name| Bot::from_fake_script(name, Mode::Persistent));
    let mut seats = Vec::new();
    for bot in [0, 1, 0, 1].map(|bot| &bots[bot]) {
        let mut seat = FakeBackend::open(&scripts).unwrap();
        scripts.add_run(&bot.fingerprint, &[]);
        Player::begin_run(&mut seat, bot, ReplyFormat::Any, 0, 1)
            .await
            .unwrap();
        seats.push(seat);
    }
    let lineup = [2, 0, 0, 1].map(|bot| &bots[bot]);
    reorder_supervisors(&mut seats, &lineup);
    let is_loaded = lineup
        .iter()
        .zip(&seats)
        .map(|(bot, seat)| bot.is_loaded_in(seat));
    assert_eq!(Vec::from_iter(is_loaded), [false, true, true, true]);
}

#[tokio::test]
async fn course_tags_are_merged_from_all_referee_messages() {
    let mut scripted_match = ScriptedMatch::new();
    let referee = [
        WriteStdout(
            "{\"players\": 2, \"mode\": \"persistent\", \"tags\": {\"set\": \"a\", \"size\": 1}}\n",
        ),
        WriteStdout("{\"ask\": 1, \"input\": \"\", \"tags\": {\"size\": 400}}\n"),
        WriteStdout("{\"scores\": [3, 5], \"tags\": {\"wind\": 0.5}}\n"),
    ];
    scripted_match.add_attempt(&referee, &[WriteStdout("a\n")], &[]);
    let tags = scripted_match
        .play_lineup([0, 1])
        .await
        .unwrap()
        .course
        .tags;
    assert_eq!(
        serde_json::json!(tags),
        serde_json::json!({"set": "a", "size": 400, "wind": 0.5})
    );
}
