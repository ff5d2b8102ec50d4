"""The tables and charts of the benchmarks. report.py makes them."""
