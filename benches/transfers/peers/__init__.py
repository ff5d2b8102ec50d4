"""Other libraries on the cases of the benchmarks. frameworks.py runs them."""
