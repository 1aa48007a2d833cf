"""Scores written straight from their definitions, sharing no code with jaxbn."""

from collections import Counter
from math import fsum, lgamma, log, prod

import numpy as np


def family_score(codes, arities, child, parents, name="bdeu", ess=1.0, weights=None, left_out=None):
    cells, totals = Counter(), Counter()
    for number, row in enumerate(np.asarray(codes).tolist()):
        weight = 1.0 if weights is None else float(weights[number])
        if weight > 0 and (left_out is None or not left_out[number][child]):
            configuration = tuple(row[parent] for parent in parents)
            cells[configuration, row[child]] += weight
            totals[configuration] += weight
    states = int(arities[child])
    possible = prod(int(arities[parent]) for parent in parents)
    if name in ("bic", "aic"):
        fit = fsum(n * log(n / totals[configuration]) for (configuration, _), n in cells.items())
        price = log(max(sum(totals.values()), 1)) / 2 if name == "bic" else 1
        return fit - price * possible * (states - 1)
    prior = {"k2": states, "bdeu": ess / possible, "bds": ess / max(len(totals), 1)}[name]
    return fsum(
        [lgamma(prior) - lgamma(prior + n) for n in totals.values()]
        + [lgamma(prior / states + n) - lgamma(prior / states) for n in cells.values()]
    )


def graph_score(codes, arities, parents, name="bdeu", **options):
    """`parents[child, parent]` marks the arcs."""
    return fsum(
        family_score(codes, arities, child, np.flatnonzero(row), name, **options)
        for child, row in enumerate(np.asarray(parents))
    )


def dependent_codes(seed, nodes=8, rows=400, states=3):
    """Columns that each follow up to two others, in shuffled order."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(states, size=(rows, nodes))
    for child in range(1, nodes):
        first, second = rng.integers(child, size=2)
        rule = rng.integers(states, size=(states, states))
        follows = rng.random(rows) < 0.75
        codes[follows, child] = rule[codes[follows, first], codes[follows, second]]
    return codes[:, rng.permutation(nodes)]
