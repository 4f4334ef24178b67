//! The exact solver: a breadth-first search that advances up to 16 car states per operation.
//!
//! `compute_par` returns the minimum move count and `find_optimal_moves` the moves. Each search
//! layer is a list of `StateBatch` bit sets, and `VisitedStates` removes the states that were
//! reached earlier.

mod state_batch;
mod visited;

use self::state_batch::StateBatch;
use self::visited::VisitedStates;
use super::{Acceleration, Road};

/// Returns the minimum move count that finishes `road`, or `None` if it is impassable.
pub fn compute_par(road: &Road) -> Option<u32> {
    list_depth_limits(road)
        .into_iter()
        .find_map(|depth_limit| search_layers(road, depth_limit, |_| {}))
}

/// Returns a move sequence of par length, or `None` if `road` is impassable.
pub fn find_optimal_moves(road: &Road) -> Option<Vec<Acceleration>> {
    let mut layers = list_depth_limits(road)
        .into_iter()
        .find_map(|depth_limit| {
            let mut layers = Vec::new();
            search_layers(road, depth_limit, |layer| layers.push(layer.to_vec())).map(|_| layers)
        })?;
    let last_move = Acceleration {
        forward: 1,
        sideward: 0,
    };
    let mut car = layers
        .pop()?
        .iter()
        .flat_map(|batch| batch.iter_cars(road))
        .find(|car| car.apply_acceleration(last_move).has_finished(road))?;
    let mut accelerations = vec![last_move];
    for layer in layers.iter().rev() {
        let (previous_car, acceleration) = layer
            .iter()
            .filter(|batch| batch.row == car.row - car.forward_speed)
            .flat_map(|batch| batch.iter_cars(road))
            .find_map(|previous_car| {
                Some((
                    previous_car,
                    Acceleration::iter_all()
                        .find(|&step| previous_car.apply_acceleration(step) == car)?,
                ))
            })?;
        accelerations.push(acceleration);
        car = previous_car;
    }
    accelerations.reverse();
    Some(accelerations)
}

/// Returns the depth limits to try, in order. A tight limit prunes nearly every state early, so it
/// costs little on a winding road and avoids enumerating the many speeds possible on a straight
/// road.
fn list_depth_limits(road: &Road) -> [Option<u32>; 3] {
    let min_move_count = Road::compute_min_move_count(road.left_edges.len());
    [
        Some(min_move_count),
        Some(min_move_count + min_move_count / 4),
        None,
    ]
}

/// Calls `on_layer` with the states first reached after 0, 1, 2... moves, until a state can finish.
/// Returns the move count, or `None` if no state finishes within `depth_limit`.
fn search_layers(
    road: &Road,
    depth_limit: Option<u32>,
    mut on_layer: impl FnMut(&[StateBatch]),
) -> Option<u32> {
    // Pad the road with unreachable rows before the start, so that a backward move needs no bounds
    // check.
    let padding_row_count = Road::compute_min_move_count(road.left_edges.len()) as usize + 1;
    let padded_edges = [
        vec![i32::MAX / 2; padding_row_count].as_slice(),
        &road.left_edges,
    ]
    .concat();
    let mut visited = VisitedStates::new(road.left_edges.len());
    let (mut layer, mut next_layer) = (vec![StateBatch::START], Vec::new());
    let mut move_count = 0;
    while !layer.is_empty() {
        on_layer(&layer);
        move_count += 1;
        next_layer.resize(3 * layer.len(), StateBatch::START);
        let mut batch_count = 0;
        for &batch in &layer {
            let (row, speed) = (batch.row, i32::from(batch.speed));
            let first_target_index = (row + speed - 1 + padding_row_count as i32) as u32 as usize;
            let Some(target_edges) = padded_edges.get(first_target_index..first_target_index + 3)
            else {
                return Some(move_count);
            };
            let extrapolated_edge =
                2 * road.left_edges[row as usize] - road.left_edges[(row - speed) as usize];
            let successor_masks = std::array::from_fn(|index| {
                batch.compute_successors(target_edges[index] - extrapolated_edge)
            });
            // Write every batch and overwrite the empty batches, because a branch here would often
            // be mispredicted.
            for (speed, state_mask) in
                (batch.speed - 1..).zip(visited.insert_states(row, speed, successor_masks))
            {
                next_layer[batch_count] = StateBatch {
                    row: row + i32::from(speed),
                    speed,
                    state_mask,
                };
                batch_count += usize::from(state_mask != 0);
            }
        }
        next_layer.truncate(batch_count);
        if let Some(depth_limit) = depth_limit {
            next_layer.retain(|batch| {
                batch.compute_max_row(depth_limit - move_count) >= road.get_length()
            });
        }
        std::mem::swap(&mut layer, &mut next_layer);
    }
    None
}
