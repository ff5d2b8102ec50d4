//! Counts verdicts, since a fuzzer whose requests are all refused tests nothing.

use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::sync::{Mutex, Once};

use arbitrary::Unstructured;
use cuda_params::Error;

use crate::Property;

/// How many requests the crate accepted and refused.
#[derive(Debug, Default)]
pub struct Tally {
    accepted: u64,
    refused: u64,
    /// How often each part of the crate that a property keeps count of was reached.
    reached: BTreeMap<String, u64>,
}

impl Tally {
    /// Holds one input to `property`.
    pub fn run(&mut self, property: Property, input: &[u8]) {
        property(&mut Unstructured::new(input), self).expect("every input makes a request");
    }

    /// The percentage of requests that were accepted.
    pub fn percent_accepted(&self) -> u64 {
        (100 * self.accepted).checked_div(self.accepted + self.refused).unwrap_or(0)
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.accepted += other.accepted;
        self.refused += other.refused;
    }

    pub(crate) fn reach(&mut self, part: String) {
        *self.reached.entry(part).or_default() += 1;
    }

    /// Counts a verdict. A refusal must be the crate's own, not the driver's, and read as one line.
    #[track_caller]
    pub(crate) fn note<T>(&mut self, verdict: Result<T, impl Into<Error>>) -> Option<T> {
        match verdict.map_err(Into::into) {
            Ok(value) => {
                self.accepted += 1;
                Some(value)
            }
            Err(Error::Driver(error)) => panic!("the checks passed, but {error}"),
            Err(refusal) => {
                let text = refusal.to_string();
                assert!(
                    text.contains("; ") && !text.contains(['\n', '{', '}']),
                    "no one-line fix in {text:?}"
                );
                self.refused += 1;
                None
            }
        }
    }

    /// Counts a verdict that the reference has foretold: `expected` is `None` for a refusal.
    #[track_caller]
    pub(crate) fn agree<T: Debug, M: Debug>(
        &mut self,
        verdict: Result<T, impl Into<Error>>,
        expected: Option<M>,
    ) -> Option<(T, M)> {
        let verdict = verdict.map_err(Into::into);
        assert_eq!(
            verdict.is_ok(),
            expected.is_some(),
            "got {verdict:?}, but the reference has {expected:?}"
        );
        self.note(verdict).zip(expected)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "accepted {}% of {} requests", self.percent_accepted(), self.accepted + self.refused)?;
        self.reached.iter().try_for_each(|(part, count)| write!(f, "\nreached {count:7} times: {part}"))
    }
}

/// The body of a libFuzzer target. The tally is printed when the process exits.
pub fn fuzz(property: Property, input: &[u8]) {
    static TALLY: Mutex<Tally> = Mutex::new(Tally { accepted: 0, refused: 0, reached: BTreeMap::new() });
    static REGISTER: Once = Once::new();

    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }

    extern "C" fn report() {
        // After a finding, the lock is still held.
        if let Ok(tally) = TALLY.try_lock() {
            eprintln!("{tally}");
        }
    }

    REGISTER.call_once(|| _ = atexit(report));
    TALLY.lock().expect("a finding ends the process").run(property, input);
}
