//! The accept loop. Each connection carries one request, has a timeout, and counts against a limit,
//! so that idle or slow clients cannot exhaust the descriptors.

use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use itertools::Itertools;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::peer::Peer;
use crate::process::current_process::get_descriptor_limit;

/// Maximum time from `accept` to the end of the request header.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// Maximum time from `accept` to the end of the response.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(120);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
const MAX_CONNECTIONS: u64 = 256;

struct Connection {
    priority: u8,
    task: JoinHandle<()>,
}

pub async fn run_accept_loop(listener: TcpListener, router: Router) {
    // Half of `RLIMIT_NOFILE` is reserved for reading results.
    let descriptor_limit = get_descriptor_limit();
    let capacity = MAX_CONNECTIONS.min(descriptor_limit / 2) as usize;
    // Ordered by accept time, oldest first.
    let mut connections: Vec<Connection> = Vec::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // `accept` fails if the client has reset the connection or a system resource is
            // exhausted.
            tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            continue;
        };
        let peer = Peer::from_stream(&stream);
        connections.retain(|connection| !connection.task.is_finished());
        connections.push(Connection {
            priority: peer.get_priority(),
            task: tokio::spawn(serve_connection(stream, peer, router.clone())),
        });
        if connections.len() > capacity {
            evict_connection(&mut connections).await;
        }
    }
}

/// Closes the oldest connection of the lowest priority.
async fn evict_connection(connections: &mut Vec<Connection>) {
    let priorities = connections.iter().map(|connection| connection.priority);
    if let Some(index) = priorities.position_min() {
        let task = connections.remove(index).task;
        task.abort();
        // The descriptor is closed once the task has been dropped.
        let _ = task.await;
    }
}

async fn serve_connection(stream: TcpStream, peer: Peer, router: Router) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(peer.clone());
        router.call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .keep_alive(false)
        .serve_connection(TokioIo::new(stream), service);
    // A timeout or a protocol error concerns only this client.
    let _ = tokio::time::timeout(CONNECTION_TIMEOUT, connection).await;
}
