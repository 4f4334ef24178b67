//! Builds the course-by-solver table, in which each entry aggregates one solver's repeated runs on
//! one course.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::Results;
use crate::event::Event;
use crate::model::{Run, Verdict};
use crate::store::ReadMode;

/// The results of every bot on one distinct course.
pub struct GridRow {
    /// The first seed that generated the course.
    pub seed: u64,
    /// Indexed like `Event::participants`. `None` for a bot that has no run on the course.
    pub entries: Vec<Option<GridEntry>>,
}

/// The aggregate of one bot's runs on one course.
pub struct GridEntry {
    pub run_count: usize,
    pub pass_count: usize,
    /// The verdict of the first failed run, or of the first run if none failed.
    pub verdict: Verdict,
    /// The mean over the runs that have a score.
    pub score: Option<f64>,
    /// The minimum, median and maximum CPU time of a run.
    pub cpu_times: [Duration; 3],
}

impl Results {
    /// Returns one row per distinct course, sorted by seed. Seeds that generate the same course are
    /// merged into one row.
    pub fn build_grid(&self) -> Result<Vec<GridRow>> {
        let event = &self.event;
        let mut courses = BTreeMap::new();
        self.for_each_course(ReadMode::BySeed, |played_course, _| {
            let course_file = event.courses.get_file_path(played_course.id.seed);
            let (_, runs) = courses
                .entry((course_file, played_course.metadata.identity))
                .or_insert_with(|| {
                    (
                        played_course.id.seed,
                        vec![Vec::new(); event.participants.len()],
                    )
                });
            for (bot, _, run) in played_course
                .iter_results()
                .flat_map(|result| result.iter_seated_runs())
            {
                runs[bot].push(run.clone());
            }
            Ok(())
        })?;
        let rows = courses.into_values().map(|(seed, runs)| GridRow {
            seed,
            entries: runs
                .iter()
                .map(|runs| GridEntry::from_runs(event, runs))
                .collect(),
        });
        Ok(rows.sorted_by_key(|row| row.seed).collect())
    }
}

impl GridEntry {
    fn from_runs(event: &Event, runs: &[Run]) -> Option<Self> {
        let representative_run = runs.iter().find_or_first(|run| !event.game.is_pass(run))?;
        let sorted_cpu_times = runs
            .iter()
            .map(|run| run.usage.cpu_time)
            .sorted()
            .collect_vec();
        let last_index = sorted_cpu_times.len() - 1;
        let median =
            (sorted_cpu_times[last_index / 2] + sorted_cpu_times[last_index.div_ceil(2)]) / 2;
        let scores = runs.iter().filter_map(|run| run.score).collect_vec();
        Some(Self {
            run_count: runs.len(),
            pass_count: runs.iter().filter(|run| event.game.is_pass(run)).count(),
            verdict: representative_run.run_verdict.verdict.clone(),
            score: (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64),
            cpu_times: [sorted_cpu_times[0], median, sorted_cpu_times[last_index]],
        })
    }
}
