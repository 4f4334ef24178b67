//! The `rooms` style: recursive division of an open floor by walls with doorways.

use std::ops::Range;

use crate::game::maze::Tile;
use crate::game::maze::grid::{Cell, MazeGrid};
use crate::game::rng::StableRng;

const MIN_ROOM_SIZE: usize = 2;

/// A row range and a column range.
type Rectangle = [Range<usize>; 2];

pub fn generate_rooms(grid: &mut MazeGrid, rng: &mut StableRng) {
    grid.iter_interior()
        .for_each(|cell| grid.tiles[cell] = Tile::Floor);
    let max_room_size = rng.sample_range(4, 10);
    let mut pending_rectangles = Vec::from_iter(
        split_rectangle(grid, [1..grid.row_count - 1, 1..grid.column_count - 1], rng)
            .into_iter()
            .flatten(),
    );
    while let Some(rectangle) = pending_rectangles.pop() {
        if rectangle[0].len().max(rectangle[1].len()) > rng.sample_range(4, max_room_size) {
            pending_rectangles.extend(split_rectangle(grid, rectangle, rng).into_iter().flatten());
        }
    }
}

/// Splits the longer side of `rectangle` with a wall and returns the two parts. Returns `None` if
/// no wall position is valid.
fn split_rectangle(
    grid: &mut MazeGrid,
    rectangle: Rectangle,
    rng: &mut StableRng,
) -> Option<[Rectangle; 2]> {
    let axis = usize::from(rectangle[1].len() + rng.sample_index(2) > rectangle[0].len());
    let (split_range, wall_range) = (&rectangle[axis], &rectangle[1 - axis]);
    let get_cell = |line, position| {
        if axis == 0 {
            Cell::new(line, position)
        } else {
            Cell::new(position, line)
        }
    };
    let blocks_doorway = |line| {
        grid.is_floor(get_cell(line, wall_range.start - 1))
            || grid.is_floor(get_cell(line, wall_range.end))
    };
    let candidate_lines = split_range.start + MIN_ROOM_SIZE..split_range.end - MIN_ROOM_SIZE;
    let line = rng.choose_item(
        &candidate_lines
            .filter(|&line| !blocks_doorway(line))
            .collect::<Vec<_>>(),
    )?;

    wall_range
        .clone()
        .for_each(|position| grid.tiles[get_cell(line, position)] = Tile::Wall);
    for _ in 0..rng.sample_range(1, 1 + wall_range.len() / 7) {
        let doorway = rng.sample_range(wall_range.start, wall_range.end - 1);
        for position in doorway
            ..wall_range
                .end
                .min(doorway + 1 + usize::from(rng.sample_bool(25)))
        {
            grid.tiles[get_cell(line, position)] = Tile::Floor;
        }
    }
    Some(
        [split_range.start..line, line + 1..split_range.end].map(|half_range| {
            let mut half = rectangle.clone();
            half[axis] = half_range;
            half
        }),
    )
}
