//! Road generator settings and their validation.

use serde::{Deserialize, Serialize};

use super::road::{LENGTH_RANGE, Road, compute_move_limit};

/// The `[racetrack]` table of a config file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoadOptions {
    pub length: RoadLength,
}

/// A row count at which a straight road can be finished within the move limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "i64", into = "i64")]
pub struct RoadLength(usize);

impl RoadLength {
    pub fn get_row_count(self) -> usize {
        self.0
    }
}

impl Default for RoadLength {
    fn default() -> Self {
        Self(300)
    }
}

impl TryFrom<i64> for RoadLength {
    type Error = String;

    fn try_from(length: i64) -> Result<Self, String> {
        let suggestion = format!("use a length from 18 to {}", LENGTH_RANGE.end());
        let Some(row_count) = usize::try_from(length)
            .ok()
            .filter(|row_count| LENGTH_RANGE.contains(row_count))
        else {
            return Err(format!("a road cannot have {length} rows; {suggestion}"));
        };
        let (min_move_count, move_limit) = (
            Road::compute_min_move_count(row_count),
            compute_move_limit(row_count),
        );
        if min_move_count > move_limit {
            return Err(format!(
                "nobody can pass {row_count} rows: they take {min_move_count} moves at best, and the limit is {move_limit}; {suggestion}"
            ));
        }
        Ok(Self(row_count))
    }
}

impl From<RoadLength> for i64 {
    fn from(length: RoadLength) -> Self {
        length.0 as Self
    }
}
