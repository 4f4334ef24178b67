//! `arena check`.

mod batch;
mod common_mistakes;
mod diagnosis;
