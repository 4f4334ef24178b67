//! Random number generation whose output is identical on every platform and in every release.
//!
//! The range and shuffle algorithms of `rand` have changed between versions, so only PCG's raw
//! output is used.

use rand::Rng;
use rand_pcg::Pcg64Mcg;

/// A seeded PCG generator with sampling methods whose results never change between releases.
pub struct StableRng(Pcg64Mcg);

impl StableRng {
    /// Seeds the generator with a hash of `purpose` and `seed`, so that adjacent seeds and
    /// different purposes produce uncorrelated streams.
    pub fn new(purpose: &str, seed: u64) -> Self {
        let mut state = [0; 16];
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(purpose.as_bytes())
            .update(&seed.to_le_bytes())
            .finalize_xof()
            .fill(&mut state);
        Self(Pcg64Mcg::new(u128::from_le_bytes(state)))
    }

    /// Returns a uniform value in `0..bound`. The bias is at most `bound` / 2^64, too small to
    /// justify rejection sampling.
    pub fn sample_index(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    /// Returns a uniform value in `low..=high`.
    pub fn sample_range(&mut self, low: usize, high: usize) -> usize {
        low + self.sample_index(high - low + 1)
    }

    /// Returns `true` with a probability of `percent` / 100.
    pub fn sample_bool(&mut self, percent: usize) -> bool {
        self.sample_index(100) < percent
    }

    /// Returns a random element of `items`, or `None` if `items` is empty.
    pub fn choose_item<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.sample_index(items.len())).copied()
    }

    /// Returns a random element of `items` that satisfies `predicate`, without allocating.
    pub fn choose_matching_item<T: Copy, const N: usize>(
        &mut self,
        items: [T; N],
        predicate: impl Fn(T) -> bool,
    ) -> Option<T> {
        let (mut matching, mut match_count) = (items, 0);
        for item in items {
            matching[match_count] = item;
            match_count += usize::from(predicate(item));
        }
        self.choose_item(&matching[..match_count])
    }
}
