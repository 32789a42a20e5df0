"""Rebuilds real packages with `cyoffload wrap`: see docs/benchmarks.md."""
