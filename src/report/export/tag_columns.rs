//! Builds one CSV column for each tag and each bot-reported figure of the runs.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::{Itertools, izip};

use super::escape_csv_cell;
use crate::analysis::Results;
use crate::model::{TagList, TagRef, TagValue};
use crate::report::view::metrics::MAX_EXPORTED_COLUMNS;

/// Column name prefix. The prefixes prevent a tag or figure name from colliding with another
/// column.
pub const FIGURES_PREFIX: &str = "figures.";
const PREFIXES: [&str; 3] = ["tags.", "bot_tags.", FIGURES_PREFIX];

/// Column names without prefixes: the referee's tags, the bots' tags and the bots' figures, in that
/// order.
#[derive(Default)]
pub struct TagColumns([Vec<String>; 3]);

impl TagColumns {
    pub fn from_results(results: &Results) -> Result<Self> {
        let names = results.collect_tag_names()?;
        Ok(Self(names.list_stored_names().map(|names| {
            names
                .into_iter()
                .take(MAX_EXPORTED_COLUMNS)
                .map_into()
                .collect()
        })))
    }

    pub fn list_titles(&self) -> Vec<String> {
        izip!(PREFIXES, &self.0)
            .flat_map(|(prefix, names)| names.iter().map(move |name| format!("{prefix}{name}")))
            .collect()
    }

    pub fn format_cells(&self, run_tags: [&TagList; 3]) -> Vec<String> {
        let run_tags = run_tags.map(|tags| tags.iter().collect::<BTreeMap<_, _>>());
        izip!(&run_tags, &self.0)
            .flat_map(|(tags, names)| names.iter().map(|name| tags.get(name.as_str())))
            .map(|value| match value {
                Some(TagRef::Text(text)) => escape_csv_cell(text),
                Some(&number) => TagValue::from(number).to_string(),
                None => String::new(),
            })
            .collect()
    }
}
