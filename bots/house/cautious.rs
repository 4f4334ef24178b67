//! The `cautious` racetrack bot: drives at the highest speed from which it can still stop on the
//! road.

use std::collections::{HashSet, VecDeque};
use std::io::{self, BufRead, Write};

use super::road_protocol::run_solver;
use crate::game::racetrack::{Acceleration, Car, Road};

/// Maximum forward speed, in rows per move. It also bounds the recursion of `can_stop`, which tries
/// three steering values per braking move.
const MAX_SPEED: i32 = 6;

pub fn run_bot(input: &mut dyn BufRead, output: &mut dyn Write, _seed: u64) -> io::Result<()> {
    run_solver(input, output, plan_moves)
}

/// Returns a sequence of safe moves along `road`. The sequence ends before the finish if no safe
/// move makes progress.
pub fn plan_moves(road: &Road) -> Vec<Acceleration> {
    let mut car = Car::create_at_start(road);
    let mut accelerations = Vec::new();
    while !car.has_finished(road) {
        let Some(acceleration) =
            find_forward_move(road, car).or_else(|| find_lateral_move(road, car))
        else {
            break;
        };
        car = car.apply_acceleration(acceleration);
        accelerations.push(acceleration);
    }
    accelerations
}

/// Returns the highest acceleration after which `car` is moving forward and can still stop.
fn find_forward_move(road: &Road, car: Car) -> Option<Acceleration> {
    Acceleration::iter_all().find(|&acceleration| {
        let next_car = car.apply_acceleration(acceleration);
        (1..=MAX_SPEED).contains(&next_car.forward_speed) && can_stop(road, next_car)
    })
}

/// Returns the first move of the shortest sideward sequence, within the current row, to a state in
/// which `find_forward_move` succeeds.
fn find_lateral_move(road: &Road, car: Car) -> Option<Acceleration> {
    let mut visited = HashSet::new();
    let mut queue = VecDeque::from([(car, None)]);
    while let Some((car, first_move)) = queue.pop_front() {
        if find_forward_move(road, car).is_some() {
            return first_move;
        }
        for acceleration in Acceleration::iter_all() {
            let next_car = car.apply_acceleration(acceleration);
            if next_car.forward_speed == 0 && next_car.is_on_road(road) && visited.insert(next_car)
            {
                queue.push_back((next_car, first_move.or(Some(acceleration))));
            }
        }
    }
    None
}

/// Returns whether continuous braking can stop `car` on `road` or take it across the finish.
fn can_stop(road: &Road, car: Car) -> bool {
    if !car.is_on_road(road) {
        return car.has_finished(road);
    }
    let can_stop_after = |sideward| {
        can_stop(
            road,
            car.apply_acceleration(Acceleration {
                forward: -car.forward_speed.signum() as i8,
                sideward,
            }),
        )
    };
    match (car.forward_speed, car.sideward_speed) {
        (0, 0) => true,
        (0, sideward_speed) => can_stop_after(-sideward_speed.signum() as i8),
        _ => [0, -1, 1].into_iter().any(can_stop_after),
    }
}
