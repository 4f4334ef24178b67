//! A racetrack solver using depth-first search: it accelerates first, and backtracks when off the road.
//! It prints the first solution within the move limit. To find the shortest, use breadth-first search.

use std::collections::HashMap;

const MOVE_NAMES: [[&str; 3]; 3] = [["BL", "B", "BR"], ["L", "X", "R"], ["AL", "A", "AR"]];

/// A row, a column, and the forward and sideward speeds.
type Car = [i32; 4];

/// Returns the moves in reverse order. `failed` maps each state to the largest budget that failed.
fn find_path(
    left_edges: &[i32],
    car: Car,
    moves_left: usize,
    failed: &mut HashMap<Car, usize>,
) -> Option<Vec<&'static str>> {
    let [row, column, forward, sideward] = car;
    let Some(&left) = left_edges.get(row as usize) else {
        return Some(Vec::new());
    };
    if column < left || column > left + 3 || moves_left <= *failed.get(&car).unwrap_or(&0) {
        return None;
    }
    failed.insert(car, moves_left);
    for acceleration in [1, 0, -1]
        .into_iter()
        .filter(|acceleration| forward + acceleration >= 0)
    {
        for steering in [0, -1, 1] {
            let (speed, drift) = (forward + acceleration, sideward + steering);
            let next = [row + speed, column + drift, speed, drift];
            if let Some(mut moves) = find_path(left_edges, next, moves_left - 1, failed) {
                moves.push(MOVE_NAMES[(acceleration + 1) as usize][(steering + 1) as usize]);
                return Some(moves);
            }
        }
    }
    None
}

fn main() -> std::io::Result<()> {
    let text = std::io::read_to_string(std::io::stdin())?;
    let left_edges: Vec<i32> = text
        .split_whitespace()
        .skip(2)
        .step_by(2)
        .flat_map(str::parse)
        .collect();
    let start = [0, left_edges[0] + 2, 0, 0];
    let mut moves = find_path(
        &left_edges,
        start,
        left_edges.len() / 3,
        &mut HashMap::new(),
    )
    .unwrap_or_default();
    moves.reverse();
    println!("{}", moves.join(" "));
    Ok(())
}
