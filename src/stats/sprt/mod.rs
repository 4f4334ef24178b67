//! The sequential probability ratio test (SPRT), which stops a duel as soon as a hypothesis is
//! accepted.
//!
//! `Sprt` holds the hypotheses, on the scale of an `EloModel`, and the error rates. It compares the
//! log-likelihood ratio from `likelihood` with its bounds to produce a `SprtDecision`.

mod likelihood;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

/// The test ends undecided after this many courses if all are draws, because identical
/// deterministic bots always draw.
pub(super) const MAX_DRAW_COUNT: u64 = 200;

/// The scale of the test's two hypotheses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EloModel {
    /// The score advantage divided by its standard deviation, which makes the test's length
    /// independent of the game.
    Normalized,
    /// Standard logistic Elo.
    Logistic,
}

impl EloModel {
    /// Returns the maximum absolute Elo difference for which the likelihood is known to converge
    /// reliably.
    fn get_max_elo(self) -> f64 {
        match self {
            Self::Normalized => 100.0,
            Self::Logistic => 400.0,
        }
    }
}

/// A test of the hypothesis that the first bot's Elo advantage is `elo0` against the hypothesis
/// that it is `elo1`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sprt {
    pub elo0: f64,
    pub elo1: f64,
    /// The probability of `Stronger` when the true advantage is `elo0`.
    pub alpha: f64,
    /// The probability of `NotStronger` when the true advantage is `elo1`.
    pub beta: f64,
    pub model: EloModel,
}

/// The result of a finished sequential test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SprtDecision {
    Stronger,
    NotStronger,
    /// Every course was a draw.
    Undecided,
}

impl Default for Sprt {
    /// Returns settings that need about 200 courses, which is feasible for slow bots. Halving
    /// `elo1` quadruples the course count.
    fn default() -> Self {
        Self {
            elo0: 0.0,
            elo1: 40.0,
            alpha: 0.05,
            beta: 0.05,
            model: EloModel::Normalized,
        }
    }
}

impl Sprt {
    /// Returns an error message for the first invalid setting. The other methods assume valid
    /// settings.
    pub fn validate_settings(&self) -> Result<(), String> {
        let max_elo = self.model.get_max_elo();
        for (name, elo) in [("elo0", self.elo0), ("elo1", self.elo1)] {
            if !(-max_elo..=max_elo).contains(&elo) {
                return Err(format!(
                    "{name} must be from -{max_elo} to {max_elo} in this Elo model, not {elo}"
                ));
            }
        }
        if self.elo0 >= self.elo1 {
            return Err(format!(
                "elo0 ({}) must be less than elo1 ({})",
                self.elo0, self.elo1
            ));
        }
        for (name, rate) in [("alpha", self.alpha), ("beta", self.beta)] {
            if !(rate > 0.0 && rate < 0.5) {
                return Err(format!("{name} must be above 0 and below 0.5, not {rate}"));
            }
        }
        Ok(())
    }

    /// Returns the lower and upper log-likelihood ratios at which the test stops.
    pub fn compute_bounds(&self) -> (f64, f64) {
        (
            self.beta.ln() - (1.0 - self.alpha).ln(),
            (1.0 - self.beta).ln() - self.alpha.ln(),
        )
    }

    /// Returns the log-likelihood ratio of `elo1` to `elo0`, given
    /// [`super::DuelStats::score_counts`].
    pub fn compute_llr(&self, score_counts: [u64; 5]) -> f64 {
        if score_counts == [0; 5] {
            return 0.0;
        }
        likelihood::compute_max_log_likelihood(score_counts, self.model, self.elo1)
            - likelihood::compute_max_log_likelihood(score_counts, self.model, self.elo0)
    }

    /// Returns the decision, or `None` if more courses are needed. Must be called after every
    /// course, in an order that is independent of the results.
    pub fn decide_from_counts(&self, score_counts: [u64; 5]) -> Option<SprtDecision> {
        if let [0, 0, draw_count, 0, 0] = score_counts {
            return (draw_count >= MAX_DRAW_COUNT).then_some(SprtDecision::Undecided);
        }
        self.decide_from_llr(self.compute_llr(score_counts))
    }

    /// Returns whether `score_counts` shows that the first bot's mean score is below one half, with
    /// an error rate of at most `beta`. Under the null hypothesis the statistic is a nonnegative
    /// supermartingale, so by Ville's inequality the rate holds wherever the SPRT stopped.
    pub fn is_deficit_significant(&self, score_counts: [u64; 5]) -> bool {
        const WEIGHTS: [f64; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];
        const DEFICITS: [f64; 5] = [1.0, 0.5, 0.0, -0.5, -1.0];
        let e_values = WEIGHTS.iter().map(|weight| {
            let log_factors = std::iter::zip(score_counts, DEFICITS)
                .map(|(count, deficit)| count as f64 * (weight * deficit).ln_1p());
            log_factors.sum::<f64>().exp()
        });
        e_values.sum::<f64>() / WEIGHTS.len() as f64 >= self.beta.recip()
    }

    pub(super) fn decide_from_llr(&self, llr: f64) -> Option<SprtDecision> {
        let (lower, upper) = self.compute_bounds();
        match llr {
            llr if llr >= upper => Some(SprtDecision::Stronger),
            llr if llr <= lower => Some(SprtDecision::NotStronger),
            _ => None,
        }
    }
}

#[cfg(test)]
mod deficit_tests {
    use super::*;

    #[test]
    fn deficit_is_significant_only_for_one_sided_results() {
        let sprt = Sprt::default();
        assert!(sprt.is_deficit_significant([17, 0, 1, 0, 0]));
        for score_counts in [
            [3, 0, 0, 0, 0],
            [30, 0, 40, 0, 25],
            [0, 0, 1, 0, 17],
            [0; 5],
        ] {
            assert!(
                !sprt.is_deficit_significant(score_counts),
                "{score_counts:?}"
            );
        }
    }
}
