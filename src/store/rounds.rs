//! Stores and reads the rounds of a tuning.

use rusqlite::{Connection, params};

use super::read::read_verified_text;
use super::{Store, StoreError, StoreErrorKind, checksum};
use crate::event::{Event, TuningRound};

impl Store {
    pub fn add_round(&self, round: &TuningRound) -> Result<(), StoreError> {
        self.run_in_transaction(|connection| {
            let text = serde_json::to_string(round)?;
            connection.execute(
                "INSERT INTO rounds (description, checksum) VALUES (?, ?)",
                params![text, checksum::hash_bytes(text.as_bytes())],
            )?;
            Ok(())
        })
    }

    /// Returns the tuning rounds of `event` in chronological order. The result is empty if `event`
    /// is not a tuning.
    pub fn read_tuning_rounds(&self, event: &Event) -> Result<Vec<TuningRound>, StoreError> {
        self.with_connection(|connection| read_rounds(connection, event))
    }
}

/// Reads and validates the rounds of `event`. Omits the rounds of later events, which have a higher
/// budget.
pub(super) fn read_rounds(
    connection: &Connection,
    event: &Event,
) -> Result<Vec<TuningRound>, StoreErrorKind> {
    let Some(tuning) = &event.tuning else {
        return Ok(Vec::new());
    };
    let mut query = connection.prepare("SELECT description, checksum FROM rounds ORDER BY id")?;
    let mut rounds: Vec<TuningRound> = Vec::new();
    for text in query.query_and_then([], read_verified_text)? {
        let round: TuningRound = serde_json::from_str(&text?)?;
        if round.budget > tuning.budget {
            break;
        }
        let prior_trial_count = rounds
            .last()
            .map_or(0, |last_round| last_round.get_course_range().end);
        if round.prior_trial_count != prior_trial_count || !round.is_valid_for(event) {
            return Err(StoreErrorKind::Corrupt(
                "a round of the tuning is missing".into(),
            ));
        }
        rounds.push(round);
    }
    Ok(rounds)
}
