//! `Arbitrary` for the crate's plain data.
