//! The `champion` maze bot: moves to the cell with the best ratio of door probability to path cost.
//!
//! The door is on the border of a rectangle of at most 30x30 cells. `BorderDistribution` assigns
//! each line beyond the known floor a probability of being that border. `CellEstimates` propagates
//! those probabilities through unknown cells, so a region enclosed by explored cells receives none.
//! `TerrainEstimator` adapts the weights to corridors or open areas. A cell's utility depends on
//! the cells visible from it, so the bot passes walls at the greatest distance at which they are
//! visible.

mod border;
mod cell_estimates;
mod terrain;

use std::io::{self, BufRead, Write};

use self::cell_estimates::CellEstimates;
use self::terrain::{TerrainEstimator, TerrainWeight};
use super::map::{BreadthFirstSearch, CellIndex, KnownMaze, get_adjacent_index, list_view_indices};
use super::maze_protocol::run_turn_loop;
use crate::game::maze::{Facing, Move};

/// Weight of the door probability visible from a cell, relative to the potential of the adjacent
/// cells.
const VISIBLE_WEIGHT: TerrainWeight = TerrainWeight {
    narrow: 0.49,
    open: 1.04,
};
/// A cell's utility is divided by its distance to this power. The first step of the distance counts
/// as `FIRST_STEP_COST`.
const DISTANCE_EXPONENT: f32 = 2.7;
const FIRST_STEP_COST: TerrainWeight = TerrainWeight {
    narrow: 0.12,
    open: 0.79,
};
const FORWARD_MOVE_FACTOR: TerrainWeight = TerrainWeight {
    narrow: 1.18,
    open: 0.73,
};
/// Minimum utility of a cell with an unknown neighbour, so that a wrong estimate cannot end the
/// exploration.
const MIN_UTILITY: f32 = 1e-6;

pub fn run_bot(input: &mut dyn BufRead, output: &mut dyn Write, _seed: u64) -> io::Result<()> {
    let (mut map, mut search) = (KnownMaze::new(), BreadthFirstSearch::new());
    let (mut terrain, mut estimates) = (TerrainEstimator::default(), CellEstimates::new());
    run_turn_loop(input, output, |view| {
        let has_new_cells = map.has_unknown_neighbour(map.position);
        map.record_view(view)?;
        if let Some(step) = view.find_move_to_door() {
            return Some(map.apply_move(step));
        }
        if has_new_cells {
            terrain.record_view(view);
            estimates.update_from_map(&map, &terrain);
        }
        // Ignore the facing unless new cells were observed. Each step then increases the best
        // score, so the bot cannot oscillate between two targets.
        let forward_factor = if has_new_cells {
            terrain.interpolate_weight(FORWARD_MOVE_FACTOR)
        } else {
            1.0
        };
        let (visible_weight, first_step_cost) = (
            terrain.interpolate_weight(VISIBLE_WEIGHT),
            terrain.interpolate_weight(FIRST_STEP_COST),
        );
        let scored_routes = search
            .iter_by_distance(&map)
            .filter(|&(cell_index, _)| map.has_unknown_neighbour(cell_index))
            .map(|(cell_index, route)| {
                let cost =
                    (f32::from(route.step_count - 1) + first_step_cost).powf(DISTANCE_EXPONENT);
                let direction_factor = if route.first_move == Move::Up {
                    forward_factor
                } else {
                    1.0
                };
                (
                    compute_utility(&estimates, cell_index, visible_weight) * direction_factor
                        / cost,
                    route,
                )
            });
        let (_, route) =
            scored_routes.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
        Some(map.apply_move(route.first_move))
    })
}

fn compute_utility(estimates: &CellEstimates, cell_index: CellIndex, visible_weight: f32) -> f32 {
    let visible_probability: f32 = list_view_indices(cell_index, Facing::North)
        .iter()
        .map(|&neighbour| estimates.door_probabilities[neighbour])
        .sum();
    let adjacent_potential: f32 = Facing::ALL
        .iter()
        .map(|&facing| estimates.potentials[get_adjacent_index(cell_index, facing)])
        .sum();
    MIN_UTILITY + visible_weight * visible_probability + adjacent_potential
}
