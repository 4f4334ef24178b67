//! Rounding to significant digits.

pub fn round_to_significant_digits(value: f64, digit_count: usize) -> f64 {
    let decimals = digit_count - 1;
    format!("{value:.decimals$e}").parse().unwrap_or(value)
}

/// Rounds `sum` to 14 significant digits, so that sums of the same values in a different order
/// compare equal.
pub fn remove_rounding_error(sum: f64) -> f64 {
    round_to_significant_digits(sum, 14)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn significant_digits_start_at_first_nonzero_digit() {
        assert_eq!(round_to_significant_digits(0.001_234_56, 4), 0.001_235);
        assert_eq!(round_to_significant_digits(-123_456.0, 2), -120_000.0);
    }

    #[test]
    fn rounded_sum_is_independent_of_addition_order() {
        let (ascending_sum, descending_sum) = (0.1 + 0.2 + 0.3, 0.3 + 0.2 + 0.1);
        assert_ne!(ascending_sum, descending_sum);
        assert_eq!(
            remove_rounding_error(ascending_sum),
            remove_rounding_error(descending_sum)
        );
    }
}
