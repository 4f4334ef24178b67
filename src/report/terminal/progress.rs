//! Displays an event's progress bar. The bar is drawn only if stderr is a terminal.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use crate::engine::{EngineEvent, Progress};
use crate::event::Ranking;
use crate::model::{format_count, format_thousands};
use crate::report::labels::get_course_noun;
use crate::report::text::{self, sanitize_text, truncate_end};

const PREPARING_TEMPLATE: &str = "{spinner} preparing bots: {pos} of {len}";
const BOUNDED_TEMPLATE: &str =
    "{bar:20} {human_pos}/{human_len} {prefix}, {rate}, ETA {eta}\n{wide_msg}";
const TUNING_TEMPLATE: &str =
    "{bar:20} {human_pos}/{human_len} {prefix}, {rate}, ETA {eta}\n{wide_msg}";
const UNBOUNDED_TEMPLATE: &str =
    "{spinner} {human_pos} {prefix}, {rate}, {elapsed} so far\n{wide_msg}";

/// Progress bar on stderr that is updated from `EngineEvent`s and cleared on drop.
pub struct ProgressDisplay {
    bar: ProgressBar,
    template: &'static str,
    bot_names: Vec<String>,
    seed: u64,
    /// The number of runs in one match.
    lineup_size: u64,
    is_ranked_by_wins: bool,
}

impl Default for ProgressDisplay {
    fn default() -> Self {
        Self {
            bar: ProgressBar::no_length(),
            template: "",
            bot_names: Vec::new(),
            seed: 0,
            lineup_size: 1,
            is_ranked_by_wins: true,
        }
    }
}

impl ProgressDisplay {
    pub fn handle_engine_event(&mut self, engine_event: EngineEvent<'_>) {
        match engine_event {
            EngineEvent::FewerWorkers {
                requested_count,
                actual_count: worker_count,
            } => {
                let workers = format_count(worker_count, "worker");
                let _ = writeln!(
                    io::stderr(),
                    "-j {requested_count} is more than this machine can time fairly; using {workers}."
                );
            }
            _ if self.bar.is_hidden() => {}
            EngineEvent::Preparing(ready_count, total_count) => self.update_bar(
                PREPARING_TEMPLATE,
                ready_count as u64,
                Some(total_count as u64),
            ),
            EngineEvent::Started(event) => {
                self.bot_names = event
                    .participants
                    .iter()
                    .map(|participant| truncate_end(&sanitize_text(&participant.name), 20))
                    .collect();
                self.seed = event.courses.seed;
                self.lineup_size = event.get_lineup_size().max(1) as u64;
                self.bar.set_prefix(match self.lineup_size {
                    _ if event.tuning.is_some() => format!("{}s", get_course_noun(event)),
                    1 => "runs".into(),
                    _ => "matches".into(),
                });
                self.is_ranked_by_wins = event.game.ranking == Ranking::Wins;
            }
            EngineEvent::Progress(Progress {
                tuning: Some(tuning),
                fault_count,
                ..
            }) => {
                self.update_bar(
                    TUNING_TEMPLATE,
                    tuning.played_course_count,
                    Some(tuning.total_course_count),
                );
                let stage = if tuning.is_validating {
                    "testing"
                } else {
                    "best so far"
                };
                let faults =
                    (*fault_count > 0).then(|| format!("{}; ", format_count(fault_count, "fault")));
                self.bar.set_message(format!(
                    "{}{stage}: {}",
                    faults.unwrap_or_default(),
                    tuning.best_values
                ));
            }
            EngineEvent::Progress(progress) => {
                let template = if progress.total_run_count.is_some() {
                    BOUNDED_TEMPLATE
                } else {
                    UNBOUNDED_TEMPLATE
                };
                self.update_bar(
                    template,
                    progress.played_run_count / self.lineup_size,
                    progress
                        .total_run_count
                        .map(|run_count| run_count / self.lineup_size),
                );
                self.bar.set_message(self.format_message(progress));
            }
        }
    }

    /// Hides the bar while `print` runs, then redraws the bar.
    pub fn suspend_bar(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }

    fn update_bar(&mut self, template: &'static str, position: u64, length: Option<u64>) {
        if std::mem::replace(&mut self.template, template) != template {
            let rate = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
                let _ = match state.per_sec() {
                    rate @ ..10.0 => write!(out, "{rate:.1}/s"),
                    rate => write!(out, "{}/s", format_thousands(rate as u64)),
                };
            };
            self.bar.set_style(
                ProgressStyle::with_template(template)
                    .expect("the template is valid")
                    .with_key("rate", rate),
            );
            self.bar.set_length(length.unwrap_or(0));
            self.bar.reset();
        }
        self.bar.set_position(position);
        self.bar.tick();
    }

    fn format_message(&self, progress: &Progress) -> String {
        let mut parts = vec![
            match progress.duel_score.filter(|_| self.is_ranked_by_wins) {
                Some(score) => format!(
                    "{} {} ({})",
                    self.bot_names[0],
                    text::format_win_draw_loss(score),
                    text::format_score_percent(score)
                ),
                None => format!(
                    "{} passed",
                    text::format_proportion(progress.passed_count, progress.played_run_count)
                ),
            },
        ];
        parts.extend(progress.sprt.map(|state| {
            format!(
                "LLR {:.2} ({:.2}, {:.2})",
                state.llr, state.bounds.0, state.bounds.1
            )
        }));
        parts.extend(
            (progress.fault_count > 0).then(|| format_count(progress.fault_count, "fault")),
        );
        parts.extend(progress.find_slowest_bot().map(|(bot_index, time)| {
            format!(
                "slowest: {}, {} a run",
                self.bot_names[bot_index],
                text::format_time(time)
            )
        }));
        parts.push(format!("seed {}", self.seed));
        parts.join("; ")
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
