//! Random choices that favour the edges.

use cuda_params::raw::layout::Constant;

use crate::array_spec::ArraySpec;

/// A seeded source of choices.
pub struct Dice {
    rng: fastrand::Rng,
    /// Cases share a few arrays, because making one costs more than the call under test.
    pub arrays: Vec<ArraySpec>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), arrays: Vec::new() }
    }

    pub fn one_in(&mut self, n: usize) -> bool {
        self.rng.usize(..n) == 0
    }

    pub fn between(&mut self, low: usize, high: usize) -> usize {
        self.rng.usize(low..=high)
    }

    pub fn word(&mut self) -> u32 {
        self.rng.u32(..)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// A number up to `high`, and often one of the two ends.
    pub fn edgy(&mut self, low: usize, high: usize) -> usize {
        let inside = self.between(low, high);
        self.pick(&[low, high, inside, inside, inside])
    }

    /// Zero half of the time, otherwise a number up to `high`.
    pub fn slack(&mut self, high: usize) -> usize {
        if self.one_in(2) { 0 } else { self.between(0, high) }
    }

    pub fn near(&mut self, limit: usize) -> usize {
        limit.wrapping_add_signed(self.pick(&[-2, -1, 0, 0, 0, 1, 1, 2]))
    }

    /// A value that is likely to be wrong where `value` was right.
    pub fn spoil(&mut self, value: usize) -> usize {
        let huge = [value.wrapping_add(1 << 32), self.near(1 << 31), self.near(1 << 32), usize::MAX, 1 << 63];
        let huge = self.pick(&huge);
        let step = self.between(2, 16);
        let below = value.saturating_sub(1);
        let above = value.wrapping_add(1);
        self.pick(&[0, 1, below, below, above, above, value.wrapping_add(step), value / 2, huge])
    }

    pub fn spoil_word(&mut self, value: u32) -> u32 {
        self.spoil(value as usize) as u32
    }

    pub fn bit(&mut self) -> u32 {
        let highest = self.pick(&[10, 31]);
        1 << self.between(0, highest)
    }

    pub fn constant(&mut self, constants: &[Constant]) -> u32 {
        constants[self.rng.usize(..constants.len())].value
    }

    /// A value just past those of a C enum, or far from them.
    pub fn unknown(&mut self, constants: &[Constant]) -> u32 {
        let next = constants.iter().map(|constant| constant.value + 1).max().unwrap_or(0);
        self.pick(&[next, next, next + 1, 0x100 + next, u32::MAX])
    }

    /// How many faults to put into a case.
    pub fn faults(&mut self) -> usize {
        self.pick(&[0, 0, 0, 0, 1, 1, 1, 1, 2])
    }

    /// One of the shared arrays for which `suits` holds.
    pub fn array(&mut self, suits: impl Fn(&ArraySpec) -> bool) -> ArraySpec {
        loop {
            let array = self.arrays[self.rng.usize(..self.arrays.len())];
            if suits(&array) {
                return array;
            }
        }
    }
}
