//! Lays out and draws the interactive replay screen. The layout is designed for 80x24 and expands
//! in a larger terminal.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::map::{BOT_COLOURS, BoardWidget};
use super::playback::PlaybackState;
use super::{format_match_outcome, format_replay_title, log, split_reply_lines, tester};
use crate::analysis::{Replay, ReplayedRun};
use crate::event::Event;
use crate::report::labels::{format_name, format_run_verdict};
use crate::report::text::{sanitize_lines, truncate_end};

const MIN_PANEL_WIDTH: u16 = 34;
const KEY_HELP: &str =
    "←→ step  12⏎ go to move  Home/End  ↑↓ u/d log  space play  +/- speed  q quit";

/// One bot's panel, with its text wrapped to the panel width.
#[derive(Default)]
struct BotPanel {
    heading: Vec<Line<'static>>,
    /// The input and other details. They are hidden while the log is scrolled.
    details: Vec<Line<'static>>,
    log: Vec<Line<'static>>,
}

impl BotPanel {
    fn count_rows(&self) -> usize {
        self.heading.len() + self.details.len() + self.log.len()
    }

    /// Returns the rows to display in `height`, and the maximum `scroll_offset` that changes those
    /// rows.
    fn fit_to_height(self, height: usize, scroll_offset: usize) -> (Vec<Line<'static>>, usize) {
        let mut rows = self.heading;
        let available_rows = height.saturating_sub(rows.len());
        let is_log_truncated = self.log.len() > available_rows.saturating_sub(self.details.len());
        let collapse_offset = usize::from(is_log_truncated && !self.details.is_empty());
        let max_scroll_offset =
            collapse_offset + log::count_hidden_rows(self.log.len(), available_rows);
        if scroll_offset == 0 || !is_log_truncated {
            // Reserve at least one row for the log's truncation notice.
            let reserved_rows = usize::from(!self.log.is_empty());
            rows.extend(
                self.details
                    .into_iter()
                    .take(available_rows.saturating_sub(reserved_rows)),
            );
        }
        let available_rows = height.saturating_sub(rows.len());
        rows.extend(log::select_visible_rows(
            self.log,
            available_rows,
            scroll_offset.saturating_sub(collapse_offset),
        ));
        (rows, max_scroll_offset)
    }
}

/// Moves unused rows in `heights` to the panels that are below their `required_heights`, in panel
/// order. If all panels fit, the equal heights are kept, so the layout is stable between moves.
fn redistribute_rows(heights: &mut [usize], required_heights: &[usize]) {
    for recipient_index in 0..heights.len() {
        for donor_index in 0..heights.len() {
            let missing_rows =
                required_heights[recipient_index].saturating_sub(heights[recipient_index]);
            let transferred_rows = missing_rows
                .min(heights[donor_index].saturating_sub(required_heights[donor_index]));
            heights[donor_index] -= transferred_rows;
            heights[recipient_index] += transferred_rows;
        }
    }
}

/// The interactive replay screen: a status line, the board or frame, one panel per bot and a help
/// line.
pub struct ReplayScreen<'a> {
    title: String,
    replay: &'a Replay,
    board_widget: Option<BoardWidget<'a>>,
}

impl<'a> ReplayScreen<'a> {
    pub fn new(event: &Event, replay: &'a Replay) -> Self {
        let board_widget = replay
            .course
            .as_deref()
            .map(|course| BoardWidget::new(course, &replay.runs));
        Self {
            title: format_replay_title(event, replay),
            replay,
            board_widget,
        }
    }

    pub fn get_last_step(&self) -> usize {
        match self.board_widget {
            Some(_) => self
                .replay
                .runs
                .iter()
                .map(ReplayedRun::count_steps)
                .max()
                .unwrap_or(0),
            None => self.replay.exchanges.len().saturating_sub(1),
        }
    }

    /// Returns the step that displays `move_number` of the selected bot, or the last step if the
    /// move does not exist.
    pub fn find_step_for_move(&self, move_number: usize) -> usize {
        let step = match self.board_widget {
            Some(_) => Some(move_number.max(1) - 1),
            None => self.replay.find_exchange_index(move_number.max(1)),
        };
        step.unwrap_or(usize::MAX).min(self.get_last_step())
    }

    /// Draws the screen for `playback` and returns the maximum scroll offset of the logs.
    pub fn draw_screen(&self, frame: &mut Frame<'_>, playback: &PlaybackState) -> usize {
        let [top, body, bottom] =
            Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
        let available_area = Rect {
            width: body
                .width
                .saturating_sub(MIN_PANEL_WIDTH.max(body.width / 3) + 2),
            ..body
        };
        let width = self
            .board_widget
            .as_ref()
            .map_or(available_area.width, |board_widget| {
                board_widget.compute_width(available_area)
            });
        let [board_area, panels_area] = Layout::horizontal([Length(width), Fill(1)])
            .spacing(2)
            .areas(body);
        let PlaybackState {
            step, last_step, ..
        } = *playback;
        let state = match format_match_outcome(self.replay) {
            _ if playback.is_playing => format!("playing at {}/s", playback.get_speed()),
            Some(outcome) if step == last_step => outcome,
            _ => format!("paused, {}/s", playback.get_speed()),
        };
        let step_label = match self.board_widget {
            Some(_) if step == last_step => "end".into(),
            Some(_) => format!("move {}/{last_step}", step + 1),
            None => format!("step {}/{}", step + 1, last_step + 1),
        };
        frame.render_widget(
            Line::from(vec![
                self.title.clone().bold(),
                format!("  {step_label}  {state}").into(),
            ]),
            top,
        );
        let help = match playback.pending_move_number {
            Some(move_number) => Line::from(format!(
                "go to move {move_number} of {}: Enter goes, Esc cancels",
                self.replay.runs[0].count_steps()
            )),
            None => Line::from(KEY_HELP).dim(),
        };
        frame.render_widget(help, bottom);
        match &self.board_widget {
            Some(board_widget) => board_widget.draw_board(frame.buffer_mut(), board_area, step),
            None if self.replay.has_tester => self.draw_tester_turn(frame, board_area, step),
            None => self.draw_referee_frame(frame, board_area, step),
        }
        self.draw_panels(frame, panels_area, playback)
    }

    fn draw_panels(&self, frame: &mut Frame<'_>, area: Rect, playback: &PlaybackState) -> usize {
        let runs = &self.replay.runs;
        let spacing = u16::from(runs.len() <= 4);
        let equal_areas = Layout::vertical(runs.iter().map(|_| Fill(1)))
            .spacing(spacing)
            .split(area);
        let mut panels = Vec::new();
        for ((replayed_run, &equal_area), colour) in
            runs.iter().zip(equal_areas.iter()).zip(BOT_COLOURS)
        {
            let mut panel = self.build_panel(replayed_run, playback.step, equal_area);
            let name = truncate_end(&format_name(&replayed_run.name), 24);
            let name = Line::from(format!("{name}, seat {}", replayed_run.seat));
            panel.heading.insert(0, name.fg(colour).bold());
            panels.push(panel);
        }
        let required_heights: Vec<usize> = panels.iter().map(BotPanel::count_rows).collect();
        let mut heights: Vec<usize> = equal_areas
            .iter()
            .map(|equal_area| equal_area.height.into())
            .collect();
        redistribute_rows(&mut heights, &required_heights);
        let areas = Layout::vertical(heights.iter().map(|&height| Length(height as u16)))
            .spacing(spacing)
            .split(area);
        let mut max_scroll_offset = 0;
        for (panel, &area) in panels.into_iter().zip(areas.iter()) {
            let (rows, panel_max_offset) =
                panel.fit_to_height(area.height.into(), playback.scroll_offset);
            max_scroll_offset = max_scroll_offset.max(panel_max_offset);
            frame.render_widget(Paragraph::new(rows), area);
        }
        max_scroll_offset
    }

    fn draw_tester_turn(&self, frame: &mut Frame<'_>, area: Rect, step: usize) {
        // The input and the output each get half of the height, excluding the heading and the two
        // labels.
        let max_lines = (usize::from(area.height.saturating_sub(3)) / 2).max(3);
        let text = tester::format_turn_io(&self.replay.runs[0], step + 1, max_lines);
        frame.render_widget(Paragraph::new(text), area);
    }

    fn draw_referee_frame(&self, frame: &mut Frame<'_>, area: Rect, step: usize) {
        let latest_frame = self
            .replay
            .exchanges
            .iter()
            .take(step + 1)
            .rev()
            .find_map(|exchange| exchange.frame.as_deref());
        let lines = sanitize_lines(latest_frame.unwrap_or("The referee has sent no frame."))
            .map(Line::from);
        frame.render_widget(
            Paragraph::new(lines.take(area.height.into()).collect::<Vec<_>>()),
            area,
        );
    }

    fn build_panel(&self, replayed_run: &ReplayedRun, step: usize, area: Rect) -> BotPanel {
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let wrap_rows = |text: &str| log::wrap_line(text, width).into_iter().map(Line::from);
        let mut panel = BotPanel::default();
        if self.replay.has_tester {
            panel.details.extend(wrap_rows(&truncate_end(
                &format_run_verdict(&replayed_run.run),
                400,
            )));
            panel.log = log::build_log_rows(replayed_run, step + 1, width);
            return panel;
        }
        let (move_number, has_ended) = if self.board_widget.is_some() {
            (
                replayed_run.count_steps().min(step + 1),
                step >= replayed_run.count_steps(),
            )
        } else {
            let requests = self
                .replay
                .exchanges
                .iter()
                .take(step + 1)
                .filter(|exchange| exchange.seat == Some(replayed_run.seat));
            (
                requests.count().min(replayed_run.inputs.len()),
                step == self.get_last_step(),
            )
        };
        if has_ended {
            let verdict_text = truncate_end(&format_run_verdict(&replayed_run.run), 130);
            panel
                .heading
                .extend(wrap_rows(&verdict_text).map(Stylize::bold));
        }
        if move_number == 0 {
            return panel;
        }
        let reply = replayed_run
            .replies
            .get(move_number - 1)
            .map_or("no reply".into(), |reply| {
                truncate_end(&split_reply_lines(reply).join(" ⏎ "), 60)
            });
        panel
            .heading
            .extend(wrap_rows(&format!("move {move_number}: {reply}")));
        let turn = move_number.min(replayed_run.inputs.len());
        if self
            .board_widget
            .as_ref()
            .is_some_and(BoardWidget::is_scrolling)
        {
            if let Some([from, to]) = replayed_run.path.get(move_number - 1..=move_number) {
                let (forward, sideward) = (to.row - from.row, to.column - from.column);
                panel.details.extend(wrap_rows(&format!(
                    "speed ({forward},{sideward}) to row {}, column {}",
                    to.row, to.column
                )));
            }
            if let Some(par) = replayed_run.run.par {
                let legend = format!("* marks a perfect drive: {par} moves");
                panel.details.extend(wrap_rows(&legend).map(Stylize::dim));
            }
        } else if let Some(input) = replayed_run.inputs.get(turn.wrapping_sub(1)) {
            let max_input_rows = (height / 2).max(4);
            let labels = ["sent "].into_iter().chain(std::iter::repeat("     "));
            let mut input_rows = sanitize_lines(input)
                .flat_map(|line| log::wrap_line(&line, width.saturating_sub(5)))
                .collect::<Vec<_>>();
            if input_rows.len() > max_input_rows {
                let notice = format!("[{} more lines]", input_rows.len() + 1 - max_input_rows);
                input_rows.splice(max_input_rows - 1.., [notice]);
            }
            for (label, row) in labels.zip(input_rows) {
                panel.details.push(vec![label.dim(), row.into()].into());
            }
        }
        panel.log = log::build_log_rows(replayed_run, turn, width);
        panel
    }
}
