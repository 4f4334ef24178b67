//! Fixtures that are shared by the unit tests.

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use crate::event::*;
use crate::model::*;
use crate::rules::referee::JsonReferee;
use crate::rules::{self, Rules};
use crate::store::{AccessMode, EncodedMatch, EncodedTranscript, Store};

/// Returns a proptest config with a fixed seed, so that every test run generates the same
/// `case_count` cases.
pub fn create_proptest_config(case_count: u32) -> Config {
    Config {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Creates an event of a refereed game with `bot_count` playable bots and `course_count` courses,
/// starting at seed 0.
pub fn create_refereed_event(
    kind: EventKind,
    seat_count: Seat,
    bot_count: usize,
    course_count: u64,
) -> Event {
    let create_participant = |bot_index: usize| Participant {
        name: format!("bot{bot_index}"),
        source: format!("bot{bot_index}.sh"),
        version: Some(BotVersion {
            id: bot_index as i64 + 1,
            redone_at: 0,
        }),
        fingerprint: Some(bot_index.to_string()),
        mode: Some(Mode::Persistent),
        entry: None,
        language: None,
        problem: None,
        has_missing_tool: false,
        exclusion: None,
        in_gauntlet: false,
    };
    let greeting = format!(r#"{{"players": {seat_count}, "mode": "persistent"}}"#);
    let profile = JsonReferee::from_greeting("test", RefereeOptions::default(), Ok(&greeting))
        .unwrap()
        .create_profile();
    Event {
        kind,
        release: String::new(),
        config: None,
        base_directory: None,
        ladder_arguments: None,
        knockout: None,
        tuning: None,
        game: profile,
        rules: RulesEntry::Referee(RefereeEntry::new(
            RefereeKind::Json,
            "test.sh".into(),
            String::new(),
            RefereeOptions::default(),
        )),
        courses: Courses {
            seed: 0,
            is_seed_random: false,
            count: course_count,
            sources: vec![SourceEntry { id: 0, file: None }],
            explicit_courses: Vec::new(),
        },
        lineups: LineupPolicy::All,
        repeats: 1,
        limits: Limits::DEFAULT,
        sandbox: true,
        compiler_options: CompilerOptions::default(),
        settings_hash: String::new(),
        shard: None,
        sprt: None,
        was_interrupted: false,
        participants: (0..bot_count).map(create_participant).collect(),
    }
}

pub fn create_refereed_rules(seat_count: Seat) -> Box<dyn Rules> {
    rules::load_rules(
        &create_refereed_event(EventKind::Ladder, seat_count, 0, 1),
        Vec::new(),
    )
    .unwrap()
}

/// Creates a match from the `(bot_index, score)` pairs in `scores`. Its identity is unique to
/// `seed`.
pub fn create_scored_match(seed: u64, first_seat: Seat, scores: &[(usize, f64)]) -> MatchResult {
    let create_run = |&(_, score): &(usize, f64)| Run {
        run_verdict: RunVerdict::new(Verdict::SCORED, ""),
        move_count: 1,
        par: None,
        score: Some(score),
        usage: ResourceUsage::default(),
        tags: None,
    };
    let lineup = Lineup::new(first_seat, scores.iter().map(|&(bot_index, _)| bot_index));
    MatchResult {
        key: MatchKey {
            course: CourseId {
                seed,
                source_index: 0,
            },
            lineup,
            repeat: 0,
        },
        identity: Digest::default().with_part(seed.to_le_bytes()).to_u64(),
        runs: scores.iter().map(create_run).collect(),
        attempt_count: 1,
    }
}

/// Creates a results file in a temporary directory, with `event` and the versions of its bots.
pub fn create_store(event: &Event) -> (TempDir, Store) {
    let directory = tempfile::tempdir().unwrap();
    let mut store = Store::open(&directory.path().join("results.db"), AccessMode::Create).unwrap();
    for participant in &event.participants {
        let fingerprint = participant.fingerprint.as_deref().unwrap();
        let version = store.add_version(&participant.name, fingerprint, &event.settings_hash, 0);
        assert_eq!(Some(version.unwrap()), participant.version);
    }
    store.add_event(event).unwrap();
    store.commit().unwrap();
    (directory, store)
}

/// Prepares `result` for storage, with empty transcripts and a course identity unique to its seed.
pub fn encode_match(result: MatchResult) -> EncodedMatch {
    let encode_transcript = |_| EncodedTranscript::new(&Transcript::default());
    EncodedMatch {
        course: CourseMetadata {
            identity: result.key.course.seed + 1,
            ..CourseMetadata::default()
        },
        case: None,
        transcripts: result.runs.iter().map(encode_transcript).collect(),
        result,
        generation: 0,
    }
}

/// The score for which [`add_solo_runs`] stores a crash without a score.
pub const CRASH_SCORE: f64 = f64::NAN;

/// Stores and commits one solo run per element of `scores`, which is indexed by seed, then by bot.
pub fn add_solo_runs(store: &Store, event: &Event, scores: &[&[f64]]) {
    for (seed, course_scores) in (0..).zip(scores) {
        for (bot_index, &score) in course_scores.iter().enumerate() {
            let mut result = create_scored_match(seed, 1, &[(bot_index, score)]);
            if score.is_nan() {
                result.runs[0].run_verdict = RunVerdict::new(Verdict::CRASH, "");
                result.runs[0].score = None;
            }
            assert!(store.add_match(event, &encode_match(result)).unwrap());
        }
    }
    store.commit().unwrap();
}
