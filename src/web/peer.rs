//! Access control by the owner of a connection. The page shows what a results file with mode 0600
//! hides, so on this host only the server's user and root may request it.

use std::io;

use tokio::net::TcpStream;

use crate::process::current_process::get_effective_uid;
use crate::process::socket_owner::{get_client_uid, is_local_address};

/// The client of a connection, classified by its host and uid.
#[derive(Clone)]
pub enum Peer {
    /// A local client that is not verified as the server's user or root. The string is the body of
    /// the 403 response.
    Rejected(String),
    /// A client on another host, which can connect only if `--host` allows it.
    Remote,
    Owner,
}

impl Peer {
    pub fn from_stream(stream: &TcpStream) -> Self {
        let server_uid = get_effective_uid();
        let cause = match find_local_uid(stream) {
            Ok(None) => return Self::Remote,
            Ok(Some(uid)) if uid == server_uid || uid == 0 => return Self::Owner,
            Ok(Some(uid)) => format!("this connection belongs to uid {uid}"),
            Err(error) => format!("the owner of this connection cannot be determined ({error})"),
        };
        Self::Rejected(format!(
            "The page shows the secret seed, so on its own machine this server answers only uid {server_uid} and root, and {cause}. \
             Connect, or open the ssh tunnel, as that user; or ask them for the page of `arena report`.\n"
        ))
    }

    /// Returns the eviction priority. At the connection limit, connections with the lowest value
    /// are closed first.
    pub fn get_priority(&self) -> u8 {
        match self {
            Self::Rejected(_) => 0,
            Self::Remote => 1,
            Self::Owner => 2,
        }
    }
}

/// Returns the uid that owns the client's socket, or `None` for a client on another host.
fn find_local_uid(stream: &TcpStream) -> io::Result<Option<u32>> {
    let (client, server) = (stream.peer_addr()?, stream.local_addr()?);
    if client.ip().to_canonical().is_loopback() || is_local_address(client)? {
        get_client_uid(client, server).map(Some)
    } else {
        Ok(None)
    }
}
