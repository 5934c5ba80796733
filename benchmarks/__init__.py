"""Times querykin beside its peers. Run `python -m benchmarks`."""
