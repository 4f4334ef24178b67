//! Computes quantiles of a stream of values in bounded memory.

/// Two digits bound the relative error at 1/128, and cost 512 bytes per doubling of the maximum
/// value.
const SIGNIFICANT_DIGITS: u8 = 2;

/// A histogram of integer measurements, such as microseconds or KiB.
#[derive(Clone, Debug)]
pub struct Histogram {
    buckets: hdrhistogram::Histogram<u32>,
    max: Option<u64>,
}

impl Default for Histogram {
    fn default() -> Self {
        let buckets =
            hdrhistogram::Histogram::new(SIGNIFICANT_DIGITS).expect("at most five digits");
        Self { buckets, max: None }
    }
}

impl Histogram {
    pub fn add_value(&mut self, x: u64) {
        self.max = self.max.max(Some(x));
        self.buckets
            .record(x)
            .expect("the buckets grow to hold any u64");
    }

    /// Returns the smallest value that at least a fraction `q` of the values do not exceed, rounded
    /// up by less than 1%. The maximum is exact if it is below `u64::MAX`.
    pub fn compute_quantile(&self, q: f64) -> Option<u64> {
        self.max
            .map(|max| self.buckets.value_at_quantile(q).min(max))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn starts_empty_and_preserves_extreme_values() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.compute_quantile(0.5), None);
        histogram.add_value(0);
        histogram.add_value(u64::MAX - 1);
        assert_eq!(
            (
                histogram.compute_quantile(0.0),
                histogram.compute_quantile(1.0)
            ),
            (Some(0), Some(u64::MAX - 1))
        );
    }

    proptest! {
        #![proptest_config(crate::testing::create_proptest_config(256))]

        #[test]
        fn quantiles_are_within_one_percent(
            mut values in prop::collection::vec((any::<u64>(), 0..64).prop_map(|(x, shift)| x >> shift), 1..200),
            q in 0.0..=1.0f64,
        ) {
            let mut histogram = Histogram::default();
            values.iter().for_each(|&x| histogram.add_value(x));
            values.sort_unstable();
            let exact = values[((q * values.len() as f64).ceil() as usize).max(1) - 1];
            prop_assert!(histogram.compute_quantile(q).unwrap().abs_diff(exact) <= exact / 100);
            prop_assert_eq!(histogram.compute_quantile(1.0), values.last().copied());
        }
    }
}
