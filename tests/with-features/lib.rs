//! Turns features on for the benchmarks, tests and examples, so that they need no flag.
