"""Drawings of networks and of runs, and the HTML report."""
