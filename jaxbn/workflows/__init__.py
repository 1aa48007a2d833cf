"""The host side: labels in, batches of runs, labels out."""
