//! Tests which runs count as disqualified, independently of the scores that the game assigns.

use super::{assert_run_results, create_jar_env, run_duel, write_bot};

#[test]
fn check_fails_disqualified_bot_despite_positive_tie_break_score() {
    let Some(env) = create_jar_env("tieBreak=31") else {
        return;
    };
    for (reply, reason) in [("echo UP", "but got 'UP'"), ("echo 99", "Illegal move")] {
        write_bot(&env, "bad", reply);
        env.run_arena("check bad --referee game.jar --league 1")
            .assert_status(1)
            .assert_stdout_contains(reason);
    }
    env.run_arena("check one --referee game.jar --league 1")
        .assert_status(0)
        .assert_stdout_contains("scored 31 to 31");
}

#[test]
fn disqualification_is_detected_without_negative_score_or_tooltip() {
    for (settings, score) in [
        ("failedScore=0", 0.0),
        ("failedScore=2\nreasonInSummary=1", 2.0),
    ] {
        let Some(env) = create_jar_env(settings) else {
            return;
        };
        write_bot(&env, "bad", "[ $n = 3 ] && echo 'MOVE 1 2' || echo 1");
        assert_run_results(
            &run_duel(&env, "bad", "--league 1"),
            "bad_reply",
            score,
            "but got 'MOVE 1 2'",
        );
        assert_run_results(&run_duel(&env, "two", "--league 1"), "scored", 8.0, "");
    }
}

#[test]
fn normal_loss_or_warning_is_not_a_disqualification() {
    let Some(env) = create_jar_env("eliminatesLoser=1") else {
        return;
    };
    write_bot(&env, "weak", "echo 0");
    assert_run_results(
        &run_duel(&env, "weak", "--league 1"),
        "scored",
        -1.0,
        "lost its command center",
    );
    write_bot(&env, "warned", "echo $((n == 3 ? 13 : 5))");
    assert_run_results(&run_duel(&env, "warned", "--league 1"), "scored", 10.0, "");
}
