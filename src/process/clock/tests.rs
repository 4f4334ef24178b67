//! Tests of `Clock` against a simulated bot and scheduler.

use super::*;
use crate::model::Deadline;
use crate::process::linux::inspect::ThreadSample;

const fn from_millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

const LIMITS: TimeLimits = TimeLimits {
    turn: from_millis(100),
    run: from_millis(1000),
    startup: from_millis(500),
};

#[derive(Clone, Copy, PartialEq)]
enum SimulatedState {
    Running,
    Waiting,
    Sleeping,
    /// Both the arena and the bot are stopped.
    Paused,
    /// An external signal has stopped only the bot.
    ExternallyStopped,
    /// Asleep while the broker handles the bot's system call.
    Brokered,
    /// Asleep, but runnable at each poll.
    WakingForPolls,
}
use SimulatedState::*;

/// Simulates one persistent, single-threaded bot and its scheduler statistics.
struct ClockSimulator {
    clock: Clock,
    now: Instant,
    cpu: Duration,
    wait_time: Duration,
    sleep_count: u64,
    broker_cpu: Duration,
    has_read_input: bool,
}

impl ClockSimulator {
    fn new(has_startup_allowance: bool) -> Self {
        let now = Instant::now();
        let mut clock = Clock::new(LIMITS, now);
        clock.start_process(now, has_startup_allowance);
        Self {
            clock,
            now,
            cpu: from_millis(0),
            wait_time: from_millis(0),
            sleep_count: 0,
            broker_cpu: from_millis(0),
            has_read_input: !has_startup_allowance,
        }
    }

    fn build_activity(&self, simulated_state: SimulatedState) -> ProcessActivity {
        let state = match simulated_state {
            Running | Waiting | WakingForPolls => ThreadState::Runnable,
            ExternallyStopped | Paused => ThreadState::Stopped,
            Sleeping | Brokered => ThreadState::Asleep,
        };
        let bot = ThreadSample {
            id: 2,
            is_arena_thread: false,
            state,
            cpu: self.cpu,
            wait_time: self.wait_time,
            sleep_count: self.sleep_count,
        };
        let broker = ThreadSample {
            id: 1,
            is_arena_thread: true,
            state: ThreadState::Asleep,
            cpu: self.broker_cpu,
            wait_time: from_millis(0),
            sleep_count: 0,
        };
        ProcessActivity {
            processes: vec![(2, self.cpu)],
            threads: vec![broker, bot],
            reap_counter: Some(0),
            ..ProcessActivity::default()
        }
    }

    fn simulate_turn(&mut self, script: &[(SimulatedState, u64)]) -> Option<Deadline> {
        self.clock.start_turn(self.now);
        for &(simulated_state, duration_ms) in script {
            for _ in 0..duration_ms {
                self.now += from_millis(1);
                self.cpu += from_millis((simulated_state == Running).into());
                self.broker_cpu += from_millis((simulated_state == Brokered).into());
                self.sleep_count += u64::from(!matches!(simulated_state, Running | Waiting));
                if simulated_state != Paused && self.now >= self.clock.get_next_poll_time() {
                    let activity = self.build_activity(simulated_state);
                    if let Some(timeout) =
                        self.clock
                            .record_poll(self.now, activity, self.has_read_input, false)
                    {
                        return Some(timeout.deadline);
                    }
                }
            }
            // The kernel adds a run-queue wait to the total only when the wait ends.
            self.wait_time += from_millis(if simulated_state == Waiting {
                duration_ms
            } else {
                0
            });
        }
        let activity = self
            .clock
            .needs_poll(self.now)
            .then(|| self.build_activity(Sleeping));
        self.clock
            .record_reply(self.now, activity)
            .map(|timeout| timeout.deadline)
    }
}

#[test]
fn a_turn_is_charged_for_running_and_sleeping_but_not_for_waiting() {
    let cases: [(&[(SimulatedState, u64)], _); 12] = [
        (&[(WakingForPolls, 120)], Some(Deadline::Turn)),
        (&[(Brokered, 400), (Running, 90)], None),
        (&[(ExternallyStopped, 400), (Running, 90)], None),
        (&[(Running, 95)], None),
        (&[(Running, 105)], Some(Deadline::Turn)),
        (&[(Sleeping, 95)], None),
        (&[(Sleeping, 105)], Some(Deadline::Turn)),
        (&[(Sleeping, 60), (Running, 60)], Some(Deadline::Turn)),
        (
            &[
                (Waiting, 400),
                (Running, 50),
                (Waiting, 400),
                (Sleeping, 40),
            ],
            None,
        ),
        (
            &[
                (Waiting, 400),
                (Running, 50),
                (Waiting, 400),
                (Sleeping, 60),
            ],
            Some(Deadline::Turn),
        ),
        (&[(Sleeping, 40), (Paused, 60_000), (Sleeping, 40)], None),
        (&[(Waiting, 7000)], Some(Deadline::WallClockLimit)),
    ];
    for (case_index, (script, expected)) in cases.into_iter().enumerate() {
        assert_eq!(
            ClockSimulator::new(false).simulate_turn(script),
            expected,
            "case {case_index}"
        );
    }
}

#[test]
fn cpu_time_between_turns_is_charged_to_next_turn() {
    let mut simulator = ClockSimulator::new(false);
    assert_eq!(simulator.simulate_turn(&[(Running, 1)]), None);
    simulator.now += from_millis(300);
    assert_eq!(simulator.simulate_turn(&[]), None);
    simulator.now += from_millis(300);
    simulator.cpu += from_millis(150);
    assert_eq!(simulator.simulate_turn(&[]), Some(Deadline::Turn));
}

#[test]
fn startup_has_separate_time_limit() {
    assert_eq!(
        ClockSimulator::new(true).simulate_turn(&[(Sleeping, 650)]),
        Some(Deadline::Startup)
    );
    let mut simulator = ClockSimulator::new(true);
    assert_eq!(simulator.simulate_turn(&[(Running, 450)]), None);
    assert_eq!(
        simulator.simulate_turn(&[(Running, 150)]),
        Some(Deadline::Turn)
    );
}

#[test]
fn short_turns_accumulate_toward_run_limit() {
    for (simulated_state, duration_ms) in itertools::iproduct!([Running, Sleeping], [1, 3, 30]) {
        let mut simulator = ClockSimulator::new(false);
        let turn_count = (0..2000)
            .take_while(|_| {
                simulator
                    .simulate_turn(&[(simulated_state, duration_ms)])
                    .is_none()
            })
            .count() as u64;
        assert!(
            (970..=1030).contains(&(turn_count * duration_ms)),
            "{turn_count} turns of {duration_ms} ms"
        );
    }
    let mut simulator = ClockSimulator::new(false);
    assert!((0..2000).all(|_| simulator.simulate_turn(&[(Waiting, 3)]).is_none()));
}

#[test]
fn turn_with_limit_override_excludes_run_queue_wait() {
    let cases: [(&[(SimulatedState, u64)], u64); 4] = [
        (&[(Running, 3)], 3),
        (&[(Waiting, 3)], 0),
        (&[(Waiting, 900), (Running, 45)], 45),
        (
            &[(Running, 20), (Waiting, 900), (Running, 25), (Waiting, 9)],
            45,
        ),
    ];
    let mut simulator = ClockSimulator::new(false);
    simulator.clock.set_turn_limit(Some(from_millis(1000)));
    for (script, expected) in cases {
        assert_eq!(simulator.simulate_turn(script), None);
        assert_eq!(
            simulator.clock.get_last_turn_charge(),
            from_millis(expected)
        );
    }
}

#[test]
fn bot_is_blamed_after_second_stall_on_idle_host() {
    let mut simulator = ClockSimulator::new(false);
    assert_eq!(
        simulator.simulate_turn(&[(Running, 20), (Waiting, 7000)]),
        Some(Deadline::WallClockLimit)
    );
    let stall_causes = [true, false, true, false]
        .map(|is_slow| simulator.clock.classify_stall(simulator.now, is_slow));
    assert_eq!(
        stall_causes,
        [
            StallCause::Undecided,
            StallCause::Undecided,
            StallCause::Host,
            StallCause::Bot
        ]
    );
}

#[test]
fn max_move_time_includes_cpu_and_sleep_but_excludes_wait() {
    let cases: [(&[(SimulatedState, u64)], u64); 6] = [
        (&[(Running, 3)], 3),
        (&[(Running, 5)], 5),
        (&[(Sleeping, 5)], 5),
        (&[(Waiting, 3)], 0),
        (&[(Waiting, 400), (Running, 40)], 40),
        (&[(Running, 50), (Waiting, 400), (Running, 49)], 99),
    ];
    for (script, expected) in cases {
        let mut simulator = ClockSimulator::new(true);
        // Startup ends at a poll.
        assert_eq!(simulator.simulate_turn(&[(Running, 301)]), None);
        for turn in [&[], script, &[], &[]] {
            assert_eq!(simulator.simulate_turn(turn), None);
        }
        if simulator.clock.needs_final_poll() {
            let activity = simulator.build_activity(Sleeping);
            simulator.clock.record_final_poll(simulator.now, activity);
        }
        assert_eq!(simulator.clock.max_move_time(), Some(from_millis(expected)));
        assert_eq!(
            simulator.clock.compute_total_charge(),
            from_millis(expected)
        );
    }
}

#[test]
fn only_timed_out_move_is_charged_above_limit() {
    let mut simulator = ClockSimulator::new(false);
    for _ in 0..3 {
        assert_eq!(simulator.simulate_turn(&[(Running, 4)]), None);
        assert_eq!(
            simulator.simulate_turn(&[(Waiting, 50), (Running, 100)]),
            None
        );
    }
    assert_eq!(simulator.clock.max_move_time(), Some(LIMITS.turn));
    assert_eq!(
        simulator.simulate_turn(&[(Running, 150)]),
        Some(Deadline::Turn)
    );
    simulator.clock.end_turn(simulator.now);
    assert!(simulator.clock.max_move_time() > Some(LIMITS.turn));
}
