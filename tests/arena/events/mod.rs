//! The commands that play an event.

mod duel;
mod knockout;
mod ladder;
mod resume;
pub mod timing;
mod tuning;
mod watch;
