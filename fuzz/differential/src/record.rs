//! A case and the driver's answer as one line of text.
//!
//! A line reads `KIND WORDS = ANSWER`. The words are the case's bytes as little-endian 32-bit numbers in
//! hexadecimal, where `*N` stands for N zeros. A line that starts with `device` gives the driver's version,
//! each attribute as `number:value`, and after the `=` the card's name.

use std::fmt::{self, Write};
use std::str::FromStr;

use cuda_params::Limits;
use cuda_params::driver::DriverError;
use cuda_params::raw::CUresult;

/// What the driver did with a case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Answer {
    /// It returned an error code.
    Refused(CUresult),
    /// It returned success, and the result was not looked at.
    Accepted,
    /// It returned success, and the result is the expected one.
    Verified,
    /// It returned success, and the result is wrong in the way told.
    Wrong(String),
    /// The call under test was not made, for the reason told.
    Skipped(String),
}

impl From<Result<(), DriverError>> for Answer {
    fn from(outcome: Result<(), DriverError>) -> Self {
        match outcome {
            Ok(()) => Self::Accepted,
            Err(DriverError::Call { code, .. }) if code != cuda_params::raw::CUDA_ERROR_OUT_OF_MEMORY => {
                Self::Refused(code)
            }
            Err(error) => Self::Skipped(error.to_string()),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(code) => write!(f, "refused {}", code.0),
            Self::Accepted => f.write_str("accepted"),
            Self::Verified => f.write_str("verified"),
            Self::Wrong(how) => write!(f, "wrong {how}"),
            Self::Skipped(why) => write!(f, "skipped {why}"),
        }
    }
}

impl FromStr for Answer {
    type Err = Box<dyn std::error::Error>;

    fn from_str(text: &str) -> crate::Result<Self> {
        Ok(match text.split_once(' ').unwrap_or((text, "")) {
            ("refused", code) => Self::Refused(CUresult(code.parse()?)),
            ("accepted", "") => Self::Accepted,
            ("verified", "") => Self::Verified,
            ("wrong", how) => Self::Wrong(how.to_owned()),
            ("skipped", why) => Self::Skipped(why.to_owned()),
            // A case is written down before it is submitted.
            ("", "") => Self::Wrong("the process died".to_owned()),
            _ => return Err(format!("`{text}` is no answer").into()),
        })
    }
}

/// A case's line, up to where the answer goes.
pub fn case_line(kind: &str, bytes: &[u8]) -> String {
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let mut line = kind.to_owned();
    for run in words.chunk_by(|&a, &b| a == 0 && b == 0) {
        let _ = match run {
            [word] => write!(line, " {word:x}"),
            zeros => write!(line, " *{}", zeros.len()),
        };
    }
    line + " = "
}

/// The bytes that the words of a line stand for.
pub fn case_bytes(words: &str) -> crate::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for word in words.split_whitespace() {
        match word.strip_prefix('*') {
            Some(zeros) => bytes.resize(bytes.len() + 4 * usize::from(zeros.parse::<u8>()?), 0),
            None => bytes.extend(u32::from_str_radix(word, 16)?.to_le_bytes()),
        }
    }
    Ok(bytes)
}

/// The line that tells which device answered.
pub fn device_line(name: &str, limits: &Limits) -> String {
    let attributes: Vec<_> =
        limits.attributes().map(|(which, value)| format!("{}:{value}", which.0)).collect();
    format!("device {} {} = {name}", limits.driver_version, attributes.join(" "))
}

/// The limits in the words of a `device` line.
pub fn device_limits(words: &str) -> crate::Result<Limits> {
    let (version, attributes) = words.split_once(' ').ok_or("a device line has no attributes")?;
    Limits::from_attributes(version.parse()?, |which| {
        let prefix = format!("{}:", which.0);
        let value = attributes.split(' ').find_map(|pair| pair.strip_prefix(&prefix));
        Ok(value.ok_or_else(|| format!("{which:?} was not recorded"))?.parse()?)
    })
}
