//! The allowlist for the `Host` header, which prevents DNS rebinding.
//!
//! A web site can resolve its own domain to this host, and then read the page through a visitor's
//! browser. That is impossible with an IP address or `localhost`. The port is ignored, because a
//! tunnel may change it.

use std::net::IpAddr;

use axum::http::uri::Authority;

/// The normalized host names that the server accepts, in addition to any IP address.
#[derive(Clone)]
pub struct AllowedHosts(Vec<String>);

impl AllowedHosts {
    pub fn new(configured_names: impl Iterator<Item = String>) -> Self {
        let names = configured_names.chain(["localhost".into()]);
        Self(names.map(|name| normalize_host_name(&name)).collect())
    }

    /// Returns whether `authority`, a request's `Host` header, is an IP address or an allowed name.
    pub fn is_allowed(&self, authority: &str) -> bool {
        let Ok(name) = parse_host_name(authority) else {
            return false;
        };
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() || self.0.contains(&name)
    }
}

/// Parses `NAME` or `NAME:PORT`, and returns the normalized `NAME`.
pub fn parse_host_name(text: &str) -> Result<String, &'static str> {
    match text.parse::<Authority>() {
        Ok(authority) if !text.contains(['@', '*']) => Ok(normalize_host_name(authority.host())),
        _ => Err("give one host name, such as teacher.example.org"),
    }
}

fn normalize_host_name(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}
