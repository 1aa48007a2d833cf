"""The search problem, the scan that runs it, and a file per algorithm. Arrays only."""
