//! How a bot is named, identified and started.

mod fingerprints;
mod languages;
mod layouts;
mod mode;
mod parameters;
mod revisions;
mod specs;
mod warm_start;
