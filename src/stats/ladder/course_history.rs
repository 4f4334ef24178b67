//! Stores what the rating fit needs from each course: the pairings, and the mean and covariance of
//! the bots' points.

use std::collections::HashMap;

use nalgebra::{DMatrix, DVector};

use super::pairwise_totals::{Pairing, PairwiseTotals};

/// Tolerance for comparing match counts, which are floating-point sums of fractions.
pub const ROUNDING_TOLERANCE: f64 = 1e-9;

/// The results of all recorded courses. Courses with the same pairings share one `CourseBatch`,
/// whose size is bounded.
#[derive(Clone, Debug)]
pub struct CourseHistory {
    pub bot_count: usize,
    pub batches: Vec<CourseBatch>,
    pub pairwise_totals: PairwiseTotals,
    batch_by_digest: HashMap<blake3::Hash, usize>,
    latest_batch_index: usize,
}

impl CourseHistory {
    pub fn new(bot_count: usize) -> Self {
        Self {
            bot_count,
            batches: Vec::new(),
            pairwise_totals: PairwiseTotals::new(bot_count),
            batch_by_digest: HashMap::new(),
            latest_batch_index: 0,
        }
    }

    pub fn add_course(&mut self, points: &[f64]) {
        let bot_count = self.bot_count;
        assert_eq!(
            points.len(),
            bot_count * bot_count,
            "a course has points for every pair of bots"
        );
        let totals: Vec<f64> = (0..bot_count)
            .map(|bot| {
                let row = &points[bot * bot_count..][..bot_count];
                compute_sum(&row[..bot]) + compute_sum(&row[bot + 1..])
            })
            .collect();
        if totals.iter().all(|&total| total == 0.0) {
            return;
        }
        let latest_batch = self.batches.get(self.latest_batch_index);
        if !latest_batch.is_some_and(|batch| batch.has_same_pairings(points, &totals)) {
            self.latest_batch_index = self.find_or_create_batch(extract_pairings(points, &totals));
        }
        let batch = &mut self.batches[self.latest_batch_index];
        batch.add_course(&totals);
        self.pairwise_totals.add_course(&batch.pairings, points);
    }

    /// Returns the index of the batch with `pairings`, creating the batch if necessary.
    fn find_or_create_batch(&mut self, pairings: Vec<Pairing>) -> usize {
        let index = *self
            .batch_by_digest
            .entry(hash_pairings(&pairings))
            .or_insert(self.batches.len());
        if index == self.batches.len() {
            self.batches.push(CourseBatch::new(pairings));
        }
        index
    }
}

/// Sums `values` in four independent accumulators, which is several times faster than sequential
/// addition.
fn compute_sum(values: &[f64]) -> f64 {
    let (chunks, remainder) = values.as_chunks::<4>();
    let mut lanes = [0.0; 4];
    for [a, b, c, d] in chunks {
        lanes = [lanes[0] + a, lanes[1] + b, lanes[2] + c, lanes[3] + d];
    }
    lanes.iter().chain(remainder).sum()
}

/// Returns a course's pairings in a canonical order. Reads only the rows of `points` whose total is
/// positive.
fn extract_pairings(points: &[f64], totals: &[f64]) -> Vec<Pairing> {
    let bot_count = totals.len();
    let mut pairings = Vec::new();
    for bot in (0..bot_count).filter(|&bot| totals[bot] > 0.0) {
        for (opponent, &points_won) in points[bot * bot_count..][..bot_count].iter().enumerate() {
            if points_won == 0.0 || opponent == bot {
                continue;
            }
            let points_lost = points[opponent * bot_count + bot];
            // A pair in which both bots won points appears in both rows; add it from the lower
            // index only.
            if bot < opponent || points_lost == 0.0 {
                pairings.push(Pairing {
                    bot_indices: [bot.min(opponent) as u32, bot.max(opponent) as u32],
                    match_count: points_won + points_lost,
                });
            }
        }
    }
    // Sort in blocks of eight rows, so that reading both matrix elements of each pairing uses whole
    // cache lines.
    pairings.sort_unstable_by_key(
        |&Pairing {
             bot_indices: [a, b],
             ..
         }| (a / 8, b, a),
    );
    pairings.shrink_to_fit();
    pairings
}

fn hash_pairings(pairings: &[Pairing]) -> blake3::Hash {
    let mut bytes = Vec::new();
    for pairing in pairings {
        bytes.extend(pairing.bot_indices()[0].to_le_bytes());
        bytes.extend(pairing.bot_indices()[1].to_le_bytes());
        bytes.extend(
            (pairing.match_count / ROUNDING_TOLERANCE)
                .round()
                .to_le_bytes(),
        );
    }
    blake3::hash(&bytes)
}

/// The aggregated results of the courses that have the same pairings.
#[derive(Clone, Debug)]
pub struct CourseBatch {
    pub pairings: Vec<Pairing>,
    /// The indices of the participating bots, in ascending order. The batch's vectors and matrices
    /// have one row per element.
    pub bot_indices: Vec<usize>,
    pub course_count: f64,
    pub mean_points: DVector<f64>,
    /// Concatenated deviation vectors, whose outer products sum to the scatter not yet in
    /// `accumulated_scatter`.
    deviations: Vec<f64>,
    /// The scatter matrix of earlier courses. It is empty until `deviations` first reaches the size
    /// of this matrix.
    accumulated_scatter: DMatrix<f64>,
}

impl CourseBatch {
    fn new(pairings: Vec<Pairing>) -> Self {
        let mut bot_indices: Vec<usize> = pairings
            .iter()
            .flat_map(|pairing| pairing.bot_indices())
            .collect();
        bot_indices.sort_unstable();
        bot_indices.dedup();
        bot_indices.shrink_to_fit();
        Self {
            pairings,
            course_count: 0.0,
            mean_points: DVector::zeros(bot_indices.len()),
            bot_indices,
            deviations: Vec::new(),
            accumulated_scatter: DMatrix::zeros(0, 0),
        }
    }

    /// Returns whether the course with `points` has exactly this batch's pairings, and no points
    /// from any other pair.
    fn has_same_pairings(&self, points: &[f64], totals: &[f64]) -> bool {
        let bot_count = totals.len();
        for pairing in &self.pairings {
            let [a, b] = pairing.bot_indices();
            let match_count = points[a * bot_count + b] + points[b * bot_count + a];
            if (match_count - pairing.match_count).abs() > ROUNDING_TOLERANCE {
                return false;
            }
        }
        let total_match_count = self.mean_points.sum();
        (compute_sum(totals) - total_match_count).abs() <= ROUNDING_TOLERANCE * total_match_count
    }

    /// Adds one course's per-bot `totals` with Welford's algorithm, which avoids catastrophic
    /// cancellation.
    fn add_course(&mut self, totals: &[f64]) {
        self.course_count += 1.0;
        let weight = (1.0 - 1.0 / self.course_count).sqrt();
        for (mean, &bot) in self.mean_points.iter_mut().zip(&self.bot_indices) {
            let deviation = totals[bot] - *mean;
            *mean += deviation / self.course_count;
            if self.course_count > 1.0 {
                self.deviations.push(weight * deviation);
            }
        }
        if self.deviations.len() >= self.bot_indices.len().pow(2) {
            self.accumulated_scatter = self.compute_scatter_matrix();
            self.deviations.clear();
        }
    }

    /// Returns the sum over courses of the outer product of the points' deviation from their mean.
    pub fn compute_scatter_matrix(&self) -> DMatrix<f64> {
        let bot_count = self.bot_indices.len();
        let pending_count = self.deviations.len() / bot_count;
        let deviations = DMatrix::from_column_slice(bot_count, pending_count, &self.deviations);
        let mut scatter = &deviations * deviations.transpose();
        if !self.accumulated_scatter.is_empty() {
            scatter += &self.accumulated_scatter;
        }
        scatter
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_pairings_use_no_additional_memory() {
        let mut history = CourseHistory::new(3);
        for course_index in 0..1000 {
            let score = f64::from(course_index % 7) / 6.0;
            history.add_course(&[0.0, score, 0.0, 1.0 - score, 0.0, 0.0, 0.0, 0.0, 0.0]);
            history.add_course(&[0.0, score, 0.0, 1.0 - score, 0.0, 1.0, 0.0, 0.0, 0.0]);
        }
        assert_eq!(history.batches.len(), 2);
        for batch in &history.batches {
            assert_eq!(batch.course_count, 1000.0);
            assert!(batch.deviations.len() < 9);
        }
    }
}
