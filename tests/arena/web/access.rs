//! Tests the uid-based access control of `arena serve`, and its limits on idle connections.

use std::io::{Read, Write};
use std::net::{IpAddr, TcpListener, TcpStream};
use std::process::Stdio;
use std::time::Duration;

use itertools::Itertools;
use rustix::process::Uid;

use crate::support::env::{TestEnv, get_arena_path};
use crate::support::server::TestServer;

const SEED: &str = "123456789012345";
const OTHER_UID: u32 = 65534;

fn create_results() -> TestEnv {
    let env = TestEnv::new();
    env.run_arena(&format_ladder_command(1)).assert_status(0);
    env
}

fn format_ladder_command(course_count: u32) -> String {
    format!(
        "ladder house:random house:explorer --size 5 --seed {SEED} -n {course_count} --out r.db"
    )
}

/// Requests `/` through a socket owned by `uid`, and returns the response. Only root can pass a
/// `uid` other than its own.
fn send_request_as_uid(uid: u32, ip: IpAddr, port: u16) -> String {
    let client = std::thread::spawn(move || {
        rustix::thread::set_thread_uid(Uid::from_raw(uid)).unwrap();
        let mut stream = TcpStream::connect((ip, port)).unwrap();
        stream
            .write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    });
    client.join().unwrap()
}

/// Returns the host's IPv4 addresses, always including 127.0.0.1 and 127.0.0.2.
fn list_ipv4_addresses() -> Vec<IpAddr> {
    let routes = std::fs::read_to_string("/proc/net/fib_trie").unwrap_or_default();
    let local_routes = routes
        .lines()
        .tuple_windows()
        .filter(|(_, kind)| kind.contains("/32 host LOCAL"));
    let addresses = local_routes.filter_map(|(line, _)| line.rsplit(' ').next()?.parse().ok());
    addresses
        .chain([[127, 0, 0, 1], [127, 0, 0, 2]].map(IpAddr::from))
        .unique()
        .collect()
}

#[test]
fn serves_only_server_uid_on_every_local_address() {
    let env = create_results();
    let own_uid = rustix::process::geteuid().as_raw();
    let ipv4_addresses = list_ipv4_addresses();
    let mut cases = vec![
        ("127.0.0.1", vec![IpAddr::from([127, 0, 0, 1])]),
        ("0.0.0.0", ipv4_addresses.clone()),
    ];
    if TcpListener::bind("[::1]:0").is_ok() {
        let [loopback, mapped] = ["::1", "::ffff:127.0.0.1"].map(|ip| ip.parse().unwrap());
        cases[0].1.push(mapped);
        cases.push(("::1", vec![loopback]));
        cases.push(("::", [vec![loopback, mapped], ipv4_addresses].concat()));
    }
    for (host, addresses) in cases {
        let server = TestServer::start(&env, &format!("r.db --host {host}"));
        let port = server.host.rsplit(':').next().unwrap().parse().unwrap();
        for ip in addresses {
            let response = send_request_as_uid(own_uid, ip, port);
            assert!(response.contains(SEED), "{ip} on {host}: {response}");
            if own_uid == 0 {
                let response = send_request_as_uid(OTHER_UID, ip, port);
                assert!(response.starts_with("HTTP/1.1 403"), "{ip} on {host}");
                assert!(response.contains("belongs to uid 65534") && !response.contains(SEED));
            }
        }
    }
}

#[test]
fn idle_connections_time_out_and_the_page_keeps_updating() {
    let env = create_results();
    let mut command = env.build_command("sh");
    command.args([
        "-c",
        "ulimit -n 64; exec \"$0\" serve r.db --port 0",
        &get_arena_path(),
    ]);
    let server = TestServer::spawn(command.stderr(Stdio::null()));
    let connections = (0..100).map(|index| {
        let mut stream = TcpStream::connect(&server.host).unwrap();
        // Every second connection sends an incomplete request header.
        if index % 2 == 0 {
            let _ = stream.write_all(b"GET / HTTP/1.1\r\nHo");
        }
        stream
    });
    let connections = connections.collect_vec();
    assert!(server.fetch_page("/").contains(SEED));
    env.run_arena(&format_ladder_command(3)).assert_status(0);
    server.wait_for_text("/", "3 courses");
    // The server evicts the oldest connections at the connection limit, and closes the others at
    // the header timeout.
    for mut stream in connections {
        stream
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        let result = stream.read_to_end(&mut Vec::new());
        assert!(
            result.is_ok()
                || result.is_err_and(|error| error.kind() == std::io::ErrorKind::ConnectionReset)
        );
    }
}
