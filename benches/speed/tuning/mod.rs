//! Compares the search of `arena tune` with SPSA and Optuna on simulated games.

mod games;
mod optuna;
mod spsa;

use bot_arena::internals::{DuelStats, ParameterRange, TrialOpponent, Tuner};
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use self::games::{FITTED_GAMES, HELD_OUT_GAMES, SimulatedGame};
use self::optuna::Optuna;

/// Tuning budgets in matches. One course is two matches.
const MATCH_BUDGETS: [u64; 2] = [2_000, 4_000];
const SEED_COUNT: u64 = 20;
const OPTUNA_SEED_COUNT: u64 = 4;
const MATCHES_PER_TRIAL: [u64; 3] = [20, 100, 200];
/// Elo loss of the fixed opponent, equal to the loss at every game's start point.
const OPPONENT_LOSS: f64 = 60.0;
const NULL_TUNING_COUNT: u64 = 400;
const NULL_PARAMETER_COUNT: usize = 3;
const VALIDATION_COURSE_COUNT: u64 = 250;

/// Samples match outcomes from a seeded RNG.
struct MatchSimulator(Pcg64);

impl MatchSimulator {
    /// Seeds the RNG from `game` and `seed`, so that its stream differs between games and from the
    /// tuner's stream.
    fn new(game: &str, seed: u64) -> Self {
        let hash = blake3::hash(format!("{game} {seed}").as_bytes());
        Self(Pcg64::from_seed(*hash.as_bytes()))
    }

    /// Returns the fraction of `match_count` matches that a bot with Elo loss `loss` wins against a
    /// bot with `opponent_loss`.
    fn simulate_matches(&mut self, match_count: u64, loss: f64, opponent_loss: f64) -> f64 {
        let win_probability = 1.0 / (1.0 + 10_f64.powf((loss - opponent_loss) / 400.0));
        let wins = (0..match_count).filter(|_| self.0.random_bool(win_probability));
        wins.count() as f64 / match_count as f64
    }
}

pub fn benchmark_tuning() {
    for (title, games) in [
        ("Fitted", &FITTED_GAMES[..]),
        ("Held out", &HELD_OUT_GAMES[..]),
    ] {
        let names = games.iter().map(|game| game.name).join(" | ");
        println!("\n{title}: the Elo still missing, with its standard error");
        println!("| Method | Matches | {names} | Mean |");
        for (method, opponent_count) in [("arena, against itself", 0), ("arena, with --vs", 1)] {
            for match_count in MATCH_BUDGETS {
                print_row(method, match_count, games, SEED_COUNT, |game, seed| {
                    let mut simulator = MatchSimulator::new(game.name, seed);
                    run_tuner(
                        game.loss,
                        &game.find_start_point(),
                        opponent_count,
                        match_count,
                        seed,
                        &mut simulator,
                    )
                });
            }
        }
        for match_count in MATCH_BUDGETS {
            print_row("SPSA", match_count, games, SEED_COUNT, |game, seed| {
                spsa::run_spsa(game, match_count, &mut MatchSimulator::new(game.name, seed))
            });
        }
        print_optuna_rows(games);
    }
    println!(
        "\nWith only dead parameters, a gain was claimed in {} of {NULL_TUNING_COUNT} tunings.",
        (0..NULL_TUNING_COUNT)
            .filter(|&seed| is_false_positive(seed))
            .count()
    );
}

fn print_optuna_rows(games: &[SimulatedGame]) {
    let Ok(python) = std::env::var("OPTUNA_PYTHON") else {
        println!("Optuna is left out; set OPTUNA_PYTHON to a Python that has it.");
        return;
    };
    let mut optuna = Optuna::spawn_python(&python);
    for matches_per_trial in MATCHES_PER_TRIAL {
        let method = format!("Optuna, {matches_per_trial} matches a trial");
        for match_count in MATCH_BUDGETS {
            print_row(
                &method,
                match_count,
                games,
                OPTUNA_SEED_COUNT,
                |game, seed| optuna.find_best_values(game, seed, matches_per_trial, match_count),
            );
        }
    }
}

/// Prints the mean Elo loss of `method` on each of `games`. `search` returns the parameter values
/// that `method` finds for one game and seed.
fn print_row(
    method: &str,
    match_count: u64,
    games: &[SimulatedGame],
    seed_count: u64,
    mut search: impl FnMut(&SimulatedGame, u64) -> Vec<f64>,
) {
    print!("| {method} | {match_count} |");
    let (mut sum, mut sum_of_variances) = (0.0, 0.0);
    for game in games {
        let losses = (0..seed_count).map(|seed| (game.loss)(&search(game, seed)));
        let (mean, variance) = estimate_mean_with_variance(&losses.collect_vec());
        print!(" {mean:.1} ± {:.1} |", variance.sqrt());
        sum += mean;
        sum_of_variances += variance;
    }
    let [mean, standard_error] = [sum, sum_of_variances.sqrt()].map(|sum| sum / games.len() as f64);
    println!(" {mean:.1} ± {standard_error:.1} |");
}

fn estimate_mean_with_variance(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let sum_of_squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, sum_of_squares / (count - 1.0) / count)
}

fn run_tuner(
    loss: fn(&[f64]) -> f64,
    start: &[f64],
    opponent_count: usize,
    match_count: u64,
    seed: u64,
    simulator: &mut MatchSimulator,
) -> Vec<f64> {
    let ranges = start.iter().map(|&start| ParameterRange {
        low: 0.0,
        high: 1.0,
        start,
        is_integer: false,
    });
    let mut tuner = Tuner::new(ranges.collect(), opponent_count, seed);
    loop {
        let round = tuner.generate_round(match_count / 2);
        if round.is_empty() {
            return tuner.get_best_values();
        }
        tuner.record_round(round.into_iter().map(|trial| {
            let opponent_loss = match &trial.opponent {
                TrialOpponent::Values(values) => loss(values),
                TrialOpponent::Opponent(_) => OPPONENT_LOSS,
            };
            let score_fraction = simulator.simulate_matches(2, loss(&trial.values), opponent_loss);
            (trial, score_fraction)
        }));
    }
}

/// Tunes a bot whose parameters have no effect, and returns whether validation on new courses
/// reports a significant gain.
fn is_false_positive(seed: u64) -> bool {
    let loss: fn(&[f64]) -> f64 = |_| 0.0;
    let start = [0.5; NULL_PARAMETER_COUNT];
    let mut simulator = MatchSimulator::new("all dead", seed);
    let tuned_values = run_tuner(loss, &start, 0, MATCH_BUDGETS[0], seed, &mut simulator);
    let mut validation = DuelStats::default();
    for _ in 0..VALIDATION_COURSE_COUNT {
        validation.add_score(simulator.simulate_matches(2, loss(&tuned_values), loss(&start)));
    }
    validation.estimate_elo().is_some_and(|elo| elo.low > 0.0)
}
