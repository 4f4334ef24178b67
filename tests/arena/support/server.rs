//! Starts an `arena serve` process and sends HTTP requests to it. Shared by the tests and the
//! benchmarks.
#![allow(dead_code)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use crate::support::env::{ChildGuard, TestEnv, wait_until};

/// A running `arena serve` process, which is killed when this value is dropped.
pub struct TestServer {
    pub process: ChildGuard,
    /// The server's socket address, as `HOST:PORT`.
    pub host: String,
}

/// An HTTP response from a `TestServer`, split into status code, header section and body.
pub struct HttpResponse {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl TestServer {
    /// Starts `arena serve` with `args` on a free port, and waits until it prints its URL.
    /// Redirects stderr to the file `.served` in `env`.
    pub fn start(env: &TestEnv, args: &str) -> Self {
        let mut command = env.build_arena_command(&format!("serve {args} --port 0"));
        command.stderr(std::fs::File::create(env.get_path(".served")).unwrap());
        Self::spawn(&mut command)
    }

    /// `command` runs `arena serve`.
    pub fn spawn(command: &mut Command) -> Self {
        let mut process = ChildGuard(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let url = lines.next().expect("it prints its address").unwrap();
        let host = url.strip_circumfix("http://", "/").unwrap().to_owned();
        Self { process, host }
    }

    /// Sends one request on a new connection and returns the response. `head` holds the request
    /// line and headers, without the final CRLF.
    pub fn send_request(&self, head: &str) -> HttpResponse {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let request = format!("{head}\r\nConnection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        let mut response_text = String::new();
        stream.read_to_string(&mut response_text).unwrap();
        let (head, body) = response_text.split_once("\r\n\r\n").unwrap();
        HttpResponse {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            head: head.to_owned(),
            body: body.to_owned(),
        }
    }

    pub fn get(&self, path: &str) -> HttpResponse {
        self.send_request(&format!("GET {path} HTTP/1.1\r\nHost: {}", self.host))
    }

    /// Sends a conditional GET request for `path` with `If-None-Match: etag`, as an open page does
    /// when it polls for updates.
    pub fn get_if_none_match(&self, path: &str, etag: &str) -> HttpResponse {
        let host = &self.host;
        self.send_request(&format!(
            "GET {path} HTTP/1.1\r\nHost: {host}\r\nIf-None-Match: {etag}"
        ))
    }

    /// Returns the response body for `path`. Panics unless the status is 200.
    #[track_caller]
    pub fn fetch_page(&self, path: &str) -> String {
        let response = self.get(path);
        assert_eq!(response.status, 200, "{path}: {}", response.body);
        response.body
    }

    #[track_caller]
    pub fn wait_for_text(&self, path: &str, expected_text: &str) {
        let description = format!("{path} has {expected_text}");
        wait_until(&description, || self.get(path).body.contains(expected_text));
    }
}

impl HttpResponse {
    pub fn get_etag(&self) -> &str {
        let mut lines = self.head.lines();
        lines.find_map(|line| line.strip_prefix("etag: ")).unwrap()
    }
}

/// Returns the `/replay` URL of each replay link in the HTML `page`.
pub fn extract_replay_urls(page: &str) -> Vec<String> {
    let keys = page.split("href=\"?replay=").skip(1);
    keys.map(|rest| format!("/replay?replay={}", rest.split('"').next().unwrap()))
        .collect()
}
