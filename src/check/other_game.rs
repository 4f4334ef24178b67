//! Detects whether a bot was written for the other built-in game, by running it on that game.

use super::diagnosis::{collect_output, is_rule_violation};
use super::{BuiltInCheck, SEEDS, create_small_course_settings};
use crate::analysis::ReplayedRun;
use crate::engine::MatchError;
use crate::game::Game;
use crate::model::{LogStream, Mode};

impl BuiltInCheck<'_> {
    /// Returns whether the bot, whose run in the current game is `failed_run`, plays `other_game`
    /// correctly.
    pub(super) async fn can_play_other_game(
        &mut self,
        other_game: &'static dyn Game,
        failed_run: &ReplayedRun,
    ) -> Result<bool, MatchError> {
        // Only the maze validates moves strictly, so only there does a move prove the game. In
        // Racetrack, `UP` is accepted as a no-op.
        if self.game.get_info().turn_protocol.is_some() && failed_run.run.move_count > 0 {
            return Ok(false);
        }
        // Use per-move mode, because a bot of either mode can reply to a single input followed by
        // EOF.
        let mut bot = self.bot.clone();
        bot.mode = Mode::PerMove;
        let mut check = BuiltInCheck {
            worker: self.worker,
            game: other_game,
            courses: &[],
            bot: &bot,
            name: self.name,
        };
        let course = other_game
            .create_generator(&create_small_course_settings())
            .generate_course(SEEDS.start);
        let replayed = check.play_run(SEEDS.start, &*course, 1).await?;
        Ok(match &other_game.get_info().turn_protocol {
            // A persistent bot may crash at EOF after printing its move.
            Some(protocol) => {
                let output = collect_output(&replayed, LogStream::Stdout);
                replayed.run.move_count > 0
                    || output
                        .lines()
                        .any(|line| (protocol.is_move)(line.as_bytes()))
            }
            None => !is_rule_violation(&replayed.run.run_verdict.verdict, other_game.get_info()),
        })
    }
}
