//! One-dimensional root finding.

const MAX_STEPS: usize = 200;
const TOLERANCE: f64 = 1e-14;

/// Returns the root between `low` and `high` of an increasing `function`, which returns its value
/// and derivative.
///
/// Uses Newton's method, and bisection whenever a Newton step would leave the bracket.
pub fn find_root(
    function: impl Fn(f64) -> (f64, f64),
    mut low: f64,
    mut high: f64,
    initial_guess: f64,
) -> f64 {
    let mut next_x = initial_guess;
    for _ in 0..MAX_STEPS {
        let x = if low < next_x && next_x < high {
            next_x
        } else {
            low.midpoint(high)
        };
        let (value, slope) = function(x);
        if value < 0.0 {
            low = x;
        } else {
            high = x;
        }
        next_x = x - value / slope;
        if (next_x - x).abs().min(high - low) <= TOLERANCE * x.abs().max(1.0) {
            return next_x.max(low).min(high);
        }
    }
    low.midpoint(high)
}
