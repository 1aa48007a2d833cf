"""Learn the structure of discrete Bayesian networks with batched JAX."""
