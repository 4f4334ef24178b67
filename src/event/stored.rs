//! The flat JSON representations in which events are stored. Their keys are part of the file format,
//! so a new field needs a default value or a migration.

use serde::{Deserialize, Serialize};

use super::{RefereeEntry, RefereeKind, RefereeOptions};

/// The stored form of a [`RefereeEntry`]. A referee with a league is a CodinGame referee.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredReferee {
    source: String,
    fingerprint: String,
    #[serde(default)]
    options: RefereeOptions,
    #[serde(default)]
    is_tester: bool,
    #[serde(default)]
    is_interactive_tester: bool,
}

impl From<StoredReferee> for RefereeEntry {
    fn from(stored: StoredReferee) -> Self {
        let kind = match (stored.is_tester, stored.options.league) {
            (true, _) => RefereeKind::Tester {
                is_interactive: stored.is_interactive_tester,
            },
            (false, Some(league)) => RefereeKind::CodinGame {
                league,
                game_seed: stored.options.game_seed,
            },
            (false, None) => RefereeKind::Json,
        };
        Self::new(kind, stored.source, stored.fingerprint, stored.options)
    }
}

impl From<RefereeEntry> for StoredReferee {
    fn from(entry: RefereeEntry) -> Self {
        Self {
            options: entry.get_options(),
            is_tester: matches!(entry.kind, RefereeKind::Tester { .. }),
            is_interactive_tester: entry.kind
                == RefereeKind::Tester {
                    is_interactive: true,
                },
            source: entry.source,
            fingerprint: entry.fingerprint,
        }
    }
}
