"""The DEBN paper's experiment."""
