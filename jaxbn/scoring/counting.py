"""Three ways to count one family in pure JAX, each the fastest for some size of table."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float64, Int32, Int64

from jaxbn.scoring.dataset import Dataset
from jaxbn.scoring.formulas import Counts

Child = Int32[Array, ""]
Members = Bool[Array, " nodes"]

PLANE_CHILD_STATES = 4
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_Numbering = tuple[Array, Array, Array, Array]


def count_by_planes(data: Dataset, child: Child, members: Members, limit: int) -> Counts:
    """The product of one-hot matrices, packed 64 rows to a word: AND, then popcount.

    For at most `limit` parent configurations and `PLANE_CHILD_STATES` child states.
    """
    configuration = jnp.arange(limit, dtype=jnp.int32)
    rows = ~jnp.zeros((limit, data._shifts.size), jnp.uint64)
    span = jnp.int32(1)
    for _ in range(limit.bit_length() - 1):
        parent, present, members = _pop(members)
        arity = jnp.where(present, data.arities[parent], 1)
        planes = data._planes[parent, configuration // span % arity]
        rows = jnp.where(present, rows & planes, rows)
        span *= arity
    states = data._planes[child, :PLANE_CHILD_STATES]
    if data._masks.size:
        states &= data._mask_planes[child]
    matches = jax.lax.population_count(rows[:, None] & states) << data._shifts
    table = jnp.where((configuration < span)[:, None], matches.sum(-1), 0).astype(jnp.float64)
    return _counts(data, child, table.ravel(), table.sum(1), jnp.log(span.astype(jnp.float64)))


def count_by_histogram(data: Dataset, child: Child, members: Members, limit: int) -> Counts:
    """Scatter the rows into a dense table of at most `limit` cells."""

    def include(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        index, span, left = carry
        parent, _, left = _pop(left)
        return index + span * data._codes[parent], span * data.arities[parent], left

    states = data.arities[child]
    start = data._codes[child].astype(jnp.int32), states, members
    index, span, _ = jax.lax.while_loop(lambda carry: carry[2].any(), include, start)
    cells = jax.ops.segment_sum(_weights(data, child), index, limit)
    configurations = jax.ops.segment_sum(cells, jnp.arange(limit) // states, limit)
    log_span = jnp.log((span // states).astype(jnp.float64))
    return _counts(data, child, cells, configurations, log_span)


def count_by_renumbering(data: Dataset, child: Child, members: Members) -> Counts:
    """Number only the configurations that occur, so that cost follows the rows."""
    rows = data._weights.size
    # A key below this can take one more variable without overflow.
    roomy = 2**63 // 2**16

    def include(carry: _Numbering) -> _Numbering:
        keys, span, log_span, left = carry
        parent, _, left = _pop(left)
        arity = data.arities[parent]
        log_arity = jnp.log(arity.astype(jnp.float64))
        return keys * arity + data._codes[parent], span * arity, log_span + log_arity, left

    def include_and_renumber(carry: _Numbering) -> _Numbering:
        keys, _, log_span, left = jax.lax.while_loop(
            lambda inner: inner[3].any() & (inner[1] < roomy), include, carry
        )
        return _first_equal_row(keys), jnp.int64(rows), log_span, left

    start = jnp.zeros(rows, jnp.int64), jnp.int64(1), jnp.float64(0), members
    configuration, _, log_span, _ = jax.lax.while_loop(
        lambda carry: carry[3].any(), include_and_renumber, start
    )
    cell = _first_equal_row(configuration * data.arities[child] + data._codes[child])
    weights = _weights(data, child)
    cells, configurations = (jax.ops.segment_sum(weights, by, rows) for by in (cell, configuration))
    return _counts(data, child, cells, configurations, log_span)


def _first_equal_row(keys: Int64[Array, " rows"]) -> Int64[Array, " rows"]:
    """For each row, the first row with its key. Hashing does this several times faster than a sort.

    Rows compete for slots, and those that share the winner's key are done. The others try again
    under another hash. Every round settles at least one key, and in practice most of them.
    """
    rows = len(keys)
    bits = rows.bit_length() + 1
    index = jnp.arange(rows, dtype=jnp.int32)

    def settle(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        first, multiplier = carry
        slot = (keys.astype(jnp.uint64) * multiplier >> (64 - bits)).astype(jnp.int32)
        entrant = jnp.where(first < 0, index, rows)
        winner = jnp.full(1 << bits, rows - 1, jnp.int32).at[slot].min(entrant)[slot]
        return jnp.where((first < 0) & (keys[winner] == keys), winner, first), multiplier * _GOLDEN

    start = jnp.full(rows, -1, jnp.int32), jnp.uint64(_GOLDEN)
    first, _ = jax.lax.while_loop(lambda carry: (carry[0] < 0).any(), settle, start)
    return first.astype(jnp.int64)


def _pop(members: Members) -> tuple[Int32[Array, ""], Bool[Array, ""], Members]:
    """The first member, whether there is one, and the rest."""
    first = jnp.argmax(members).astype(jnp.int32)
    return first, members[first], members & (jnp.arange(len(members)) != first)


def _weights(data: Dataset, child: Child) -> Float64[Array, " rows"]:
    return jnp.where(data._masks[child], data._weights, 0) if data._masks.size else data._weights


def _counts(
    data: Dataset,
    child: Child,
    cells: Float64[Array, " cells"],
    configurations: Float64[Array, " configurations"],
    log_configurations: Float64[Array, ""],
) -> Counts:
    states = data.arities[child].astype(jnp.float64)
    return Counts(cells, configurations, states, log_configurations)
