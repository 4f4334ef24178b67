//! Warns about file usage that degrades a bot's play without causing an error.

use super::{BuiltInCheck, CheckStep, StepCallback};
use crate::engine::MatchError;
use crate::model::{Mode, quote_text};

impl BuiltInCheck<'_> {
    pub(super) async fn report_file_warnings(
        &mut self,
        on_step: StepCallback<'_>,
    ) -> Result<(), MatchError> {
        if let Some(hint) = self.bot.find_path_hint() {
            on_step(CheckStep::Note(hint.to_string()));
        }
        if self.bot.mode != Mode::PerMove || self.game.get_info().turn_protocol.is_none() {
            return Ok(());
        }
        for name in self.find_overwritten_files().await? {
            on_step(CheckStep::Note(format!(
                "it overwrites {}, which came with it, so every run starts from that copy. If it \
                 is state left over from a test, delete it",
                quote_text(&name)
            )));
        }
        Ok(())
    }

    /// Plays one run, and returns the names of the submitted files that the bot overwrote.
    async fn find_overwritten_files(&mut self) -> Result<Vec<String>, MatchError> {
        let (seed, course) = &self.courses[0];
        self.play_run(*seed, &**course, 1).await?;
        let work_directory = self.worker.get_supervisors(1)?[0].get_work_directory();
        Ok(self.bot.list_overwritten_files(work_directory))
    }
}
