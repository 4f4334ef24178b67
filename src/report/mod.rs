//! Presents results as terminal text, HTML, JSON and CSV.
//!
//! The entry type is [`view::View`], which holds the values derived from one event. The other
//! modules render a `View`, or the corresponding view of a knockout or a tuning. Text from a bot or
//! a user is always escaped on output, by [`text::sanitize_text`] or by the output format's own
//! escaping.

pub mod commands;
pub mod export;
pub mod feedback;
pub mod html;
pub mod json;
mod labels;
mod table;
pub mod terminal;
pub mod text;
pub mod view;

pub use self::html::chart_scale::ChartScale;
pub use self::html::{PageTable, STYLE, VIEWER_SCRIPT};
pub use self::labels::{
    format_defeat_suffix, format_name, format_run_location, format_run_verdict, get_course_noun,
};
pub use self::table::Column;
pub use self::text::{format_optional, sanitize_text};
pub use self::view::knockout::BracketView;
pub use self::view::tuning::TuningView;
pub use self::view::{ReproductionFlags, View};
