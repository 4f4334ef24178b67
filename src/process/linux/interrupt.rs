//! Converts `SIGINT` and `SIGTERM` into one flag that every worker can await.

use std::io;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

pub const EXIT_STATUS: u8 = 130;

/// How long the arena continues to remove its directories after a signal.
const CLEANUP_TIMEOUT: Duration = Duration::from_millis(700);

static FIRST_SIGNAL_TIME: OnceLock<Instant> = OnceLock::new();

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
struct Interrupted;

/// Fails if a signal has been received. Long file operations call this function per file, because
/// they cannot be cancelled by dropping a future.
pub fn check_interrupt() -> io::Result<()> {
    match FIRST_SIGNAL_TIME.get() {
        // Not `ErrorKind::Interrupted`, on which readers retry.
        Some(_) => Err(io::Error::other(Interrupted)),
        None => Ok(()),
    }
}

/// Fails if a signal was received more than `CLEANUP_TIMEOUT` ago. File removal calls this instead
/// of [`check_interrupt`].
pub(super) fn check_cleanup_timeout() -> io::Result<()> {
    match FIRST_SIGNAL_TIME.get() {
        Some(signal_time) if signal_time.elapsed() > CLEANUP_TIMEOUT => check_interrupt(),
        _ => Ok(()),
    }
}

/// A reader that fails after a signal has been received.
pub struct InterruptibleReader<R>(pub R);

impl<R: io::Read> io::Read for InterruptibleReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check_interrupt()?;
        self.0.read(buffer)
    }
}

/// An awaitable flag that is set by `SIGINT`, `SIGTERM` or an optional [`InterruptTrigger`].
#[derive(Clone)]
pub struct Interrupt {
    signal_flag: watch::Receiver<bool>,
    manual_flag: Option<watch::Receiver<bool>>,
}

/// Sets the associated [`Interrupt`] without a signal.
pub struct InterruptTrigger(watch::Sender<bool>);

impl InterruptTrigger {
    pub fn request_interrupt(&self) {
        self.0.send_replace(true);
    }
}

impl Interrupt {
    /// Installs the signal handlers. The first signal only sets the flag. Another one more than 500
    /// ms later exits the process.
    pub fn install_handlers() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let _context = runtime.enter();
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let (sender, receiver) = watch::channel(false);
        std::thread::Builder::new().spawn(move || {
            runtime.block_on(async {
                loop {
                    tokio::select! {
                        _ = interrupt.recv() => {}
                        _ = terminate.recv() => {}
                    }
                    sender.send_replace(true);
                    // Set after the flag, so that a caller that gets an error from
                    // `check_interrupt` sees the flag set.
                    let first_signal_time = FIRST_SIGNAL_TIME.get_or_init(Instant::now);
                    // `timeout` and some shells send one signal twice: to the arena and to its
                    // process group.
                    if first_signal_time.elapsed().as_millis() > 500 {
                        std::process::exit(EXIT_STATUS.into());
                    }
                }
            })
        })?;
        Ok(Self {
            signal_flag: receiver,
            manual_flag: None,
        })
    }

    /// Returns a new [`InterruptTrigger`], and an `Interrupt` that either a signal or that trigger
    /// sets.
    pub fn with_trigger(&self) -> (InterruptTrigger, Self) {
        let (sender, receiver) = watch::channel(false);
        let interrupt = Self {
            signal_flag: self.signal_flag.clone(),
            manual_flag: Some(receiver),
        };
        (InterruptTrigger(sender), interrupt)
    }

    pub fn is_requested(&self) -> bool {
        *self.signal_flag.borrow() || self.manual_flag.iter().any(|flag| *flag.borrow())
    }

    pub async fn wait(&mut self) {
        match &mut self.manual_flag {
            None => wait_until_set(&mut self.signal_flag).await,
            Some(manual_flag) => tokio::select! {
                () = wait_until_set(&mut self.signal_flag) => {}
                () = wait_until_set(manual_flag) => {}
            },
        }
    }
}

async fn wait_until_set(flag: &mut watch::Receiver<bool>) {
    let _ = flag.wait_for(|&is_set| is_set).await;
}
