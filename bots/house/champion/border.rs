//! Estimates the position of the maze's border along one axis.

use std::ops::{Range, RangeInclusive};

use super::terrain::{TerrainEstimator, TerrainWeight};
use crate::game::maze::{SIDE_LENGTH_RANGE, Tile};
use crate::house::map::{CellIndex, KnownMaze, MAP_SIZE};

/// Maximum distance, in lines, from the known floor to a candidate border. More distant lines have
/// too little weight to justify the CPU time.
const MAX_DEPTH: usize = 6;
/// Prior probability that an unobserved line is the border, while the known floor is well below the
/// maximum maze size.
const BASE_PROBABILITY: TerrainWeight = TerrainWeight {
    narrow: 0.0051,
    open: 0.0017,
};
/// Log-odds that each wall cell adds to its line, if the corresponding cell on the nearest floor
/// line is floor.
const WALL_NEXT_TO_FLOOR_LOG_ODDS: TerrainWeight = TerrainWeight {
    narrow: 0.13,
    open: 3.0,
};
/// Log-odds that each wall cell adds to its line, if the corresponding cell on the nearest floor
/// line is not known to be floor.
const WALL_NEXT_TO_OTHER_LOG_ODDS: TerrainWeight = TerrainWeight {
    narrow: 1.55,
    open: 0.043,
};

/// The probability of each line (row or column) along one axis being the maze's border.
pub struct BorderDistribution {
    /// For each line, the probability that it is the border, given that no line closer to the known
    /// floor is. 0 for lines within the known floor.
    pub probabilities: [f32; MAP_SIZE],
    /// Index range of the lines that were evaluated.
    pub lines: Range<usize>,
}

impl BorderDistribution {
    /// Estimates the distribution from the walls in `map`. `floor_lines` and `cross_lines` are the
    /// ranges of lines with known floor on this axis and on the other axis. `get_cell_index` maps a
    /// line on this axis and a line on the other axis to their intersection.
    pub fn estimate_from_map(
        map: &KnownMaze,
        terrain: &TerrainEstimator,
        [floor_lines, cross_lines]: [&RangeInclusive<usize>; 2],
        get_cell_index: impl Fn(usize, usize) -> CellIndex,
    ) -> Self {
        let (first_line, last_line) = (*floor_lines.start(), *floor_lines.end());
        // Number of lines on one side that could still be the border, given the maximum maze size.
        let candidate_count = (SIDE_LENGTH_RANGE.end() - 2)
            .saturating_sub(last_line - first_line)
            .max(1);
        let depth = MAX_DEPTH.min(candidate_count);
        let lines =
            first_line.saturating_sub(depth).max(1)..(last_line + depth + 1).min(MAP_SIZE - 1);
        let [base_probability, floor_log_odds, other_log_odds] = [
            BASE_PROBABILITY,
            WALL_NEXT_TO_FLOOR_LOG_ODDS,
            WALL_NEXT_TO_OTHER_LOG_ODDS,
        ]
        .map(|weight| terrain.interpolate_weight(weight));
        let mut probabilities = [0.0; MAP_SIZE];
        for line in lines.clone().filter(|line| !floor_lines.contains(line)) {
            let edge_line = line.clamp(first_line, last_line);
            let prior = base_probability
                + (1.0 - base_probability)
                    / (candidate_count + 1 - line.abs_diff(edge_line)) as f32;
            let walls = (cross_lines.start() - 1..=cross_lines.end() + 1).filter(|&cross_line| {
                map.get_tile(get_cell_index(line, cross_line)) == Some(Tile::Wall)
            });
            let log_odds: f32 = walls
                .map(|cross_line| {
                    if map.get_tile(get_cell_index(edge_line, cross_line)) == Some(Tile::Floor) {
                        floor_log_odds
                    } else {
                        other_log_odds
                    }
                })
                .sum();
            probabilities[line] = prior / (prior + (1.0 - prior) * (-log_odds).exp());
        }
        Self {
            probabilities,
            lines,
        }
    }
}
