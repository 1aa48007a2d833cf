"""Improving an order: one dense pass values every move of a variable to another place."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Float64, Int32, Shaped, UInt64

from jaxbn.scoring import bitsets
from jaxbn.search.order.growth import Table
from jaxbn.search.order.table import TOLERANCE, first_clear

Places = Int32[Array, " nodes"]
"""An order, as each variable's position."""


class Moves(NamedTuple):
    """Each variable's best move."""

    gain: Float64[Array, " nodes"]
    target: Int32[Array, " nodes"]
    """The variable goes just before the one now in this position."""
    independent: Bool[Array, " nodes"]
    """The move gains, and no better move touches a family that it touches."""


def places_by(keys: Float[Array, " nodes"]) -> Places:
    """Rank variables by their keys. Counting beats sorting at these sizes."""
    index = jnp.arange(len(keys))
    before = (keys < keys[:, None]) | ((keys == keys[:, None]) & (index < index[:, None]))
    return before.sum(1, dtype=jnp.int32)


def choose(table: Table, place: Places) -> Int32[Array, " nodes"]:
    """The slot of each variable's best set among its predecessors."""
    late = (place[:, None] > place)[:, None, :]
    return first_clear(_union(jnp.where(late, table.holders, 0)), axis=0)


def scores_at(table: Table, slots: Int32[Array, "*batch nodes"]) -> Float64[Array, "*batch nodes"]:
    scores = table.shelves.scores
    rows = jnp.arange(len(scores), dtype=jnp.int32) * scores.shape[1]
    return scores.ravel().at[rows + slots].get(mode="promise_in_bounds")


def survey(table: Table, place: Places, chosen: Int32[Array, " nodes"]) -> Moves:
    """Value all moves. Below, x is the variable that moves and t a position in the order."""
    nodes = len(place)
    variables = jnp.arange(nodes, dtype=jnp.int32)
    order = bitsets.positions(place)
    current = scores_at(table, chosen)

    # from_here[t, :, v]: v's sets with a member at t or later.
    holders = table.holders[order]
    from_here = _running(jnp.bitwise_or, jnp.pad(holders, ((0, 1), (0, 0), (0, 0))), reverse=True)
    own_slots = first_clear(from_here, axis=1)

    # What each variable v scores once the variable at t has crossed it.
    late = (variables[:, None] > place)[:, None, :]
    one_late = _union(jnp.where(late, holders, 0))
    two_late = _union(jnp.where(late, holders & from_here[1:], 0))
    ruled_out = jnp.where(late, two_late | (one_late & ~holders), one_late | holders)
    change = scores_at(table, first_clear(ruled_out, axis=1)) - current

    # passing[t, x]: what the variable at t gains by coming before x, not after it.
    passing = jnp.where(late[:, 0], -change, change)[place].T[order]
    passed = _running(jnp.add, jnp.pad(passing, ((1, 0), (0, 0))))
    gains = scores_at(table, own_slots) + passed - (current + passed[place, variables])
    gain = gains.max(0)
    targets = jnp.arange(nodes + 1, dtype=jnp.int32)[:, None]
    target = jnp.where(gains == gain, targets, nodes).min(0)

    crossed = (place[:, None] < target) != (place[:, None] < place)
    new_parents = table.shelves.sets[variables, own_slots[target, variables]]
    touched = (crossed & (passing[place] != 0)) | bitsets.unpack(new_parents, nodes).T
    touched |= np.eye(nodes, dtype=bool)
    # The two ends of an arc often offer the very same gain, so position breaks ties.
    priority = jnp.where(gain > TOLERANCE, gain * (1 + 1e-12 * place), 0)
    claims = jnp.where(touched, priority, 0).max(1, keepdims=True)
    return Moves(gain, target, (priority > 0) & (~touched | (claims == priority)).all(0))


def climb(
    table: Table, place: Places, chosen: Int32[Array, " nodes"]
) -> tuple[Places, Int32[Array, " nodes"], Bool[Array, ""]]:
    """Make the independent moves at once: the new order, its choices and whether it is better."""
    moves = survey(table, place, chosen)
    promised = scores_at(table, chosen).sum() + moves.gain.max() - TOLERANCE / 2

    def attempt(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        moving = carry[0]
        moved = places_by(jnp.where(moving, moves.target - 1 + (place + 1) / (len(place) + 2), place))
        choices = choose(table, moved)
        # Moves can still spoil each other through a set not yet in use. Then make only the best.
        spoiled = (scores_at(table, choices).sum() < promised) & (moving.sum() > 1)
        return spoiled & (jnp.arange(len(place)) == moves.gain.argmax()), moved, choices

    start = moves.independent, place, chosen
    _, place, chosen = jax.lax.while_loop(lambda carry: carry[0].any(), attempt, start)
    return place, chosen, moves.independent.any()


def _union(masks: UInt64[Array, "many blocks nodes"]) -> UInt64[Array, "blocks nodes"]:
    return jax.lax.reduce(masks, np.uint64(0), jax.lax.bitwise_or, (0,))


def _running(
    combine: Callable[[Array, Array], Array], rows: Shaped[Array, "..."], reverse: bool = False
) -> Shaped[Array, "..."]:
    """Accumulate along the first axis. A loop is fastest on a CPU; elsewhere each step is a launch."""
    if jax.default_backend() != "cpu":
        return jax.lax.associative_scan(combine, rows, reverse=reverse)

    def step(total: Array, row: Array) -> tuple[Array, Array]:
        return (combine(total, row),) * 2

    return jax.lax.scan(step, jnp.zeros_like(rows[0]), rows, reverse=reverse)[1]
