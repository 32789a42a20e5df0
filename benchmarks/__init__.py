"""Times cyoffload beside its peers: see docs/benchmarks.md."""
