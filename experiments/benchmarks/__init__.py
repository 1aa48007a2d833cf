"""Speed and quality benchmarks. Run them on an otherwise idle machine."""
