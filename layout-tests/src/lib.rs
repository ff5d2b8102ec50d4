//! Holds Rust layouts against C headers.
