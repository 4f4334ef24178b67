//! Plays one turn of a per-move bot, which runs as a new process for each move.

use super::fault_classifier::TurnFailure;
use super::reply::ReplyBuffer;
use super::{Player, terminate_last_line};
use crate::build::MAX_REPLY_OUTPUT_BYTES;
use crate::model::{ReplyFormat, ReplyLength};
use crate::process::{Backend, HostError, StdinMode, TurnEvent};

impl<B: Backend> Player<'_, B> {
    pub(super) async fn play_per_move_turn(
        &mut self,
        input: &[u8],
        length: ReplyLength<'_>,
    ) -> Result<Option<TurnFailure>, HostError> {
        self.run
            .supervisor
            .start_process(self.create_start_request(input, StdinMode::Close))
            .await?;
        let exit = loop {
            let event = self.wait_for_event().await?;
            match event {
                _ if self.run.supervisor.get_stdout_buffer().len() > MAX_REPLY_OUTPUT_BYTES => {
                    return Ok(Some(TurnFailure::TooMuchOutput));
                }
                TurnEvent::Output | TurnEvent::Waiting => {}
                TurnEvent::Exited(exit, Some(timeout)) if exit.violation.is_none() => {
                    return Ok(Some(TurnFailure::Timeout(timeout)));
                }
                TurnEvent::TimedOut(timeout) => return Ok(Some(TurnFailure::Timeout(timeout))),
                TurnEvent::Exited(exit, _) if !exit.is_success() => {
                    return Ok(Some(TurnFailure::Exited(exit)));
                }
                TurnEvent::Exited(exit, _) => break exit,
            }
        };
        let output = self.run.supervisor.get_stdout_buffer();
        let text = crate::files::text_file::decode_text(output).into_owned();
        output.clear();
        if matches!(self.reply_format, ReplyFormat::Any) && length == ReplyLength::Default {
            self.reply.text = text;
            return Ok(None);
        }
        *output = text.into_bytes();
        terminate_last_line(output);
        if length != ReplyLength::Lines(0) && !self.consume_reply(length) {
            return Ok(Some(TurnFailure::Exited(exit)));
        }
        let mut second_reply = ReplyBuffer::default();
        let remaining_output = self.run.supervisor.get_stdout_buffer();
        if matches!(self.reply_format, ReplyFormat::Any) {
            self.extra_stdout.append(remaining_output);
            return Ok(None);
        }
        if !second_reply.consume_lines(
            remaining_output,
            self.reply_format,
            length,
            &mut self.extra_stdout,
        ) {
            return Ok(None);
        }
        let first_reply = std::mem::take(&mut self.reply);
        first_reply.append_lines_to(&mut self.extra_stdout);
        second_reply.append_lines_to(&mut self.extra_stdout);
        Ok(Some(TurnFailure::TwoMoves {
            first: first_reply.text,
            second: second_reply.text,
        }))
    }
}
