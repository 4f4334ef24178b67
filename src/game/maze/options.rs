//! Maze generator settings and their validation: size range, styles and start region.

use serde::{Deserialize, Serialize};

use super::{MazeStyle, SIDE_LENGTH_RANGE};
use crate::model::quote_text;

/// The `[maze]` table of a config file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MazeOptions {
    pub size: SizeRange,
    pub styles: Styles,
    pub starts: StartRegion,
}

/// The region of the floor from which the two starts are sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub enum StartRegion {
    /// Any floor cell, as in the problem statement.
    #[default]
    Anywhere,
    /// The sixth of the floor that is farthest from the door, which reduces the variance of
    /// results.
    Far,
}

impl StartRegion {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Anywhere => "anywhere",
            Self::Far => "far",
        }
    }
}

impl TryFrom<String> for StartRegion {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let region = [Self::Anywhere, Self::Far]
            .into_iter()
            .find(|starts| starts.as_str() == name);
        region.ok_or_else(|| {
            format!(
                "starts cannot be {}; use anywhere or far",
                quote_text(&name)
            )
        })
    }
}

impl From<StartRegion> for &str {
    fn from(starts: StartRegion) -> Self {
        starts.as_str()
    }
}

/// The inclusive range from which the row count and the column count are sampled independently.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "RawSize", into = "[usize; 2]")]
pub struct SizeRange {
    pub(super) min: usize,
    pub(super) max: usize,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a size is one whole number, such as 15, or a range, such as [5, 30]"
)]
enum RawSize {
    Exactly(i64),
    Between([i64; 2]),
}

impl SizeRange {
    pub fn new(min: i64, max: i64) -> Result<Self, String> {
        let validate_side = |validate_side: i64| {
            usize::try_from(validate_side)
                .ok()
                .filter(|side| SIDE_LENGTH_RANGE.contains(side))
                .ok_or_else(|| {
                    format!(
                        "a maze cannot have {validate_side} rows or columns; use {} to {}",
                        SIDE_LENGTH_RANGE.start(),
                        SIDE_LENGTH_RANGE.end()
                    )
                })
        };
        let size = Self {
            min: validate_side(min)?,
            max: validate_side(max)?,
        };
        if min > max {
            return Err(format!(
                "the smaller size comes first; write [{max}, {min}]"
            ));
        }
        Ok(size)
    }
}

impl Default for SizeRange {
    fn default() -> Self {
        Self {
            min: *SIDE_LENGTH_RANGE.start(),
            max: *SIDE_LENGTH_RANGE.end(),
        }
    }
}

impl TryFrom<RawSize> for SizeRange {
    type Error = String;

    fn try_from(raw_size: RawSize) -> Result<Self, String> {
        match raw_size {
            RawSize::Exactly(side) => Self::new(side, side),
            RawSize::Between([min, max]) => Self::new(min, max),
        }
    }
}

impl From<SizeRange> for [usize; 2] {
    fn from(size: SizeRange) -> Self {
        [size.min, size.max]
    }
}

/// A non-empty set of styles. It is sorted and deduplicated, so the order in the config does not
/// affect the courses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<MazeStyle>")]
pub struct Styles(pub(super) Vec<MazeStyle>);

impl Styles {
    pub fn iter_names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|style| style.as_str())
    }
}

impl Default for Styles {
    fn default() -> Self {
        Self(MazeStyle::ALL.to_vec())
    }
}

impl TryFrom<Vec<MazeStyle>> for Styles {
    type Error = String;

    fn try_from(mut styles: Vec<MazeStyle>) -> Result<Self, String> {
        if styles.is_empty() {
            return Err(format!(
                "there is no style to draw from; name some of {}",
                MazeStyle::format_list(&MazeStyle::ALL)
            ));
        }
        styles.sort();
        styles.dedup();
        Ok(Self(styles))
    }
}
