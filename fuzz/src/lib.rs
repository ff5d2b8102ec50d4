//! The properties that the fuzzers check.
