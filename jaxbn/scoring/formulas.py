"""Scores as functions of a family's counts. Natural logarithms; higher is better."""

from collections.abc import Callable
from numbers import Real
from typing import NamedTuple

import jax.numpy as jnp
from jax.scipy.special import gammaln, xlogy
from jaxtyping import Array, ArrayLike, Float, Float64

from jaxbn.errors import JaxbnError
from jaxbn.pytree import Pytree, check_rate, static

# The native kernel knows a score by its position here.
SCORE_NAMES = ("bdeu", "k2", "bds", "bic", "aic")


class Counts(NamedTuple):
    """What a score may know of one family: a child and its parents.

    Both arrays are in no particular order and hold any number of zeros, so only their positive
    entries may contribute. Unseen configurations are those missing from `configurations`.
    """

    cells: Float64[Array, " cells"]
    """The weight of the rows with each combination of parent states and child state."""
    configurations: Float64[Array, " configurations"]
    """The weight of the rows with each combination of parent states."""
    states: Float64[Array, ""]
    """The child's number of states."""
    log_configurations: Float64[Array, ""]
    """The logarithm of the number of possible parent configurations, which can be vast."""


ScoreFunction = Callable[[Counts], Float[Array, ""]]


class Score(Pytree):
    """A score by name, or a function of `Counts`. `ess` serves `bdeu` and `bds`."""

    formula: str | ScoreFunction = static(default="bdeu")
    ess: Float[ArrayLike, "*batch"] | int = 1.0

    def __post_init__(self) -> None:
        if not callable(self.formula) and self.formula not in SCORE_NAMES:
            raise JaxbnError(
                f"unknown score {self.formula!r}. Choose from {', '.join(SCORE_NAMES)}."
            )
        if isinstance(self.ess, Real) and self.ess <= 0:
            raise JaxbnError(f"ess must be above 0, not {self.ess!r}. The usual value is 1.")
        check_rate("ess", self.ess)

    def __call__(self, counts: Counts) -> Float64[Array, ""]:
        if callable(self.formula):
            return jnp.asarray(self.formula(counts), jnp.float64)
        total = counts.configurations.sum()
        if self.formula in ("bic", "aic"):
            fit = _sum_of_terms(counts, lambda n: xlogy(n, n), lambda n: xlogy(n, n))
            price = 0.5 * jnp.log(jnp.maximum(total, 1)) if self.formula == "bic" else 1.0
            cost = price * (counts.states - 1)
            # The guard keeps 0 * inf out when the number of configurations overflows.
            return fit - jnp.where(cost > 0, cost * jnp.exp(counts.log_configurations), 0)
        log_ess = jnp.log(jnp.asarray(self.ess, jnp.float64))
        if self.formula == "k2":
            log_prior = jnp.log(counts.states)
        elif self.formula == "bdeu":
            log_prior = log_ess - counts.log_configurations
        else:
            seen = jnp.maximum((counts.configurations > 0).sum(), 1)
            log_prior = log_ess - jnp.log(seen.astype(jnp.float64))
        return _sum_of_terms(
            counts,
            lambda n: _log_rising_factorial(log_prior - jnp.log(counts.states), n),
            lambda n: _log_rising_factorial(log_prior, n),
        )


def _log_rising_factorial(
    log_prior: Float64[Array, ""], counts: Float64[Array, " size"]
) -> Float64[Array, " size"]:
    """lgamma(prior + n) - lgamma(prior), in a form that survives a prior that underflows."""
    prior = jnp.exp(log_prior)
    return gammaln(prior + counts) - gammaln(prior + 1) + log_prior


def _sum_of_terms(
    counts: Counts, of_cell: Callable[[Array], Array], of_configuration: Callable[[Array], Array]
) -> Float64[Array, ""]:
    """The occupied cells' terms less the occupied configurations'.

    A float sum depends on its order, which XLA picks by the size of the batch. Terms are added
    in fixed point, so that a family scores the same in any batch.
    """
    gains = jnp.where(counts.cells > 0, of_cell(counts.cells), 0)
    losses = jnp.where(counts.configurations > 0, of_configuration(counts.configurations), 0)
    largest = jnp.maximum(jnp.abs(gains).max(), jnp.abs(losses).max())
    occupied = 2 * (counts.cells > 0).sum()
    scale = jnp.ldexp(1.0, 62 - jnp.frexp(jnp.maximum(largest * occupied, 1))[1])

    def fixed_sum(terms: Array) -> Array:
        return jnp.round(terms * scale).astype(jnp.int64).sum()

    return (fixed_sum(gains) - fixed_sum(losses)) / scale
