//! Problems that a tester or a checker judges.

mod cases;
mod config;
mod connections;
mod failure_scores;
mod kattis;
mod presets;
mod summaries;
mod testlib;
