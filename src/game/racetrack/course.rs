//! `RacetrackCourse`, the racetrack implementation of `Course`.

use std::sync::Arc;

use super::road::WIDTH;
use super::run::{RacetrackRun, compute_car_path};
use super::{Road, find_optimal_moves};
use crate::game::{Board, BotPosition, Course, CourseSource, RunState};
use crate::model::{Digest, Seat};

/// A road with its precomputed input text, par and style. Clones share the road.
#[derive(Clone)]
pub struct RacetrackCourse {
    road: Arc<Road>,
    text: Arc<str>,
    par: Option<u32>,
    style: &'static str,
}

impl RacetrackCourse {
    pub fn new(road: Road, par: Option<u32>, style: &'static str) -> Self {
        Self {
            text: road.to_text().into(),
            road: Arc::new(road),
            par,
            style,
        }
    }
}

impl Course for RacetrackCourse {
    fn to_text(&self) -> String {
        self.text.to_string()
    }

    fn compute_content_hash(&self) -> u64 {
        // Skip the header line, because its seed does not affect the road.
        Digest::default()
            .with_part(self.text.trim_start_matches(|symbol| symbol != '\n'))
            .to_u64()
    }

    fn get_style(&self) -> &'static str {
        self.style
    }

    fn get_size_category(&self) -> &'static str {
        match self.road.get_length() {
            ..100 => "short",
            100..1000 => "medium",
            _ => "long",
        }
    }

    fn get_par(&self, _seat: Seat) -> Option<u32> {
        self.par
    }

    fn get_move_limit(&self) -> u32 {
        self.road.get_move_limit()
    }

    fn start_run(&self, _seat: Seat) -> Box<dyn RunState + '_> {
        Box::new(RacetrackRun::new(&self.road, &self.text))
    }

    fn build_board(&self) -> Board {
        let rows = self
            .road
            .left_edges
            .iter()
            .map(|&left| (left, ".".repeat(WIDTH as usize)))
            .collect();
        Board {
            rows,
            barrier_symbol: 'o',
            is_scrolling: true,
            view_radius: None,
        }
    }

    fn find_optimal_path(&self, _seat: Seat) -> Vec<BotPosition> {
        find_optimal_moves(&self.road)
            .map(|accelerations| compute_car_path(&self.road, &accelerations))
            .unwrap_or_default()
    }
}

/// A road file is fully specified, so every seed produces the same track.
impl CourseSource for RacetrackCourse {
    fn generate_course(&self, _seed: u64) -> Box<dyn Course> {
        Box::new(self.clone())
    }

    fn is_seed_dependent(&self) -> bool {
        false
    }

    fn format_descriptor(&self) -> String {
        self.to_text()
    }
}
