//! Tests of the real binary with real bots, grouped by area.

mod architecture;
mod bots;
mod builds;
mod check;
mod class;
mod cli;
mod events;
mod output;
mod process;
mod referees;
mod results;
mod support;
mod testers;
mod web;
