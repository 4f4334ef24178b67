//! A pool of worker threads. Each thread is pinned to one core, which it shares with its bots, and
//! sends its results to the calling thread.

use std::io;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::watch;

use super::{GameChoice, MatchError, Plan, Worker};
use crate::process::interrupt::Interrupt;
use crate::process::{Host, cores};

/// Interval between collections of results. Waking the collecting thread for each result would take
/// CPU time from a bot.
const COLLECT_INTERVAL: Duration = Duration::from_millis(25);

/// Runs async tasks on worker threads, one per reserved core.
pub struct WorkerPool {
    pub(super) host: Arc<Host>,
    pub(super) worker_count: usize,
    /// The memory budget per program, in bytes. `None` if the user set the number of workers.
    memory_per_program: Option<u64>,
    interrupt: Interrupt,
}

impl WorkerPool {
    pub fn new(plan: &Plan, interrupt: &Interrupt) -> io::Result<Self> {
        let concurrent_program_count = match plan.game {
            // The seat count is not known yet, so the dispatcher calls `compute_worker_count`
            // later.
            GameChoice::Refereed(_) | GameChoice::Tester(_) => 2,
            GameChoice::BuiltIn(_) => 1 + u64::from(plan.kind.has_shared_matches()),
        };
        let mut host = Host::open(plan.sandbox)?;
        if plan.game.has_tester_case_files() {
            host.enable_metadata_redaction();
        }
        let host = Arc::new(host);
        let requested_count = plan.job_count.unwrap_or_else(|| {
            host.cores
                .compute_default_worker_count(plan.limits.memory * concurrent_program_count)
        });
        Ok(Self {
            worker_count: requested_count.min(host.max_worker_count),
            host,
            memory_per_program: plan.job_count.is_none().then_some(plan.limits.memory),
            interrupt: interrupt.clone(),
        })
    }

    /// Returns how many workers can play concurrently if each match runs `program_count` programs.
    pub fn compute_worker_count(&self, program_count: usize) -> usize {
        let Some(memory) = self.memory_per_program else {
            return self.worker_count;
        };
        let bytes_per_worker = memory.saturating_mul(program_count as u64);
        self.worker_count.min(
            self.host
                .cores
                .compute_default_worker_count(bytes_per_worker),
        )
    }

    /// Runs `task` repeatedly on up to `max_workers` workers, until it returns `None`. `collect`
    /// receives batches of results periodically, and returns whether to continue.
    ///
    /// If `collect` returns `false`, or on an interrupt or an error, the running tasks are
    /// cancelled. The results of finished tasks are still collected.
    pub fn run_repeatedly<T: Send>(
        &self,
        max_workers: u64,
        task: impl AsyncFn(&mut Worker) -> Result<Option<T>, MatchError> + Sync,
        mut collect: impl FnMut(Vec<T>) -> Result<bool>,
    ) -> Result<()> {
        let reservation = self
            .host
            .cores
            .reserve_cores(max_workers.min(self.worker_count as u64) as usize);
        let capacity = 256 * reservation.cores.len().max(1);
        let (sender, receiver) = mpsc::sync_channel(capacity);
        let (stop_sender, stop_receiver) = watch::channel(false);
        let collector = std::thread::current();
        std::thread::scope(|scope| {
            for &core in &reservation.cores {
                let (sender, stop_receiver, task, collector) =
                    (sender.clone(), stop_receiver.clone(), &task, &collector);
                let spawn_result = std::thread::Builder::new().spawn_scoped(scope, move || {
                    if let Err(error) =
                        self.run_worker_thread(core, stop_receiver, task, |output| {
                            drop(sender.send(Ok(output)))
                        })
                    {
                        let _ = sender.send(Err(error));
                    }
                    drop(sender);
                    collector.unpark();
                });
                if let Err(error) = spawn_result {
                    stop_sender.send_replace(true);
                    drop(receiver);
                    return Err(crate::process::classify_spawn_error(error).into());
                }
            }
            drop(sender);
            let (mut first_error, mut is_disconnected) = (None, false);
            let mut collect_result = Ok(true);
            while !is_disconnected {
                let mut batch = Vec::new();
                while batch.len() < capacity && !is_disconnected {
                    match receiver.try_recv() {
                        Ok(Ok(output)) => batch.push(output),
                        Ok(Err(error)) => first_error = first_error.or(Some(error.into())),
                        Err(mpsc::TryRecvError::Disconnected) => is_disconnected = true,
                        Err(mpsc::TryRecvError::Empty) => break,
                    }
                }
                let has_backlog = batch.len() * 2 > capacity;
                if collect_result.is_ok() {
                    collect_result = collect(batch);
                }
                if first_error.is_some() || !matches!(collect_result, Ok(true)) {
                    stop_sender.send_replace(true);
                }
                if !is_disconnected && !has_backlog {
                    std::thread::park_timeout(COLLECT_INTERVAL);
                }
            }
            collect_result?;
            // A signal to the whole session also kills the monitors, so errors after an interrupt
            // are ignored.
            first_error
                .filter(|_| !self.interrupt.is_requested())
                .map_or(Ok(()), Err)
        })
    }

    /// Runs `task` once on one worker. Returns `None` if interrupted.
    pub fn run_once<T: Send>(
        &self,
        task: impl AsyncFn(&mut Worker) -> Result<T, MatchError> + Sync,
    ) -> Result<Option<T>> {
        let has_started = std::sync::atomic::AtomicBool::new(false);
        let mut result = None;
        let one_shot_task = async |worker: &mut Worker| {
            if has_started.swap(true, std::sync::atomic::Ordering::Relaxed) {
                Ok(None)
            } else {
                task(worker).await.map(Some)
            }
        };
        self.run_repeatedly(1, one_shot_task, |mut batch| {
            result = result.take().or(batch.pop());
            Ok(true)
        })?;
        Ok(result)
    }

    fn run_worker_thread<T>(
        &self,
        core: usize,
        mut stop_receiver: watch::Receiver<bool>,
        task: &impl AsyncFn(&mut Worker) -> Result<Option<T>, MatchError>,
        send_output: impl Fn(T),
    ) -> Result<(), MatchError> {
        cores::set_thread_affinity(&[core])?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let mut interrupt = self.interrupt.clone();
        runtime.block_on(async {
            // Spawned as a separate task, so that the stop signals are not polled on every move.
            let mut stop_task = tokio::spawn(async move {
                tokio::select! {
                    () = interrupt.wait() => {}
                    _ = stop_receiver.wait_for(|&is_stopped| is_stopped) => {}
                }
            });
            let mut worker = Worker::new(Arc::clone(&self.host));
            let task_loop = async {
                while let Some(output) = task(&mut worker).await? {
                    send_output(output);
                }
                Ok(())
            };
            tokio::select! {
                biased;
                _ = &mut stop_task => Ok(()),
                result = task_loop => result,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    /// An SPRT can be decided by a match whose result the worker has not sent yet.
    #[test]
    fn results_sent_after_stop_request_are_still_collected() {
        let pool = WorkerPool {
            host: Arc::new(Host::open(false).unwrap()),
            worker_count: 1,
            memory_per_program: None,
            interrupt: Interrupt::install_handlers().unwrap(),
        };
        let (barrier, is_first) = (Barrier::new(2), AtomicBool::new(true));
        let task = async |_: &mut Worker| {
            if !is_first.swap(false, Ordering::Relaxed) {
                return Ok(None);
            }
            barrier.wait();
            Ok(Some("the deciding match"))
        };
        let (mut collected_outputs, mut has_passed_barrier) = (Vec::new(), false);
        let collect = |batch| {
            collected_outputs.extend(batch);
            if !std::mem::replace(&mut has_passed_barrier, true) {
                barrier.wait();
            }
            Ok(false)
        };
        pool.run_repeatedly(1, task, collect).unwrap();
        assert_eq!(collected_outputs, ["the deciding match"]);
    }
}
