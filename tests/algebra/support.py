"""Drawing from an operator many times, and judging what comes out."""

from collections import Counter
from functools import partial
from itertools import combinations

import jax
import numpy as np
from scipy import stats

from jaxbn.algebra.keys import quick_key

# These programs are small and run once, so optimising them costs more than it saves.
quick_jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


def draws(function, count, *columns):
    """`function(key, *row)` for `count` keys, as NumPy."""

    def batch(*columns):
        keys = jax.random.split(quick_key(jax.random.key(0)), count)
        return jax.vmap(function)(keys, *columns)

    return jax.device_get(quick_jit(batch)(*columns))


def outcomes(rows):
    return [tuple(row) for row in np.asarray(rows).tolist()]


def assert_distributed(samples, weights):
    """A chi-squared test against exact weights, with the rare outcomes pooled."""
    counts = Counter(samples)
    assert all(weights.get(outcome, 0) > 0 for outcome in counts)
    seen = np.array([counts[outcome] for outcome in weights])
    expected = np.array(list(weights.values()), float)
    expected *= seen.sum() / expected.sum()
    common = expected >= 5
    if expected[~common].sum() > 0:
        seen, expected = (np.append(x[common], x[~common].sum()) for x in (seen, expected))
    else:
        seen, expected = seen[common], expected[common]
    assert len(seen) == 1 or stats.chisquare(seen, expected).pvalue > 1e-4


def inverted_pairs(order):
    return {(a, b) for a, b in combinations(np.asarray(order).tolist(), 2) if a > b}


def set_bits(words):
    return {32 * i + bit for i, word in enumerate(words) for bit in range(32) if word >> bit & 1}
