//! Looks up the owner of a TCP connection's peer in this network namespace, using sock_diag(7).

use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const INET_DIAG_NOCOOKIE: [u8; 8] = [0xff; 8];
const TCP_LISTEN: u8 = 10;
/// The size of `nlmsghdr` and `inet_diag_req_v2`.
const REQUEST_BYTES: u32 = 16 + 56;

/// Offsets in a reply: `nlmsghdr`, then `nlmsgerr` or `inet_diag_msg`.
const TYPE_OFFSET: usize = 4;
const ERRNO_OFFSET: usize = 16;
const STATE_OFFSET: usize = 17;
const UID_OFFSET: usize = 80;
const INODE_OFFSET: usize = 84;

/// Returns whether `address` is assigned to this host, by trying to bind it.
pub fn is_local_address(address: SocketAddr) -> io::Result<bool> {
    let mut address = unmap_address(address);
    address.set_port(0);
    match UdpSocket::bind(address) {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::AddrNotAvailable => Ok(false),
        Err(error) => Err(error),
    }
}

/// Returns the UID that created the socket at `client` that is connected to `server`. Fails with
/// `NotFound` if no process holds such a socket.
pub fn get_client_uid(client: SocketAddr, server: SocketAddr) -> io::Result<u32> {
    let socket = rustix::net::socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        Some(netlink::SOCK_DIAG),
    )?;
    let request = build_request(unmap_address(client), unmap_address(server));
    rustix::net::send(&socket, &request, SendFlags::empty())?;
    // The kernel queues its reply during `send`. The attributes beyond the buffer are discarded.
    let mut reply = [0; 128];
    rustix::net::recv(&socket, &mut reply, RecvFlags::DONTWAIT)?;
    let read_u32 =
        |offset: usize| u32::from_ne_bytes(std::array::from_fn(|index| reply[offset + index]));
    if reply[TYPE_OFFSET..][..2] != SOCK_DIAG_BY_FAMILY.to_ne_bytes() {
        let errno = -read_u32(ERRNO_OFFSET).cast_signed();
        return Err(io::Error::from_raw_os_error(errno));
    }
    // The lookup falls back to a listener on the client's port. A closed socket has no inode, and
    // its uid may read as 0.
    if reply[STATE_OFFSET] == TCP_LISTEN || read_u32(INODE_OFFSET) == 0 {
        return Err(io::ErrorKind::NotFound.into());
    }
    Ok(read_u32(UID_OFFSET))
}

/// Converts an IPv4-mapped `address` to IPv4, which is how the kernel indexes such a connection.
fn unmap_address(mut address: SocketAddr) -> SocketAddr {
    address.set_ip(address.ip().to_canonical());
    address
}

fn build_request(client: SocketAddr, server: SocketAddr) -> Vec<u8> {
    let (family, interface_index) = match client {
        SocketAddr::V4(_) => (libc::AF_INET, 0),
        SocketAddr::V6(address) => (libc::AF_INET6, address.scope_id()),
    };
    let encode_ip = |address: SocketAddr| match address.ip() {
        IpAddr::V4(ip) => [&ip.octets()[..], &[0; 12]].concat(),
        IpAddr::V6(ip) => ip.octets().to_vec(),
    };
    [
        // `nlmsghdr`: length, type, flags, and a sequence number and port id of 0.
        &REQUEST_BYTES.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &(libc::NLM_F_REQUEST as u16).to_ne_bytes(),
        &[0; 8],
        // `inet_diag_req_v2`: family, protocol, no extensions, padding, and all states.
        &[family as u8, libc::IPPROTO_TCP as u8, 0, 0],
        &u32::MAX.to_ne_bytes(),
        // `inet_diag_sockid`.
        &client.port().to_be_bytes(),
        &server.port().to_be_bytes(),
        &encode_ip(client),
        &encode_ip(server),
        &interface_index.to_ne_bytes(),
        &INET_DIAG_NOCOOKIE,
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn only_an_open_connected_socket_has_an_owner() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let stream = TcpStream::connect(server).unwrap();
        let client = stream.local_addr().unwrap();
        let own_uid = rustix::process::geteuid().as_raw();
        assert_eq!(get_client_uid(client, server).unwrap(), own_uid);

        let other_listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let unconnected = other_listener.local_addr().unwrap();
        let error = get_client_uid(unconnected, server).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);

        stream.shutdown(std::net::Shutdown::Both).unwrap();
        drop(stream);
        // A child that another test has forked may hold the descriptor until its exec.
        let is_ownerless = (0..1000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(5));
            get_client_uid(client, server).is_err()
        });
        assert!(is_ownerless);
    }
}
