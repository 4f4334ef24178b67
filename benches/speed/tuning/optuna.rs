//! Simulates the trials that `study.py` requests. The two processes exchange one JSON value per
//! line.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::games::SimulatedGame;
use super::{MATCH_BUDGETS, MatchSimulator, OPPONENT_LOSS};

/// A Python process that runs Optuna studies, with a cache of their results.
pub struct Optuna {
    process: Child,
    replies: BufReader<ChildStdout>,
    /// The best values after each trial, keyed by game, seed and matches per trial. The sampler
    /// does not depend on the budget, so each shorter study is a prefix of the longest study.
    studies: HashMap<(&'static str, u64, u64), Vec<Vec<f64>>>,
}

impl Optuna {
    pub fn spawn_python(python_path: &str) -> Self {
        let mut process = Command::new(python_path)
            .args(["-c", include_str!("study.py")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("OPTUNA_PYTHON names a program");
        Self {
            replies: BufReader::new(process.stdout.take().unwrap()),
            process,
            studies: HashMap::new(),
        }
    }

    /// Returns the parameter values of the best trial within a budget of `match_count` matches.
    pub fn find_best_values(
        &mut self,
        game: &SimulatedGame,
        seed: u64,
        matches_per_trial: u64,
        match_count: u64,
    ) -> Vec<f64> {
        let key = (game.name, seed, matches_per_trial);
        if !self.studies.contains_key(&key) {
            let study = self.run_study(game, seed, matches_per_trial);
            self.studies.insert(key, study);
        }
        self.studies[&key][(match_count / matches_per_trial) as usize - 1].clone()
    }

    fn run_study(
        &mut self,
        game: &SimulatedGame,
        seed: u64,
        matches_per_trial: u64,
    ) -> Vec<Vec<f64>> {
        let trial_count = MATCH_BUDGETS[MATCH_BUDGETS.len() - 1] / matches_per_trial;
        let mut simulator = MatchSimulator::new(game.name, seed);
        let mut values = self.send_request(
            json!({"start": game.find_start_point(), "seed": seed, "trials": trial_count}),
        );
        let mut best_values = Vec::new();
        for trial_number in 1..=trial_count {
            let score_fraction =
                simulator.simulate_matches(matches_per_trial, (game.loss)(&values), OPPONENT_LOSS);
            best_values.push(self.send_request(json!(score_fraction)));
            if trial_number < trial_count {
                values = self.read_values();
            }
        }
        best_values
    }

    fn send_request(&mut self, message: Value) -> Vec<f64> {
        writeln!(self.process.stdin.as_ref().unwrap(), "{message}").unwrap();
        self.read_values()
    }

    fn read_values(&mut self) -> Vec<f64> {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("study.py prints values")
    }
}

impl Drop for Optuna {
    /// `Child::wait` closes the Python process's stdin, which makes it exit.
    fn drop(&mut self) {
        self.process.wait().unwrap();
    }
}
