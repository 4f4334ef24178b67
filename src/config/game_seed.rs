//! Validates `--game-seed`, which plays one course and passes an exact seed to its CodinGame
//! referee.

use anyhow::{Result, bail, ensure};

use super::EventFlags;
use crate::event::EventKind;
use crate::model::SEED_LIMIT;

pub fn validate_game_seed_flags(
    kind: EventKind,
    flags: &EventFlags,
    is_codingame: bool,
    has_sprt: bool,
) -> Result<()> {
    ensure!(
        is_codingame,
        "--game-seed applies only where --referee is a CodinGame jar; for this game, use --seed"
    );
    let conflicts = [
        (kind == EventKind::Tuning, "`arena tune`"),
        (flags.seed.is_some(), "--seed"),
        (flags.count.is_some_and(|count| count > 1), "-n above 1"),
        (has_sprt, "--sprt"),
    ];
    if let Some((_, conflict)) = conflicts.into_iter().find(|&(applies, _)| applies) {
        bail!(
            "--game-seed plays one course with that exact seed, so it cannot be used with {conflict}"
        );
    }
    Ok(())
}

/// Returns the seed that identifies the course in results and seeds its bots. The result equals
/// `game_seed` if `game_seed` is a valid course seed.
pub fn to_course_seed(game_seed: i64) -> u64 {
    game_seed.cast_unsigned() % SEED_LIMIT
}
