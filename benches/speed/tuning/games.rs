//! Simulated games for the tuning benchmark. Each maps a parameter vector to its Elo loss relative
//! to the optimum. Every parameter is in the range 0 to 1.

/// A synthetic objective function: `loss` returns the Elo loss of a parameter vector.
pub struct SimulatedGame {
    pub name: &'static str,
    pub loss: fn(&[f64]) -> f64,
    /// The start point is on the line from `optimum` through `direction_point`, where the loss
    /// first reaches 60 Elo.
    optimum: &'static [f64],
    direction_point: &'static [f64],
}

impl SimulatedGame {
    pub fn find_start_point(&self) -> Vec<f64> {
        let interpolate = |step: f64| -> Vec<f64> {
            let endpoints = self.optimum.iter().zip(self.direction_point);
            endpoints
                .map(|(optimum, endpoint)| (optimum + step * (endpoint - optimum)).clamp(0.0, 1.0))
                .collect()
        };
        let mut points = (0..=20_000).map(|step| interpolate(f64::from(step) / 10_000.0));
        points
            .find(|point| (self.loss)(point) >= 60.0)
            .expect("the line goes that low")
    }
}

fn compute_quadratic_loss(point: &[f64], optimum: &[f64], curvature: &[f64]) -> f64 {
    let components = point.iter().zip(optimum).zip(curvature);
    components
        .map(|((value, optimum), curvature)| curvature * (value - optimum).powi(2))
        .sum()
}

/// The games that were used to choose the tuner's constants.
pub const FITTED_GAMES: [SimulatedGame; 6] = [
    SimulatedGame {
        name: "bowl",
        loss: |x| {
            compute_quadratic_loss(
                x,
                &[0.3, 0.7, 0.45, 0.6, 0.25, 0.8],
                &[400.0, 250.0, 150.0, 150.0, 100.0, 60.0],
            )
        },
        optimum: &[0.3, 0.7, 0.45, 0.6, 0.25, 0.8],
        direction_point: &[0.55, 0.45, 0.75, 0.3, 0.5, 0.5],
    },
    SimulatedGame {
        name: "cliff",
        loss: |x| {
            let first_parameter_loss = if x[0] > 0.62 {
                400.0
            } else {
                110.0 * (0.62 - x[0])
            };
            first_parameter_loss + compute_quadratic_loss(&x[1..], &[0.4, 0.7], &[300.0, 150.0])
        },
        optimum: &[0.62, 0.4, 0.7],
        direction_point: &[0.25, 0.6, 0.45],
    },
    SimulatedGame {
        name: "dead parameters",
        loss: |x| compute_quadratic_loss(x, &[0.7, 0.3, 0.55, 0.2], &[350.0, 250.0, 200.0, 120.0]),
        optimum: &[0.7, 0.3, 0.55, 0.2, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5],
        direction_point: &[0.45, 0.55, 0.3, 0.5, 0.5, 0.3, 0.7, 0.5, 0.2, 0.5, 0.8, 0.5],
    },
    SimulatedGame {
        name: "acting together",
        loss: |x| {
            let rotated = [x[0] - x[1], x[0] + x[1], x[2] + x[3], x[2] - x[3]];
            compute_quadratic_loss(
                &rotated,
                &[0.1, 1.4, 0.9, -0.4],
                &[700.0, 60.0, 500.0, 50.0],
            )
        },
        optimum: &[0.75, 0.65, 0.25, 0.65],
        direction_point: &[0.35, 0.3, 0.6, 0.35],
    },
    SimulatedGame {
        name: "best on a bound",
        loss: |x| {
            50.0 * (1.0 - x[0])
                + 60.0 * x[1].powf(1.5)
                + compute_quadratic_loss(&x[2..], &[0.6, 0.35, 0.5], &[300.0, 200.0, 100.0])
        },
        optimum: &[1.0, 0.0, 0.6, 0.35, 0.5],
        direction_point: &[0.5, 0.4, 0.4, 0.55, 0.7],
    },
    SimulatedGame {
        name: "lopsided",
        loss: |x| {
            45.0 * ((x[0] + 0.01) / 0.11).ln().powi(2) + 60.0 * ((x[1] + 0.02) / 0.42).ln().powi(2)
        },
        optimum: &[0.1, 0.4],
        direction_point: &[0.35, 0.8],
    },
];

/// The games that were first evaluated after the tuner's constants were fixed.
pub const HELD_OUT_GAMES: [SimulatedGame; 5] = [
    SimulatedGame {
        name: "curved valley",
        loss: |x| 900.0 * (x[1] - x[0] * x[0]).powi(2) + 200.0 * (x[0] - 0.8).powi(2),
        optimum: &[0.8, 0.64],
        direction_point: &[0.3, 0.2],
    },
    SimulatedGame {
        name: "hill on a plain",
        loss: |x| {
            200.0 * (1.0 - (-compute_quadratic_loss(x, &[0.65, 0.3, 0.4], &[6.0, 4.0, 3.0])).exp())
        },
        optimum: &[0.65, 0.3, 0.4],
        direction_point: &[0.45, 0.5, 0.6],
    },
    SimulatedGame {
        name: "sharp peaks",
        loss: |x| {
            110.0 * (x[0] - 0.3).abs() + 80.0 * (x[1] - 0.72).abs() + 50.0 * (x[2] - 0.55).abs()
        },
        optimum: &[0.3, 0.72, 0.55, 0.5, 0.5],
        direction_point: &[0.6, 0.45, 0.3, 0.5, 0.5],
    },
    SimulatedGame {
        name: "some of each",
        loss: |x| {
            let cliff_loss = if x[0] < 0.2 {
                250.0
            } else {
                200.0 * (x[0] - 0.3).powi(2)
            };
            let interaction_loss =
                compute_quadratic_loss(&[x[1] + x[2], x[1] - x[2]], &[1.1, 0.3], &[300.0, 60.0]);
            cliff_loss + interaction_loss + 45.0 * x[3] + 250.0 * (x[4] - 0.65).powi(2)
        },
        optimum: &[0.3, 0.7, 0.4, 0.0, 0.65, 0.5, 0.5, 0.5],
        direction_point: &[0.55, 0.4, 0.5, 0.4, 0.45, 0.5, 0.5, 0.5],
    },
    SimulatedGame {
        name: "twelve that matter",
        loss: |x| {
            compute_quadratic_loss(
                x,
                &[
                    0.3, 0.7, 0.6, 0.35, 0.25, 0.65, 0.4, 0.75, 0.55, 0.3, 0.7, 0.45,
                ],
                &[
                    500.0, 400.0, 300.0, 300.0, 200.0, 200.0, 150.0, 150.0, 100.0, 100.0, 50.0,
                    50.0,
                ],
            )
        },
        optimum: &[
            0.3, 0.7, 0.6, 0.35, 0.25, 0.65, 0.4, 0.75, 0.55, 0.3, 0.7, 0.45,
        ],
        direction_point: &[0.5; 12],
    },
];
