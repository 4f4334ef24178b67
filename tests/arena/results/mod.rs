//! Results files: their content, durability and compatibility.

mod durability;
mod event_selection;
mod file_errors;
mod logs;
mod permissions;
mod raw_io;
mod read_cost;
mod released_names;
