"""Labelled DAGs, equivalence classes and comparison metrics."""
