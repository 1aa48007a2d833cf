"""Operations on whole graphs between descents: recombining two, and drawing a disturbed order."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float32, Float64, UInt32

from jaxbn.scoring import bitsets
from jaxbn.search.order.climb import Places, places_by
from jaxbn.search.order.table import TOLERANCE

NOISE_ROWS = 5


class Graph(NamedTuple):
    parents: UInt32[Array, "nodes words"]
    scores: Float64[Array, " nodes"]


def lineage(parents: UInt32[Array, "nodes words"]) -> Bool[Array, "nodes nodes"]:
    """At [v, u], whether u is v or an ancestor of it. Each round doubles the length of paths."""
    nodes = len(parents)

    def double(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        reach, _ = carry
        through = jnp.where(bitsets.unpack(reach, nodes).T[:, None, :], reach[:, :, None], 0)
        further = jax.lax.reduce(through, np.uint32(0), jax.lax.bitwise_or, (0,)).T
        return further, (further != reach).any()

    start = parents | bitsets.singletons(nodes), jnp.bool_(True)
    return bitsets.unpack(jax.lax.while_loop(lambda carry: carry[1], double, start)[0], nodes)


def recombine(old: Graph, new: Graph) -> Graph:
    """Take each part of the new graph that is no worse than the old one's.

    A cycle in a mixture would lie within one strongly connected component of the two graphs'
    union. So each component can come from either graph, and one descent can try many changes.
    """
    reach = lineage(old.parents | new.parents)
    gain = jnp.where(reach & reach.T, new.scores - old.scores, 0).sum(1)
    take = gain > -TOLERANCE / 10
    return Graph(
        jnp.where(take[:, None], new.parents, old.parents), jnp.where(take, new.scores, old.scores)
    )


def disturbed_order(
    noise: Float32[Array, "5 nodes"], parents: UInt32[Array, "nodes words"], kicks: Array
) -> Places:
    """A random topological order in which `kicks` random variables then swap or move."""
    nodes = len(parents)
    reach = lineage(parents)
    # Each variable waits for its slowest ancestor or, in mirror image, hurries for a descendant.
    forward = noise[4, 0] < 0.5
    reach = jnp.where(forward, reach, reach.T)
    delay = jnp.where(reach, noise[0], 0).max(1).astype(jnp.float64) + reach.sum(1) * 2.0**-40
    place = places_by(jnp.where(forward, delay, -delay))

    turn = places_by(noise[1])
    partner = bitsets.positions(turn)[jnp.minimum(turn ^ 1, nodes - 1)]
    swaps = noise[2][turn // 2] < 0.5
    kicked = (turn // 2 < kicks) & (swaps | (turn % 2 == 0))
    return places_by(jnp.where(kicked, jnp.where(swaps, place[partner], noise[3] * (nodes + 1) - 1), place))
