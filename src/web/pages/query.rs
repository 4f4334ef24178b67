//! Parses and formats the URLs of the live pages: tab paths, query parameters and run keys.

use std::fmt;
use std::num::NonZero;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize};

use crate::analysis::RunSelector;
use crate::model::{Lineup, MAX_SEATS, Seat};

/// A top-level page of `arena serve`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Standings,
    Runs,
    Ratings,
    Compare,
}

/// URL query parameters, shared by all tabs.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct PageQuery {
    #[serde(deserialize_with = "deserialize_non_empty")]
    pub(super) bot: Option<String>,
    #[serde(deserialize_with = "deserialize_non_empty")]
    pub(super) vs: Option<String>,
    #[serde(deserialize_with = "deserialize_non_empty")]
    pub(super) verdict: Option<String>,
    /// Tag filter in the form `NAME=VALUE`.
    #[serde(deserialize_with = "deserialize_non_empty")]
    pub(super) tag: Option<String>,
    pub(super) page: Option<NonZero<u32>>,
    #[serde(skip_serializing)]
    pub(super) replay: Option<RunKey>,
    /// The `move` parameter. Only the client-side script reads it.
    #[serde(rename = "move", skip_serializing)]
    pub(super) _step: Option<u32>,
}

/// Stable identifier of one run in a results file, formatted as `EVENT-SEED-SEAT-REPEAT-BOT.BOT`.
/// An optional `-BOT` suffix selects an opponent to replay alongside. Each `BOT` is an index into
/// that event's participants.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct RunKey {
    pub event: usize,
    seed: u64,
    seat: Seat,
    repeat: u32,
    lineup: Lineup,
    opponent: Option<usize>,
}

impl Tab {
    pub const ALL: [Self; 4] = [Self::Standings, Self::Runs, Self::Ratings, Self::Compare];

    pub fn get_path(self) -> &'static str {
        match self {
            Self::Standings => "",
            Self::Runs => "runs",
            Self::Ratings => "ratings",
            Self::Compare => "compare",
        }
    }

    pub(super) fn get_title(self) -> &'static str {
        match self {
            Self::Standings => "Standings",
            Self::Runs => "Runs",
            Self::Ratings => "Ratings",
            Self::Compare => "Compare",
        }
    }
}

impl PageQuery {
    /// Returns the URL of `tab` with this query. The URL is relative, so that a reverse proxy can
    /// serve the pages under any path.
    pub(super) fn to_url(&self, tab: Tab) -> String {
        let query = serde_urlencoded::to_string(self).unwrap_or_default();
        format!("./{}?{query}", tab.get_path())
    }
}

/// Deserializes an empty string as `None`, because a form submits an empty value for "any".
fn deserialize_non_empty<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    Ok(Some(String::deserialize(deserializer)?).filter(|text| !text.is_empty()))
}

impl RunKey {
    /// Returns `None` unless `selector` specifies a seed, a seat and a lineup, which identify one
    /// run.
    pub fn new(event: usize, selector: RunSelector) -> Option<Self> {
        Some(Self {
            event,
            seed: selector.seed?,
            seat: selector.seat?,
            repeat: selector.repeat.unwrap_or(0),
            lineup: selector.lineup?,
            opponent: selector.opponent,
        })
    }

    pub fn to_selector(self) -> RunSelector {
        RunSelector {
            seed: Some(self.seed),
            seat: Some(self.seat),
            repeat: Some(self.repeat),
            lineup: Some(self.lineup),
            opponent: self.opponent,
            ..RunSelector::default()
        }
    }

    fn parse_key(text: &str) -> Option<Self> {
        let mut parts = text.split('-');
        let [event, seed, seat, repeat, bots] = parts.next_array()?;
        let opponent = parts.at_most_one().ok()?.map(usize::from_str);
        let seat = (seat.parse().ok()).filter(|seat| (1..=MAX_SEATS).contains(seat))?;
        let bots: Vec<u16> = bots.split('.').map(str::parse).try_collect().ok()?;
        if bots.len() > MAX_SEATS.into() {
            return None;
        }
        let first_seat = if bots.len() == 1 { seat } else { 1 };
        Some(Self {
            event: event.parse().ok()?,
            seed: seed.parse().ok()?,
            seat,
            repeat: repeat.parse().ok()?,
            lineup: Lineup::new(first_seat, bots.into_iter().map(usize::from)),
            opponent: opponent.transpose().ok()?,
        })
    }
}

impl TryFrom<String> for RunKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse_key(&text).ok_or("this names no run; copy the address of an open replay")
    }
}

impl fmt::Display for RunKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            event,
            seed,
            seat,
            repeat,
            ..
        } = self;
        let bots = self.lineup.iter_bot_indices().join(".");
        write!(out, "{event}-{seed}-{seat}-{repeat}-{bots}")?;
        self.opponent.map_or(Ok(()), |bot| write!(out, "-{bot}"))
    }
}
