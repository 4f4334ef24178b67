//! The read-only HTTP server of the live report, started by [`run_server`]. A [`FileWatcher`]
//! reloads a snapshot from a [`ResultsSource`] when the results file changes. Each request is
//! checked against its connection's `Peer` and the [`AllowedHosts`], and is served from the latest
//! snapshot.

mod allowed_hosts;
mod connections;
mod file_watcher;
pub mod pages;
mod peer;
mod routes;

use std::io;
use std::net::TcpListener;

pub use self::allowed_hosts::{AllowedHosts, parse_host_name};
pub use self::file_watcher::{FileWatcher, ResultsSource};
use crate::process::interrupt::Interrupt;

/// Reads of the results file are serialized, so additional threads would only block.
const MAX_BLOCKING_THREADS: usize = 2;

/// Serves HTTP requests on `listener` until `interrupt` is raised.
pub fn run_server(
    listener: TcpListener,
    hosts: AllowedHosts,
    watcher: FileWatcher,
    mut interrupt: Interrupt,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .enable_all()
        .build()?;
    let router = routes::build_router(hosts, watcher.clone());
    let result = runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        tokio::select! {
            () = connections::run_accept_loop(listener, router) => {}
            () = interrupt.wait() => {}
        }
        Ok(())
    });
    // Does not join the blocking threads, because a request may be waiting for a lock on the
    // results file.
    runtime.shutdown_background();
    watcher.close();
    result
}
