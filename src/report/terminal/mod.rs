//! Renders results for a terminal: summaries, check steps, the progress bar and replays.
//!
//! Each submodule writes one command's output, from a view in `report::view` where one exists.

pub mod batch_check;
pub mod check;
pub mod events;
pub mod import;
pub mod knockout;
pub mod progress;
pub mod replay;
pub mod summary;
pub mod tuning;
