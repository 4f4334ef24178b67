//! Checks every bot of a ladder, with the same steps as a check of a single bot.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::CheckStep;
use crate::bot::{BotSource, BotSpec};
use crate::class::import;
use crate::engine::{MatchError, Plan, PreparedEvent, Worker, WorkerPool};
use crate::model::Mode;
use crate::process::interrupt::Interrupt;

/// The results of checking all bots of a ladder.
#[derive(Serialize)]
pub struct BatchCheck {
    #[serde(rename = "bots")]
    pub results: Vec<BotCheckResult>,
    /// Groups of the names of bots whose submissions are identical.
    #[serde(rename = "identical")]
    pub identical_groups: Vec<Vec<String>>,
}

/// The detected properties of one bot, and its first failure if it has one.
#[derive(Serialize)]
pub struct BotCheckResult {
    pub name: String,
    pub entry: Option<String>,
    pub language: Option<String>,
    pub mode: Option<Mode>,
    pub problem: Option<CheckProblem>,
}

/// The serializable fields of a [`CheckStep::Failed`].
#[derive(Serialize)]
pub struct CheckProblem {
    #[serde(rename = "what")]
    pub summary: String,
    #[serde(rename = "evidence")]
    pub details: String,
    pub cause: Option<String>,
}

impl BatchCheck {
    pub fn count_problems(&self) -> usize {
        let results = self.results.iter();
        results.filter(|result| result.problem.is_some()).count()
    }
}

impl CheckProblem {
    fn from_step(step: CheckStep) -> Option<Self> {
        let CheckStep::Failed {
            summary,
            details,
            cause,
            ..
        } = step
        else {
            return None;
        };
        Some(Self {
            summary,
            details,
            cause,
        })
    }
}

/// Checks all bots of `plan`, and returns `None` if interrupted. `on_progress` receives the
/// completed and total bot counts, first for the builds and then for the checks.
pub fn run_batch_check(
    plan: &Plan,
    interrupt: &Interrupt,
    on_progress: &mut dyn FnMut(usize, usize),
) -> Result<Option<BatchCheck>> {
    let pool = WorkerPool::new(plan, interrupt)?;
    let Some(prepared_event) = PreparedEvent::from_plan(plan, &pool, on_progress)? else {
        return Ok(None);
    };
    let (bot_count, next_index) = (plan.bots.len(), AtomicUsize::new(0));
    let check_next_bot = async |worker: &mut Worker| {
        let bot_index = next_index.fetch_add(1, Ordering::Relaxed);
        if bot_index >= bot_count {
            return Ok(None);
        }
        Ok(Some((
            bot_index,
            check_participant(worker, plan, &prepared_event, bot_index).await?,
        )))
    };
    let program_count = match prepared_event.game.judge {
        Some(_) => usize::from(prepared_event.game.profile.seats) + 1,
        None => 1,
    };
    let worker_count = bot_count.min(pool.compute_worker_count(program_count));
    let mut results = Vec::new();
    pool.run_repeatedly(worker_count as u64, check_next_bot, |indexed_result| {
        results.extend(indexed_result);
        on_progress(results.len(), bot_count);
        Ok(true)
    })?;
    if interrupt.is_requested() {
        return Ok(None);
    }
    results.sort_by_key(|&(bot_index, _)| bot_index);
    Ok(Some(BatchCheck {
        results: results.into_iter().map(|(_, result)| result).collect(),
        identical_groups: find_identical_bots(&plan.bots),
    }))
}

async fn check_participant(
    worker: &mut Worker,
    plan: &Plan,
    prepared_event: &PreparedEvent,
    bot_index: usize,
) -> Result<BotCheckResult, MatchError> {
    let (spec, bot) = (&plan.bots[bot_index], &prepared_event.bots[bot_index]);
    let name = spec.get_name();
    let mut problem = None;
    let mut record_step = |step| problem = problem.take().or(CheckProblem::from_step(step));
    match bot {
        Err(reason) => record_step(CheckStep::from_unplayable(reason)),
        Ok(_) if matches!(spec.source, BotSource::House(_)) => {}
        Ok(bot) => match super::check_bot(
            worker,
            plan,
            &prepared_event.game,
            bot,
            &name,
            &mut record_step,
        )
        .await
        {
            Err(MatchError::Referee(error)) => {
                // The processes of the failed match may still be running.
                worker.reset_supervisors();
                record_step(CheckStep::from_error_message(&error.to_string(), None));
            }
            result => result?,
        },
    }
    let bot = bot.as_ref().ok();
    Ok(BotCheckResult {
        name,
        entry: bot.and_then(|bot| bot.entry_point.clone()),
        language: bot.map(|bot| bot.kind.clone()),
        mode: bot.filter(|bot| !bot.is_mode_assumed).map(|bot| bot.mode),
        problem,
    })
}

/// Returns groups of the names of bots with identical files. A path that is listed twice with
/// different settings is not a duplicate.
fn find_identical_bots(specs: &[BotSpec]) -> Vec<Vec<String>> {
    let submissions = specs.iter().filter_map(|spec| match &spec.source {
        BotSource::Path(path) | BotSource::Submission(path) => {
            Some((spec.get_name(), path.clone()))
        }
        _ => None,
    });
    import::find_identical_submissions(submissions.unique_by(|(_, path)| path.clone()))
}
