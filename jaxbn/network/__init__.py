"""Probability tables: fitting, sampling and queries."""
