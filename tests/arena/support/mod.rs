//! Code that the tests and the benchmarks share.

pub mod env;
pub mod large_ladder;
pub mod server;
