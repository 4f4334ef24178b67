//! Parses and validates a maze course file.

use std::ops::Range;

use super::course::{MazeTemplate, RANDOM_FACING_SYMBOL, StartMarker};
use super::grid::{Cell, MazeGrid};
use super::{Facing, SIDE_LENGTH_RANGE, Tile};
use crate::game::CourseError;
use crate::game::text::{SpannedText, is_blank, iter_lines};
use crate::model::format_count;

const LEGEND: &str =
    "draw with # for wall, - for floor, e for the door, and b, ^, >, v or < for a start";

type Span = Range<usize>;

pub fn parse_maze<'a>(text: &'a str) -> Result<MazeTemplate, CourseError> {
    let rows = list_grid_lines(text)?;
    // Spreadsheets put whitespace between all cells. In any other file a space may be intended as
    // floor, so it is rejected.
    let is_space_separated = rows[0].iter_tokens().all(|token| token.text.len() == 1);
    let iter_cell_symbols = |row: SpannedText<'a>| {
        row.iter_symbols()
            .filter(move |(symbol, _)| !(is_space_separated && is_blank(*symbol)))
    };
    for (index, &row) in rows.iter().enumerate() {
        if let Some((symbol, span)) =
            iter_cell_symbols(row).find(|(symbol, _)| parse_symbol(*symbol).is_none())
        {
            let hint = if index == 0 {
                "; if this line is a title, delete it"
            } else {
                ""
            };
            return Err(CourseError::new(
                span,
                format!("{symbol:?} is no part of a maze"),
                [LEGEND, hint].concat(),
            ));
        }
    }
    let widths: Vec<usize> = rows
        .iter()
        .map(|&row| iter_cell_symbols(row).count())
        .collect();
    let mut builder = GridBuilder::new(create_wall_grid(&rows, &widths)?);
    for (row, &line) in rows.iter().enumerate() {
        for (column, (symbol, span)) in iter_cell_symbols(line).enumerate() {
            builder.add_cell(Cell::new(row, column), symbol, span)?;
        }
    }
    builder.build_template(rows[0].get_span())
}

enum CellSymbol {
    Tile(Tile),
    Start(Option<Facing>),
}

fn parse_symbol(symbol: char) -> Option<CellSymbol> {
    let symbol = symbol.to_ascii_lowercase();
    let facing = Facing::ALL
        .into_iter()
        .find(|facing| facing.to_arrow() == symbol);
    if facing.is_some() || symbol == RANDOM_FACING_SYMBOL {
        return Some(CellSymbol::Start(facing));
    }
    Tile::from_symbol(symbol).map(CellSymbol::Tile)
}

/// Returns the non-blank lines of `text` after any title lines. Fails if there are none or too
/// many.
fn list_grid_lines(text: &str) -> Result<Vec<SpannedText<'_>>, CourseError> {
    let mut lines = iter_lines(text).skip_while(is_title);
    let rows: Vec<SpannedText> = lines.by_ref().take(*SIDE_LENGTH_RANGE.end()).collect();
    match lines.next() {
        Some(extra_line) => Err(create_size_error(
            extra_line.get_span(),
            rows.len() + 1 + lines.count(),
            "row",
        )),
        None if rows.is_empty() => Err(CourseError::new(0..0, "there is no maze here", LEGEND)),
        None => Ok(rows),
    }
}

/// Returns whether `line` is a title: it is mostly letters, and no single letter dominates as in a
/// wall written with `X`.
fn is_title(line: &SpannedText) -> bool {
    let iter_letters = || {
        line.text
            .chars()
            .filter(|symbol| symbol.is_alphabetic() && parse_symbol(*symbol).is_none())
    };
    let is_grid_row = iter_letters().next().is_some_and(|first| {
        let repeat_count = line.text.matches(first).count();
        repeat_count > 2 && 2 * repeat_count > iter_letters().count()
    });
    iter_letters().count() > line.text.matches(['#', '-']).count() && !is_grid_row
}

fn create_size_error(span: Span, count: usize, noun: &str) -> CourseError {
    let suggestion = format!(
        "give it {} to {} {noun}s, border included, and one maze a file",
        SIDE_LENGTH_RANGE.start(),
        SIDE_LENGTH_RANGE.end()
    );
    CourseError::new(
        span,
        format!("the maze has {}", format_count(count, noun)),
        suggestion,
    )
}

fn create_wall_grid(rows: &[SpannedText], widths: &[usize]) -> Result<MazeGrid, CourseError> {
    // Use the most frequent width, so that a malformed first row is the row that the error reports.
    let count_rows_with_width =
        |width: &usize| widths.iter().filter(|other| *other == width).count();
    let column_count = widths
        .iter()
        .copied()
        .rev()
        .max_by_key(count_rows_with_width)
        .unwrap_or(0);
    if let Some((row, &width)) = rows
        .iter()
        .zip(widths)
        .find(|(_, width)| **width != column_count)
    {
        let message = format!(
            "the rows are ragged: this one has {}, not {column_count}",
            format_count(width, "cell")
        );
        return Err(CourseError::new(
            row.get_span(),
            message,
            "make every row the same length",
        ));
    }
    for (count, noun) in [(rows.len(), "row"), (column_count, "column")] {
        if !SIDE_LENGTH_RANGE.contains(&count) {
            return Err(create_size_error(rows[0].get_span(), count, noun));
        }
    }
    Ok(MazeGrid::create_solid(rows.len(), column_count))
}

/// A partially parsed grid, with the source spans that later validation errors refer to.
struct GridBuilder {
    grid: MazeGrid,
    door: Option<(Cell, Span)>,
    start_markers: Vec<(StartMarker, Span)>,
}

impl GridBuilder {
    fn new(grid: MazeGrid) -> Self {
        Self {
            grid,
            door: None,
            start_markers: Vec::new(),
        }
    }

    fn add_cell(&mut self, cell: Cell, symbol: char, span: Span) -> Result<(), CourseError> {
        let create_error = |message: String, suggestion: &str| {
            Err(CourseError::new(span.clone(), message, suggestion))
        };
        let border_count = self.grid.count_borders_at(cell);
        self.grid.tiles[cell] = match parse_symbol(symbol) {
            None | Some(CellSymbol::Tile(Tile::Wall)) => Tile::Wall,
            Some(CellSymbol::Tile(Tile::Door)) => {
                if let Some((first_door, _)) = self.door {
                    return create_error(
                        format!("the maze has two doors, at {first_door} and at {cell}"),
                        "keep one e",
                    );
                }
                if border_count != 1 {
                    let location = if border_count == 0 {
                        "not on the border"
                    } else {
                        "in a corner"
                    };
                    return create_error(
                        format!("the door is {location}"),
                        "move the e to a side of the border",
                    );
                }
                self.door = Some((cell, span));
                Tile::Door
            }
            Some(_) if border_count > 0 => {
                let suggestion = "the border is all #, apart from one e for the door";
                return create_error(format!("the border has a hole at {cell}"), suggestion);
            }
            Some(CellSymbol::Start(_)) if self.start_markers.len() == 2 => {
                return create_error(
                    format!("the maze has a third start, at {cell}"),
                    "mark at most two starts",
                );
            }
            Some(CellSymbol::Start(facing)) => {
                self.start_markers
                    .push((StartMarker { cell, facing }, span));
                Tile::Floor
            }
            Some(CellSymbol::Tile(Tile::Floor)) => Tile::Floor,
        };
        Ok(())
    }

    fn build_template(self, first_row: Span) -> Result<MazeTemplate, CourseError> {
        let Some((door, door_span)) = self.door else {
            let suggestion = "put one e on the border, not in a corner";
            return Err(CourseError::new(
                first_row,
                "the maze has no door",
                suggestion,
            ));
        };
        let reachable = self.grid.find_reachable_cells(door);
        if let Some((marker, span)) = self
            .start_markers
            .iter()
            .find(|(marker, _)| reachable.distances[marker.cell] == 0)
        {
            let message = format!("the door is unreachable from the start at {}", marker.cell);
            let suggestion = "open a way between them; bots cannot step diagonally";
            return Err(CourseError::new(span.clone(), message, suggestion));
        }
        if reachable.cells.len() < 2 {
            let message = "the door is unreachable: fewer than two floor cells lead to it";
            return Err(CourseError::new(
                door_span,
                message,
                "open a way to it, with room for two starts",
            ));
        }
        Ok(MazeTemplate {
            grid: self.grid,
            door,
            reachable,
            start_markers: self
                .start_markers
                .into_iter()
                .map(|(marker, _)| marker)
                .collect(),
        })
    }
}
