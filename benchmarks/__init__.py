"""Measurements, each run as `python -m benchmarks.NAME` on a quiet machine. See docs/benchmarks.md."""
