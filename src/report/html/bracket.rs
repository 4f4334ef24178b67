//! Renders a knockout's HTML page: the bracket, with one replay per series.

use anyhow::Result;
use askama::Template;

use super::replays::{ReplayCollector, ReplayTarget, ReplayUrlBuilder};
use crate::analysis::Results;
use crate::report::text::sanitize_text;
use crate::report::view::knockout::{BracketView, SeriesRow};

pub const STYLE: &str = include_str!("bracket.css");
pub const SCRIPT: &str = include_str!("bracket.js");

#[derive(Template)]
#[template(path = "bracket.html", config = "src/report/html/askama.toml", blocks = ["main"])]
struct BracketPage<'a> {
    view: &'a BracketView<'a>,
    replays: ReplayCollector<'a>,
    replay_targets: Vec<(&'a SeriesRow<'a>, ReplayTarget)>,
}

impl<'a> BracketPage<'a> {
    fn new(
        results: &Results,
        view: &'a BracketView<'a>,
        mut replays: ReplayCollector<'a>,
    ) -> Result<Self> {
        let mut replay_targets = Vec::new();
        for series in view.rounds.iter().flat_map(|round| &round.series) {
            if let Some(selector) = series.highlight
                && let Some(target) = replays.add_replay(results, selector)?
            {
                replay_targets.push((series, target));
            }
        }
        Ok(Self {
            view,
            replays,
            replay_targets,
        })
    }

    fn find_replay_target(&self, series: &SeriesRow<'_>) -> Option<&ReplayTarget> {
        let mut replay_targets = self.replay_targets.iter();
        replay_targets
            .find_map(|(candidate, target)| std::ptr::eq(*candidate, series).then_some(target))
    }
}

/// Splits the sanitized `name` into a prefix and a suffix of about `SUFFIX_BYTES` bytes. In a
/// narrow layout the page truncates only the prefix, because names often differ only at the end.
fn split_name_suffix(name: &str) -> [String; 2] {
    const SUFFIX_BYTES: usize = 8;
    let mut prefix = sanitize_text(name);
    let suffix =
        prefix.split_off(prefix.floor_char_boundary(prefix.len().saturating_sub(SUFFIX_BYTES)));
    [prefix, suffix]
}

pub fn render_page(results: &Results) -> Result<String> {
    let view = BracketView::from_results(results)?;
    Ok(BracketPage::new(results, &view, ReplayCollector::new_unlimited())?.render()?)
}

/// Renders the content of the page's `<main>` element, with links from `url_builder` instead of
/// embedded replays.
pub fn render_fragment(results: &Results, url_builder: ReplayUrlBuilder<'_>) -> Result<String> {
    let view = BracketView::from_results(results)?;
    Ok(
        BracketPage::new(results, &view, ReplayCollector::new_linked(url_builder))?
            .as_main()
            .render()?,
    )
}
