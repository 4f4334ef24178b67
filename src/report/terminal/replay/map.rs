//! Draws a board in the terminal, with the bots, their trails and the cells they have seen.

use std::collections::HashMap;

use itertools::iproduct;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::has_crashed;
use crate::analysis::ReplayedRun;
use crate::game::{Board, BotPosition, Course};
use crate::model::MAX_SEATS;

pub const BOT_COLOURS: [Color; MAX_SEATS as usize] = [
    Color::Indexed(39),
    Color::Indexed(214),
    Color::Indexed(77),
    Color::Indexed(177),
    Color::Indexed(44),
    Color::Indexed(184),
    Color::Indexed(205),
    Color::Indexed(246),
];
/// ANSI 256-colour codes, indexed by the bitmask of bots that have seen a cell (visited, for
/// `TRAIL_COLOURS`): neither, the first, the second, both.
const FLOOR_COLOURS: [u8; 4] = [233, 17, 58, 238];
const TRAIL_COLOURS: [u8; 4] = [233, 26, 130, 97];
const UNSEEN_WALL_COLOUR: u8 = 240;
const SEEN_WALL_COLOUR: u8 = 250;
const OFF_ROAD_COLOUR: u8 = 22;
const ROAD_COLOUR: u8 = 236;
const DOOR_COLOUR: u8 = 46;
const CRASH_COLOUR: u8 = 196;

/// Terminal widget that draws a course's board and the runs on that board at a given step.
pub struct BoardWidget<'a> {
    board: Board,
    runs: &'a [ReplayedRun],
    best_path: Vec<BotPosition>,
}

#[derive(Clone, Copy, Default)]
struct CellOverlay {
    /// Bitmask of the bots that have seen the cell. `visited_mask` has the same layout.
    seen_mask: usize,
    visited_mask: usize,
    is_on_best_path: bool,
    marker: Option<(char, Color)>,
}

#[derive(Clone, Copy)]
struct CellStyle {
    /// Symbol and colour of a bot, a crash or the door. A marker is drawn even in half-height mode.
    marker: Option<(char, Color)>,
    path_symbol: char,
    is_solid: bool,
    colour: Color,
}

impl<'a> BoardWidget<'a> {
    pub fn new(course: &dyn Course, runs: &'a [ReplayedRun]) -> Self {
        let board = course.build_board();
        let best_path = if board.is_scrolling {
            course.find_optimal_path(runs[0].seat)
        } else {
            Vec::new()
        };
        Self {
            board,
            runs,
            best_path,
        }
    }

    pub fn is_scrolling(&self) -> bool {
        self.board.is_scrolling
    }

    /// Returns the width that the board occupies in `area`: two characters per cell if the board
    /// fits, otherwise one. A scrolling board uses the full width.
    pub fn compute_width(&self, area: Rect) -> u16 {
        let (row_count, column_count) = (
            self.board.rows.len() as u16,
            self.board.rows[0].1.len() as u16,
        );
        match area.width {
            available_width if self.board.is_scrolling => available_width,
            available_width if row_count <= area.height && 2 * column_count <= available_width => {
                2 * column_count
            }
            available_width => column_count.min(available_width),
        }
    }

    pub fn draw_board(&self, buffer: &mut Buffer, area: Rect, step: usize) {
        let overlays = self.compute_overlays(step);
        let get_cell_style = |row, column| {
            self.compute_cell_style(
                row,
                column,
                overlays.get(&(row, column)).copied().unwrap_or_default(),
            )
        };
        let (width, height) = (i32::from(area.width), i32::from(area.height));
        let (row_count, column_count) = (
            self.board.rows.len() as i32,
            self.board.rows[0].1.len() as i32,
        );
        let cell_width = (width / column_count).max(1);
        let focus = self.runs[0].path[step.min(self.runs[0].path.len() - 1)];
        for (x, y) in iproduct!(0..width, 0..height) {
            let (symbol, style) = if self.board.is_scrolling {
                render_full_cell(
                    get_cell_style(
                        (focus.row - height / 3).max(-1) + height - 1 - y,
                        focus.column + x / 2 - width / 4,
                    ),
                    x,
                )
            } else if row_count <= height {
                render_full_cell(get_cell_style(y, x / cell_width), x % cell_width)
            } else {
                render_half_cells(get_cell_style(2 * y, x), get_cell_style(2 * y + 1, x))
            };
            buffer[(area.x + x as u16, area.y + y as u16)]
                .set_char(symbol)
                .set_style(style);
        }
    }

    fn compute_overlays(&self, step: usize) -> HashMap<(i32, i32), CellOverlay> {
        let mut overlays: HashMap<_, CellOverlay> = HashMap::new();
        for pose in &self.best_path {
            overlays
                .entry((pose.row, pose.column))
                .or_default()
                .is_on_best_path = true;
        }
        for (run_index, replayed_run) in self.runs.iter().enumerate().rev() {
            let path = &replayed_run.path[..replayed_run.path.len().min(step + 1)];
            for (move_index, pose) in path.iter().enumerate() {
                overlays
                    .entry((pose.row, pose.column))
                    .or_default()
                    .visited_mask |= 1 << run_index;
                let Some(sight_radius) = self
                    .board
                    .view_radius
                    .filter(|_| move_index < replayed_run.inputs.len())
                else {
                    continue;
                };
                for (row_offset, column_offset) in
                    iproduct!(-sight_radius..=sight_radius, -sight_radius..=sight_radius)
                {
                    overlays
                        .entry((pose.row + row_offset, pose.column + column_offset))
                        .or_default()
                        .seen_mask |= 1 << run_index;
                }
            }
            let (current_pose, is_crash) = (
                path[path.len() - 1],
                path.len() == replayed_run.path.len() && has_crashed(&self.board, replayed_run),
            );
            let marker = if is_crash {
                ('X', Color::Indexed(CRASH_COLOUR))
            } else {
                (current_pose.symbol, BOT_COLOURS[run_index])
            };
            overlays
                .entry((current_pose.row, current_pose.column))
                .or_default()
                .marker = Some(marker);
        }
        overlays
    }

    /// Returns the style of the cell at `row` and `column`, or `None` if the cell is outside the
    /// board and has no marker.
    fn compute_cell_style(&self, row: i32, column: i32, overlay: CellOverlay) -> Option<CellStyle> {
        let symbol = self
            .board
            .get_symbol(row, column)
            .or(overlay.marker.map(|_| ' '))?;
        let is_solid = symbol == self.board.barrier_symbol;
        let colour = match (is_solid, self.board.is_scrolling) {
            (true, true) => OFF_ROAD_COLOUR,
            (true, false) => {
                [UNSEEN_WALL_COLOUR, SEEN_WALL_COLOUR][usize::from(overlay.seen_mask != 0)]
            }
            _ if overlay.visited_mask != 0 => TRAIL_COLOURS[overlay.visited_mask],
            (false, true) => ROAD_COLOUR,
            (false, false) => FLOOR_COLOURS[overlay.seen_mask],
        };
        let door =
            (!is_solid && symbol.is_alphabetic()).then_some((symbol, Color::Indexed(DOOR_COLOUR)));
        let path_symbol = if overlay.is_on_best_path {
            '*'
        } else {
            [' ', '·'][usize::from(overlay.visited_mask != 0)]
        };
        Some(CellStyle {
            marker: overlay.marker.or(door),
            path_symbol,
            is_solid,
            colour: Color::Indexed(colour),
        })
    }
}

fn render_marker((symbol, colour): (char, Color)) -> (char, Style) {
    (
        symbol,
        Style::new().fg(Color::Indexed(16)).bg(colour).bold(),
    )
}

/// Returns the character at offset `x` of a cell that is two characters wide. The symbols are
/// distinguishable without colour.
fn render_full_cell(cell_style: Option<CellStyle>, x: i32) -> (char, Style) {
    let (symbol, style) = match cell_style {
        None => (' ', Style::new()),
        Some(CellStyle {
            marker: Some(marker),
            ..
        }) => render_marker(marker),
        Some(CellStyle {
            is_solid: true,
            colour,
            ..
        }) => return ('█', Style::new().fg(colour).bg(colour)),
        Some(CellStyle {
            path_symbol,
            colour,
            ..
        }) => (path_symbol, Style::new().fg(Color::Indexed(255)).bg(colour)),
    };
    (if x % 2 == 0 { symbol } else { ' ' }, style)
}

/// Renders the vertically adjacent cells `upper` and `lower` as one character.
fn render_half_cells(upper: Option<CellStyle>, lower: Option<CellStyle>) -> (char, Style) {
    let Some(upper) = upper else {
        return (' ', Style::new());
    };
    if let Some(marker) = upper.marker.or(lower.and_then(|lower| lower.marker)) {
        return render_marker(marker);
    }
    let build_style =
        |foreground: Color, background: Color| Style::new().fg(foreground).bg(background);
    match lower {
        None => ('▀', Style::new().fg(upper.colour)),
        Some(lower) if upper.colour == lower.colour => render_full_cell(Some(upper), 0),
        Some(lower)
            if upper.is_solid && lower.is_solid && std::env::var_os("NO_COLOR").is_some() =>
        {
            ('█', Style::new())
        }
        Some(lower) if upper.is_solid => ('▀', build_style(upper.colour, lower.colour)),
        Some(lower) if lower.is_solid => ('▄', build_style(lower.colour, upper.colour)),
        // Without colour, a half block would look like a wall, so the trail's colour fills both
        // halves.
        Some(lower) => render_full_cell(
            Some(if lower.path_symbol == ' ' {
                upper
            } else {
                lower
            }),
            0,
        ),
    }
}
