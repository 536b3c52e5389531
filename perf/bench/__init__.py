"""Runs the benchmarks, reports on them and compares their results. Only the command line and its files are public."""
