//! Standings, tables and replays in the terminal.

mod few_courses;
mod ranking;
mod replay;
mod snapshots;
mod tables;
mod tags;
mod wording;
