//! Applies a solver's answer to a road and determines the run's verdict.

use super::{Acceleration, Car, FINISHED, OFF_ROAD, Road, TOO_SLOW, UNFINISHED};
use crate::game::text::is_blank;
use crate::game::{BotPosition, RunState};
use crate::model::{Fault, RunVerdict, Verdict, format_count};

/// An optional prefix of the answer. The problem statement prints it above the sample answer, and
/// solvers copy it.
const ANSWER_PREFIX: &str = "answer:";

/// The state of one solver's run on a road.
pub struct RacetrackRun<'a> {
    road: &'a Road,
    input: &'a str,
    car: Car,
    accelerations: Vec<Acceleration>,
}

impl<'a> RacetrackRun<'a> {
    pub fn new(road: &'a Road, input: &'a str) -> Self {
        let accelerations = Vec::with_capacity(road.get_move_limit() as usize);
        Self {
            road,
            input,
            car: Car::create_at_start(road),
            accelerations,
        }
    }

    fn apply_token(&mut self, token: &str) -> Option<RunVerdict> {
        let acceleration = match Acceleration::parse_token(token) {
            Ok(acceleration) => acceleration,
            Err(fault) => {
                return Some(RunVerdict::from_fault(
                    Verdict::BAD_REPLY,
                    Some(self.get_move_count() + 1),
                    *fault,
                ));
            }
        };
        self.accelerations.push(acceleration);
        self.car = self.car.apply_acceleration(acceleration);
        if self.car.is_on_road(self.road) {
            None
        } else if self.car.has_finished(self.road) {
            Some(self.create_finish_verdict())
        } else {
            Some(self.create_off_road_verdict())
        }
    }

    fn create_finish_verdict(&self) -> RunVerdict {
        let move_limit = self.road.get_move_limit();
        let verdict = if self.get_move_count() <= move_limit {
            FINISHED
        } else {
            TOO_SLOW
        };
        let move_count_text = format_count(self.accelerations.len(), "move");
        RunVerdict::new(
            verdict,
            format!("reached the end in {move_count_text}; the limit is {move_limit}"),
        )
    }

    fn create_off_road_verdict(&self) -> RunVerdict {
        let Car {
            row,
            column,
            forward_speed,
            sideward_speed,
        } = self.car;
        let road_text = match self.road.get_column_range(row) {
            Some(columns) => format!("is {} to {}", columns.start(), columns.end()),
            None => "starts at row 0".to_owned(),
        };
        let position_text =
            format!("speed ({forward_speed},{sideward_speed}) lands on row {row}, column {column}");
        RunVerdict::new(
            OFF_ROAD,
            format!(
                "move {}: {position_text}; the road {road_text}",
                self.get_move_count()
            ),
        )
    }

    fn create_unfinished_verdict(&self) -> RunVerdict {
        if self.accelerations.is_empty() {
            return RunVerdict::new(UNFINISHED, "the answer is empty");
        }
        let (move_count_text, row, finish_row) = (
            format_count(self.accelerations.len(), "move"),
            self.car.row,
            self.road.get_length(),
        );
        RunVerdict::new(
            UNFINISHED,
            format!(
                "the answer ends after {move_count_text}, on row {row}; the finish is row {finish_row}"
            ),
        )
    }
}

impl RunState for RacetrackRun<'_> {
    fn get_input(&self) -> &[u8] {
        self.input.as_bytes()
    }

    fn apply_reply(&mut self, answer: &str) -> Option<RunVerdict> {
        let mut tokens = answer
            .split(is_blank)
            .filter(|token| !token.is_empty())
            .peekable();
        tokens.next_if(|token| token.eq_ignore_ascii_case(ANSWER_PREFIX));
        let mut run_verdict = tokens
            .clone()
            .find_map(|token| self.apply_token(token))
            .unwrap_or_else(|| self.create_unfinished_verdict());
        // A token of more than two characters is invalid in either letter case, so the lower-case
        // hint does not apply.
        let has_long_token = matches!(run_verdict.fault(), Some(Fault::TokenTooLong { .. }));
        if run_verdict.verdict != FINISHED
            && !has_long_token
            && tokens.any(|token| token.contains(['a', 'b', 'l', 'r']))
        {
            run_verdict.detail = format!("{} ({})", run_verdict.detail, Fault::LowerCase);
            run_verdict.fault.get_or_insert(Box::new(Fault::LowerCase));
        }
        Some(run_verdict)
    }

    fn get_move_count(&self) -> u32 {
        self.accelerations.len() as u32
    }

    fn list_replies(&self) -> Vec<&'static str> {
        self.accelerations
            .iter()
            .map(|acceleration| acceleration.as_str())
            .collect()
    }

    fn compute_path(&self) -> Vec<BotPosition> {
        compute_car_path(self.road, &self.accelerations)
    }
}

pub fn compute_car_path(road: &Road, accelerations: &[Acceleration]) -> Vec<BotPosition> {
    let mut cars = vec![Car::create_at_start(road)];
    for (index, &acceleration) in accelerations.iter().enumerate() {
        cars.push(cars[index].apply_acceleration(acceleration));
    }
    cars.into_iter()
        .map(|car| BotPosition {
            row: car.row,
            column: car.column,
            symbol: '@',
        })
        .collect()
}
