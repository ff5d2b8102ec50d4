//! How a kernel turns an index into two offsets. The structs have twins in digits.cuh.

use bytemuck::{Pod, Zeroable};

/// Divides numbers below 2^31 by `count`, with a multiplication and a shift.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Divisor {
    pub count: u32,
    magic: u32,
    shift: u32,
}

/// One digit of an index. Its value `i` stands for the position `min(i * step, last)` along an axis.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Digit {
    pub divisor: Divisor,
    step: u32,
    last: u32,
    unused: u32,
    pub strides: [i64; 2],
}

impl Divisor {
    /// `count` is from 1 to 2^31.
    pub fn new(count: usize) -> Self {
        let shift = count.next_power_of_two().ilog2();
        let magic = (((1 << shift) - count) << 32) / count + 1;
        Self { count: count as u32, magic: magic as u32, shift }
    }

    /// Leaves the quotient in `index`, and gives the remainder, as the kernels do.
    pub fn take_digit(&self, index: &mut u32) -> u32 {
        let whole = *index;
        *index = (((u64::from(whole) * u64::from(self.magic)) >> 32) as u32 + whole) >> self.shift;
        whole - *index * self.count
    }
}

impl Digit {
    /// An axis of `length` positions, taken `step` at a time. If those do not come out even, the last group starts
    /// early and overlaps the one before it. So no group is partial.
    pub fn new(length: usize, step: usize, strides: [isize; 2]) -> Self {
        let divisor = Divisor::new(length.div_ceil(step));
        let strides = strides.map(|stride| stride as i64);
        Self { divisor, step: step as u32, last: (length - step) as u32, unused: 0, strides }
    }
}

/// The two offsets of `index`. The first of the `digits` changes fastest.
pub(super) fn locate(digits: &[Digit], mut index: u32) -> [i64; 2] {
    digits.iter().fold([0; 2], |offsets, digit| {
        let position = (digit.divisor.take_digit(&mut index) * digit.step).min(digit.last);
        [0, 1].map(|side| offsets[side] + i64::from(position) * digit.strides[side])
    })
}

/// The bits that are set in any step of one of the two offsets.
pub(super) fn low_bits(digits: &[Digit], offset: usize) -> usize {
    let bits = |digit: &Digit| {
        let step = if digit.divisor.count > 2 { digit.step } else { 0 };
        let stride = digit.strides[offset];
        (stride.wrapping_mul(step.into()) | stride.wrapping_mul(digit.last.into())) as usize
    };
    digits.iter().fold(0, |all, digit| all | bits(digit))
}

#[test]
fn a_divisor_divides() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        let mut draw = || (rng.u32(..1 << 31) >> rng.u32(..31)).max(1);
        let count = draw();
        let number = draw();
        for number in [number, number / count * count, count - 1, (1 << 31) - 1] {
            let mut quotient = number;
            let remainder = Divisor::new(count as usize).take_digit(&mut quotient);
            assert_eq!((quotient, remainder), (number / count, number % count));
        }
    }
}
