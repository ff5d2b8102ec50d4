//! Times the transfers.

fn main() {}
