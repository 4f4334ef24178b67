//! Synthesizes the results of a refereed ladder that is too large to play. Two bots play one
//! course, and their match is copied to every lineup with random scores. The benchmarks also
//! include this module.

use bot_arena::internals::{
    AccessMode, EncodedMatch, Event, LineupPolicy, MatchKey, Pairings, Participant, Store, TagRef,
};
use itertools::Itertools;
use rand::distr::{Alphanumeric, SampleString};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::support::env::TestEnv;

const REFEREE: &str = r#"echo '{"players": 2, "mode": "persistent"}'
read -r _
for turn in {1..20}; do
  echo "{\"ask\": $((2 - turn % 2)), \"input\": \"$turn\\n\", \"frame\": \"turn $turn$picture\"}"
  read -r _
done
echo '{"scores": [1, 0], "tags": {"width": 7, "board": "plain"}}'
"#;

const ECHO_BOT: &str = "while read -r turn; do echo \"$turn\"; done\n";
const PRINT_TAGS: &str =
    "printf '[TDATA] walls = 3\\n[PDATA] depth = 9\\n[PDATA] nodes = 1\\n' >&2\n";

/// The size and contents of a synthetic refereed ladder.
pub struct LargeLadder {
    pub bot_count: usize,
    pub course_count: u64,
    pub lineups: LineupPolicy,
    /// Whether each run has one `[TDATA]` tag and two `[PDATA]` figures printed by its bot.
    pub has_bot_tags: bool,
    /// Approximate total size in bytes of the referee's frames in one match.
    pub frame_bytes: usize,
}

impl LargeLadder {
    /// Writes `crowd.toml` and its finished results file `results/crowd.db`. Returns the number of
    /// matches.
    pub fn write_results(&self, env: &TestEnv) -> u64 {
        let tag_command = if self.has_bot_tags { PRINT_TAGS } else { "" };
        let mut rng = Pcg64::seed_from_u64(1);
        // The text is random, so its only compressible redundancy is its repetition in every turn.
        let mut rows =
            (0..self.frame_bytes / 2000).map(|_| Alphanumeric.sample_string(&mut rng, 98));
        let frame_text = rows.join("\\n");
        env.write_file("referee.sh", format!("picture='{frame_text}'\n{REFEREE}"))
            .write_file("bot.sh", [tag_command, ECHO_BOT].concat());
        self.write_config(env, 2, 1);
        env.run_arena("ladder crowd.toml").assert_status(0);
        self.write_config(env, self.bot_count, self.course_count);

        let mut store = Store::open(&env.get_path("results/crowd.db"), AccessMode::Extend).unwrap();
        let template_event = store.read_events().unwrap().remove(0);
        let event = self.build_large_event(&template_event, &store);
        let mut encoded_match = read_first_match(&template_event, &store);
        let pairings = Pairings::new(&event);
        for course_index in 0..self.course_count {
            let matches = pairings.get_match_list(course_index);
            encoded_match.course.identity = course_index;
            for (lineup, repeat) in (0..).map_while(|match_index| matches.get(match_index)) {
                encoded_match.result.key = MatchKey {
                    course: event.courses.get(course_index),
                    lineup,
                    repeat,
                };
                encoded_match.result.identity = rng.random();
                for (bot_index, run) in lineup
                    .iter_bot_indices()
                    .zip(&mut encoded_match.result.runs)
                {
                    run.score = Some(rng.random_range(0..self.bot_count + bot_index) as f64);
                    if let Some(tags) = &mut run.tags {
                        let nodes = TagRef::Number(rng.random_range(0..1_000_000).into());
                        let figures = [("depth", TagRef::Number(9.0)), ("nodes", nodes)];
                        tags.figures = figures.into_iter().collect();
                    }
                }
                store.add_match(&event, &encoded_match).unwrap();
            }
        }
        store.add_event(&event).unwrap();
        store.commit().unwrap();
        self.course_count * pairings.count_matches_per_course() as u64
    }

    fn write_config(&self, env: &TestEnv, bot_count: usize, course_count: u64) {
        let participants = (0..bot_count)
            .map(|bot_index| format!("'b{bot_index}=bot.sh'"))
            .join(", ");
        let lineups = serde_json::to_string(&self.lineups).unwrap();
        env.write_file(
            "crowd.toml",
            format!(
                "referee = 'referee.sh'\nseed = 1\ncount = {course_count}\nlineups = {lineups}\nbots = [{participants}]"
            ),
        );
    }

    fn build_large_event(&self, template_event: &Event, store: &Store) -> Event {
        let mut event = template_event.clone();
        event.courses.count = self.course_count;
        let template_participant = &template_event.participants[0];
        let fingerprint = template_participant.fingerprint.as_ref().unwrap();
        for bot_index in template_event.participants.len()..self.bot_count {
            let name = format!("b{bot_index}");
            let version = store.add_version(&name, fingerprint, &template_event.settings_hash, 0);
            event.participants.push(Participant {
                name,
                version: Some(version.unwrap()),
                ..template_participant.clone()
            });
        }
        event
    }
}

fn read_first_match(event: &Event, store: &Store) -> EncodedMatch {
    let mut stored_course = store
        .read_course(event, event.courses.seed)
        .unwrap()
        .unwrap();
    let stored_match = stored_course.matches.remove(0);
    let transcripts = stored_match
        .transcripts
        .iter()
        .map(|run| store.read_encoded_transcript(run));
    EncodedMatch {
        course: stored_course.metadata,
        case: None,
        transcripts: transcripts.try_collect().unwrap(),
        result: stored_match.result,
        generation: 0,
    }
}
