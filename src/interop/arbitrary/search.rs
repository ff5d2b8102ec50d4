//! Fuzzing in a plain test: seeded inputs, and a failing one made smaller.

use std::fmt::{self, Debug};
use std::panic::{AssertUnwindSafe, catch_unwind};

use arbitrary::{Arbitrary, Unstructured};

use super::Fault;

/// Several times what a request takes.
const INPUT_BYTES: usize = 128;

/// A small request that [`search`] saw fail.
#[derive(Clone)]
#[non_exhaustive]
pub struct Finding<R> {
    /// The request.
    pub request: R,
    /// What the judge said, or `None` if your code panicked.
    pub fault: Option<Fault>,
    message: String,
}

/// Gives `test` so many requests, the same ones in every run. Return `Ok` for those that your code does not support.
///
/// # Errors
/// If `test` gives a fault or panics, the request is made as small as it can be while `test` still fails.
pub fn search<R: for<'a> Arbitrary<'a>>(
    requests: u64,
    mut test: impl FnMut(&R) -> Result<(), Fault>,
) -> Result<(), Box<Finding<R>>> {
    let mut attempt = |input: &[u8]| {
        let request = Unstructured::new(input).arbitrary().ok()?;
        let (fault, message) = match catch_unwind(AssertUnwindSafe(|| test(&request))) {
            Ok(verdict) => verdict.err().map(|fault| (Some(fault), fault.to_string()))?,
            Err(panic) => {
                let text =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                (None, format!("panicked: {}", text.unwrap_or("with no message")))
            }
        };
        Some(Box::new(Finding { request, fault, message }))
    };
    let mut state = 0_u64;
    for _ in 0..requests {
        let input = [(); INPUT_BYTES].map(|()| {
            // Knuth's linear congruential generator, whose high bits are the good ones.
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 56) as u8
        });
        if let Some(finding) = attempt(&input) {
            return Err(shrink(input, finding, attempt));
        }
    }
    Ok(())
}

/// Lowers each byte to the least value that still fails, until none can be lowered.
fn shrink<F>(mut input: [u8; INPUT_BYTES], mut finding: F, mut attempt: impl FnMut(&[u8]) -> Option<F>) -> F {
    loop {
        let before = input;
        for place in 0..INPUT_BYTES {
            let lowered = (0..input[place]).find_map(|byte| {
                let mut lower = input;
                lower[place] = byte;
                Some((lower, attempt(&lower)?))
            });
            (input, finding) = lowered.unwrap_or((input, finding));
        }
        if input == before {
            return finding;
        }
    }
}

impl<R: Debug> fmt::Display for Finding<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\nfor {:?}", self.message, self.request)
    }
}

/// The same as `Display`, since `unwrap` and a test's `?` print this.
impl<R: Debug> Debug for Finding<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<R: Debug> std::error::Error for Finding<R> {}
