//! Tests of [`Player`] against a scripted fake backend.

use std::sync::Arc;

use super::*;
use crate::model::{ExitReason, LimitViolation, Verdict};
use crate::process::fake::ScriptedAction::{self, *};
use crate::process::fake::{FakeBackend, ScriptTable};
use crate::process::{HostError, HostFailure};

const MOVE_FORMAT: ReplyFormat = ReplyFormat::Move(|line| line == b"UP" || line == b"DOWN");

fn create_scripted_bot(mode: Mode, actions: &[ScriptedAction]) -> (FakeBackend, Bot) {
    let scripts = Arc::new(ScriptTable::default());
    scripts.add_run("bot", actions);
    (
        FakeBackend::open(&scripts).unwrap(),
        Bot::from_fake_script("bot", mode),
    )
}

/// Requests replies until the bot fails. Returns the replies and the run's verdict.
async fn play_until_failure(mode: Mode, actions: &[ScriptedAction]) -> (Vec<String>, RunVerdict) {
    let (mut backend, bot) = create_scripted_bot(mode, actions);
    let mut player = Player::begin_run(&mut backend, &bot, MOVE_FORMAT, 7, 1)
        .await
        .unwrap();
    let mut replies = Vec::new();
    loop {
        match player.request_reply(b"turn\n").await.unwrap() {
            Ok(reply) => replies.push(reply.to_owned()),
            Err(run_verdict) => return (replies, run_verdict),
        }
    }
}

#[tokio::test]
async fn reply_is_parsed_across_split_reads() {
    let actions = [
        WriteStdout("thinking\nU"),
        WriteStdout("P\r\nDOWN"),
        Exit(0),
    ];
    let reply_format = ReplyFormat::Move(|line| [&b"UP"[..], b"DOWN"].contains(&line.trim_ascii()));
    let (mut backend, bot) = create_scripted_bot(Mode::Persistent, &actions);
    let mut player = Player::begin_run(&mut backend, &bot, reply_format, 7, 1)
        .await
        .unwrap();
    assert_eq!(player.request_reply(b"one").await.unwrap(), Ok("UP"));
    assert_eq!(player.request_reply(b"two").await.unwrap(), Ok("DOWN"));
    let (_, captured_output, run_verdict) = player.finish_run(&[]).await.unwrap();
    let log = captured_output.entries;
    assert_eq!(
        (log[0].turn, log[0].text.as_str(), run_verdict),
        (1, "thinking\n", None)
    );
    assert_eq!(backend.inputs, ["one", "two"]);
    assert_eq!(backend.seeds.len(), 1);
}

#[tokio::test]
async fn per_move_bot_gets_new_seed_for_each_process() {
    let actions = [WriteStdout("UP"), Exit(0), WriteStdout("DOWN\n"), Exit(0)];
    let (mut backend, bot) = create_scripted_bot(Mode::PerMove, &actions);
    let mut player = Player::begin_run(&mut backend, &bot, MOVE_FORMAT, 7, 1)
        .await
        .unwrap();
    assert_eq!(player.request_reply(b"one").await.unwrap(), Ok("UP"));
    assert_eq!(player.request_reply(b"two").await.unwrap(), Ok("DOWN"));
    assert_ne!(backend.seeds[0], backend.seeds[1]);
}

#[tokio::test]
async fn each_fault_has_expected_verdict_and_detail() {
    use Mode::{PerMove, Persistent};
    let memory_violation = ViolateLimit(LimitViolation::Memory { limit: 1 << 20 });
    let cases: [(_, &[ScriptedAction], _, _); 9] = [
        (
            PerMove,
            &[WriteStdout("UP\nDOWN\n"), Exit(0)],
            Verdict::BAD_REPLY,
            "two moves, \"UP\" and \"DOWN\"",
        ),
        (
            PerMove,
            &[Exit(0)],
            Verdict::BAD_REPLY,
            "without printing a move",
        ),
        (
            PerMove,
            &[WriteStdout("UP\n"), Exit(3)],
            Verdict::CRASH,
            "status 3",
        ),
        (
            PerMove,
            &[WriteStdout("UP\n"), TimeOut],
            Verdict::TIMEOUT,
            "must also exit",
        ),
        (
            Persistent,
            &[WriteStdout("UP"), TimeOut],
            Verdict::TIMEOUT,
            "\"UP\" with no newline",
        ),
        (
            Persistent,
            &[WriteStdout("up!\n"), TimeOut],
            Verdict::BAD_REPLY,
            "which is no move",
        ),
        (
            Persistent,
            &[WriteStdout("UP"), Exit(1)],
            Verdict::CRASH,
            "status 1",
        ),
        (
            Persistent,
            &[WriteStderr("KeyError\nbye\n"), Exit(1)],
            Verdict::CRASH,
            "stderr: \"KeyError\"",
        ),
        (
            Persistent,
            &[TimeOut, memory_violation],
            Verdict::OUT_OF_MEMORY,
            "of memory",
        ),
    ];
    for (mode, actions, expected_verdict, expected_detail) in cases {
        let (replies, run_verdict) = play_until_failure(mode, actions).await;
        assert_eq!(
            (replies.len(), &run_verdict.verdict),
            (0, &expected_verdict),
            "{actions:?}"
        );
        assert!(
            run_verdict.detail.starts_with("move 1: ")
                && run_verdict.detail.contains(expected_detail),
            "{run_verdict:?}"
        );
    }
}

#[tokio::test]
async fn moves_printed_before_exit_are_accepted() {
    let (replies, run_verdict) =
        play_until_failure(Mode::Persistent, &[WriteStdout("UP\nDOWN\n"), Exit(0)]).await;
    assert_eq!(replies, ["UP", "DOWN"]);
    assert!(matches!(
        run_verdict.fault(),
        Some(Fault::Exited {
            exit_reason: ExitReason::ExitedEarly,
            ..
        })
    ));
}

#[tokio::test]
async fn host_error_is_returned_instead_of_verdict() {
    let (mut backend, bot) =
        create_scripted_bot(Mode::Persistent, &[FailWithHostError(HostFailure::Stalled)]);
    let mut player = Player::begin_run(&mut backend, &bot, MOVE_FORMAT, 7, 1)
        .await
        .unwrap();
    let error = player.request_reply(b"one").await.unwrap_err();
    assert!(matches!(error, HostError::Failure(HostFailure::Stalled)));
}

#[tokio::test]
async fn raw_io_is_stored_only_if_replies_cannot_reconstruct_it() {
    for (stdout, is_stored) in [("UP\nDOWN\n", false), ("UP\nDOWN\r\n", true)] {
        let (mut backend, bot) =
            create_scripted_bot(Mode::Persistent, &[WriteStdout(stdout), Exit(0)]);
        let reply_format = ReplyFormat::Any;
        let mut player = Player::begin_run(&mut backend, &bot, reply_format, 7, 1)
            .await
            .unwrap();
        let mut replies = Vec::new();
        for _ in 0..2 {
            replies.push(player.request_reply(b"turn").await.unwrap().unwrap().into());
        }
        let raw_io = player.finish_run(&replies).await.unwrap().1.raw_io;
        assert_eq!(raw_io.is_some(), is_stored);
    }
}
