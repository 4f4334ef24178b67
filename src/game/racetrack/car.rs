//! The car's state and kinematics, and the parsing and formatting of moves.

use super::Road;
use crate::model::{Fault, VelocityAxis};

/// One move's change to the forward and sideward speeds; each component is -1, 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Acceleration {
    pub forward: i8,
    pub sideward: i8,
}

impl Acceleration {
    pub fn iter_all() -> impl Iterator<Item = Self> {
        [1, 0, -1]
            .into_iter()
            .flat_map(|forward| [0, -1, 1].map(|sideward| Self { forward, sideward }))
    }

    pub fn parse_token(token: &str) -> Result<Self, Box<Fault>> {
        if token.chars().nth(2).is_some() {
            return Err(Box::new(Fault::TokenTooLong {
                token: token.into(),
            }));
        }
        let mut acceleration = Self {
            forward: 0,
            sideward: 0,
        };
        for symbol in token.bytes() {
            let (component, is_increase, axis) = match symbol {
                b'A' | b'B' => (
                    &mut acceleration.forward,
                    symbol == b'A',
                    VelocityAxis::Forward,
                ),
                b'L' | b'R' => (
                    &mut acceleration.sideward,
                    symbol == b'R',
                    VelocityAxis::Sideward,
                ),
                _ => continue,
            };
            if *component != 0 {
                return Err(Box::new(Fault::DuplicateAxis {
                    token: token.into(),
                    axis,
                }));
            }
            *component = if is_increase { 1 } else { -1 };
        }
        Ok(acceleration)
    }

    pub fn as_str(self) -> &'static str {
        const TOKENS: [[&str; 3]; 3] = [["BL", "B", "BR"], ["L", "X", "R"], ["AL", "A", "AR"]];
        TOKENS[(self.forward + 1) as usize][(self.sideward + 1) as usize]
    }
}

/// The car's position and velocity, in cells and cells per move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Car {
    pub row: i32,
    pub column: i32,
    pub forward_speed: i32,
    pub sideward_speed: i32,
}

impl Car {
    /// The start column, as an offset from the road's left edge.
    pub(super) const START_OFFSET: i32 = 2;

    pub fn create_at_start(road: &Road) -> Self {
        Self {
            row: 0,
            column: road.left_edges[0] + Self::START_OFFSET,
            forward_speed: 0,
            sideward_speed: 0,
        }
    }

    pub fn apply_acceleration(self, acceleration: Acceleration) -> Self {
        let forward_speed = self.forward_speed + i32::from(acceleration.forward);
        let sideward_speed = self.sideward_speed + i32::from(acceleration.sideward);
        Self {
            row: self.row + forward_speed,
            column: self.column + sideward_speed,
            forward_speed,
            sideward_speed,
        }
    }

    pub fn is_on_road(self, road: &Road) -> bool {
        road.get_column_range(self.row)
            .is_some_and(|columns| columns.contains(&self.column))
    }

    pub fn has_finished(self, road: &Road) -> bool {
        self.row >= road.get_length()
    }
}
