//! Handles the keyboard input and playback speed of an interactive replay.

use std::io;
use std::time::Duration;

use ratatui::crossterm::event::{
    self, Event as Input, KeyCode, KeyEvent, KeyEventKind, KeyModifiers,
};

use super::screen::ReplayScreen;
use crate::analysis::Replay;
use crate::event::Event;

/// Playback speeds in moves per second.
const PLAYBACK_SPEEDS: [u32; 7] = [1, 2, 4, 8, 16, 32, 128];

/// The position, speed and pending keyboard input of an interactive replay.
pub struct PlaybackState {
    /// Current step: the number of moves already applied.
    pub step: usize,
    pub last_step: usize,
    pub is_playing: bool,
    speed_index: usize,
    /// Number of rows by which the logs are scrolled back from their ends.
    pub scroll_offset: usize,
    /// The move number that the user has typed but not yet confirmed.
    pub pending_move_number: Option<usize>,
}

impl PlaybackState {
    pub fn get_speed(&self) -> u32 {
        PLAYBACK_SPEEDS[self.speed_index]
    }

    /// Updates the state for `key`. Returns `false` if the user quits.
    fn handle_key(&mut self, key: KeyEvent, screen: &ReplayScreen<'_>) -> bool {
        let was_playing = std::mem::take(&mut self.is_playing);
        let (pending_move_number, previous_step) = (self.pending_move_number.take(), self.step);
        match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return false,
            KeyCode::Char(character) if let Some(digit) = character.to_digit(10) => {
                let shifted_number = pending_move_number.unwrap_or(0).saturating_mul(10);
                self.pending_move_number = Some(shifted_number.saturating_add(digit as usize));
            }
            KeyCode::Backspace => {
                self.pending_move_number = pending_move_number
                    .map(|number| number / 10)
                    .filter(|&rest| rest > 0);
            }
            KeyCode::Enter | KeyCode::Char('g' | 'G') if let Some(number) = pending_move_number => {
                self.step = screen.find_step_for_move(number);
            }
            KeyCode::Esc if pending_move_number.is_some() => {}
            KeyCode::Up | KeyCode::Char('k') => self.scroll_offset += 1,
            KeyCode::Down | KeyCode::Char('j') => {
                self.scroll_offset = self.scroll_offset.saturating_sub(1)
            }
            KeyCode::Char('u') => self.scroll_offset += 10,
            KeyCode::Char('d') => self.scroll_offset = self.scroll_offset.saturating_sub(10),
            KeyCode::Char('q') | KeyCode::Esc => return false,
            KeyCode::Right | KeyCode::Char('l' | 'n') => self.step += 1,
            KeyCode::Left | KeyCode::Char('h' | 'b') => self.step = self.step.saturating_sub(1),
            KeyCode::PageDown => self.step += 10,
            KeyCode::PageUp => self.step = self.step.saturating_sub(10),
            KeyCode::Home | KeyCode::Char('g') => self.step = 0,
            KeyCode::End | KeyCode::Char('G') => self.step = self.last_step,
            KeyCode::Char(' ' | 'p') => {
                self.is_playing = !was_playing;
                self.step = if self.step == self.last_step {
                    0
                } else {
                    self.step
                };
            }
            KeyCode::Char('+' | '=') => {
                (self.speed_index, self.is_playing) = (
                    (self.speed_index + 1).min(PLAYBACK_SPEEDS.len() - 1),
                    was_playing,
                )
            }
            KeyCode::Char('-') => {
                (self.speed_index, self.is_playing) =
                    (self.speed_index.saturating_sub(1), was_playing)
            }
            _ => self.is_playing = was_playing,
        }
        self.step = self.step.min(self.last_step);
        if self.step != previous_step || self.is_playing {
            self.scroll_offset = 0;
        }
        true
    }
}

/// Runs the interactive replay. It opens just before `move_number`, or by default at the last step,
/// where failures occur.
pub fn play_replay(event: &Event, replay: &Replay, move_number: Option<usize>) -> io::Result<()> {
    let screen = ReplayScreen::new(event, replay);
    let last_step = screen.get_last_step();
    let step = move_number.map_or(last_step, |move_number| {
        screen.find_step_for_move(move_number)
    });
    let mut playback = PlaybackState {
        step,
        last_step,
        is_playing: false,
        speed_index: 3,
        scroll_offset: 0,
        pending_move_number: None,
    };
    let mut terminal = ratatui::try_init()?;
    let mut run_event_loop = || loop {
        terminal.draw(|frame| {
            let max_scroll_offset = screen.draw_screen(frame, &playback);
            playback.scroll_offset = playback.scroll_offset.min(max_scroll_offset);
        })?;
        if playback.is_playing && !event::poll(Duration::from_secs(1) / playback.get_speed())? {
            playback.step = last_step.min(playback.step + 1);
            playback.is_playing = playback.step < last_step;
        } else if let Input::Key(key) = event::read()?
            && key.kind == KeyEventKind::Press
            && !playback.handle_key(key, &screen)
        {
            return Ok(());
        }
    };
    let result = run_event_loop();
    ratatui::try_restore().and(result)
}
