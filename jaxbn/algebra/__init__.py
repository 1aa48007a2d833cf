"""Permutations, bit strings and their product, as groups with vector operations."""
