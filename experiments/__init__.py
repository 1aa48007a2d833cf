"""Paper reproductions and benchmarks. Run each from the repository root with `python -m`."""
