"""`order`: iterated local search over variable orders, with restarts that share one table."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Float64, Int32, PRNGKeyArray, UInt32

from jaxbn.algebra.keys import quick_key
from jaxbn.errors import JaxbnError
from jaxbn.pytree import check_count, check_rate, static
from jaxbn.scoring import bitsets
from jaxbn.search.order.climb import Places, choose, climb, places_by, scores_at
from jaxbn.search.order.graphs import NOISE_ROWS, Graph, disturbed_order, recombine
from jaxbn.search.order.greedy import add_arcs, all_extension_scores, first_shelves
from jaxbn.search.order.growth import Table, grow, new_table
from jaxbn.search.order.table import TOLERANCE
from jaxbn.search.problem import Problem
from jaxbn.search.protocol import Algorithm, State

KNOBS = {}
def T(name, default): return KNOBS.get(name, default)


class Walk(NamedTuple):
    """Where the search stands. A restart ends when `failures` descents in a row gain nothing."""

    place: Places
    chosen: Int32[Array, " nodes"]
    """The table slot of each variable's best set under that order."""
    incumbent: Graph
    """The best graph of this restart."""
    since: Int32[Array, ""]
    """The table's clock when this descent began."""
    failures: Int32[Array, ""]
    restarts: Int32[Array, ""]
    restarts_at_best: Int32[Array, ""]
    record: Float64[Array, ""]
    """The best score of a finished restart."""


class Order(Algorithm):
    """The default search.

    `effort` scales how long it goes on before it stops by itself; `math.inf` leaves the end to a
    time limit or to `evaluations`, a cap on the orders examined. `start` holds the parent sets
    of a first graph, which must obey the constraints. `table_size` is how many parent sets are
    kept for each variable, a multiple of 64; by default it follows the number of variables.
    """

    effort: Float[ArrayLike, "..."] = 1.0
    evaluations: int | Array | None = None
    start: UInt32[ArrayLike, "*batch nodes words"] | None = None
    table_size: int | None = static(default=None)

    def __post_init__(self) -> None:
        if not (isinstance(self.effort, float) and self.effort == math.inf):
            check_rate("effort", self.effort)
        if not isinstance(self.evaluations, jax.Array | None):
            check_count("evaluations", self.evaluations, 1)
        if self.table_size is not None:
            check_count("table_size", self.table_size, 64)
            if self.table_size % 64:
                raise JaxbnError(f"table_size must be a multiple of 64, not {self.table_size}.")

    def init(self, key: PRNGKeyArray, problem: Problem) -> State:
        nodes, required = problem.nodes, problem.constraints.required
        children = jnp.arange(nodes)
        noise = jax.random.uniform(quick_key(key), (nodes + NOISE_ROWS, nodes), jnp.float32)
        bare = Graph(required, problem.family_scores(children, required))
        extended = all_extension_scores(problem, required)
        if self.start is None:
            graph, families = add_arcs(problem, bare, extended, noise[:nodes])
        else:
            parents = jnp.asarray(self.start) | required
            graph = Graph(parents, problem.family_scores(children, parents))
            families = (extended > -jnp.inf).sum() + nodes
        shelves = first_shelves(bare, extended, graph, self._slots(nodes))
        table = new_table(shelves, families + nodes)
        place, zero = disturbed_order(noise[nodes:], graph.parents, jnp.int32(0)), jnp.int32(0)
        walk = Walk(place, choose(table, place), graph, zero, zero, zero, zero, jnp.float64(-jnp.inf))
        return State.blank(problem, cache_slots=0)._replace(
            search=(table, walk),
            parents=graph.parents,
            score=graph.scores.sum(),
            families=table.families,
        )

    def step(self, key: PRNGKeyArray, problem: Problem, state: State) -> State:
        passes = max(1, min(32, 2048 // problem.nodes))
        noise = jax.random.uniform(quick_key(key), (passes, NOISE_ROWS, problem.nodes), jnp.float32)
        stop = state.search[0].clock + 32
        return jax.lax.while_loop(
            lambda carry: (carry[0] < passes) & (carry[1].search[0].clock < stop) & ~carry[1].done,
            lambda carry: (carry[0] + 1, self._pass(noise[carry[0]], problem, carry[1])),
            (0, state),
        )[1]

    def steps(self, problem: Problem) -> int:
        return 100000

    def report(self, state: State) -> dict[str, Array]:
        _, walk = state.search
        return {"restarts": walk.restarts, "restarts_at_best": walk.restarts_at_best}

    def _slots(self, nodes: int) -> int:
        return self.table_size or (128 if nodes <= 12 else 256 if nodes <= 40 else 512 if nodes <= 128 else 256)

    def _pass(self, noise: Array, problem: Problem, state: State) -> State:
        """Grow the table under the current order and climb once. At a peak, begin a new descent."""
        table, walk = state.search
        table, chosen, complete = grow(
            problem, table, walk.place, walk.chosen, walk.incumbent.parents, walk.since, table.clock + jnp.asarray(T("BUD", 1) * problem.nodes).astype(jnp.int32)
        )
        place, chosen, moved = climb(table, walk.place, chosen)
        graph = Graph(table.shelves.sets[jnp.arange(problem.nodes), chosen], scores_at(table, chosen))
        walk = walk._replace(place=place, chosen=chosen)
        walk, graph = jax.lax.cond(
            complete & ~moved,
            lambda: _next_descent(noise, problem, table, walk, graph),
            lambda: (walk, graph),
        )
        evaluations = state.evaluations + 1
        done = (walk.restarts_at_best >= 4 * self.effort) | (evaluations >= 400 * problem.nodes * self.effort)
        if self.evaluations is not None:
            done |= evaluations >= self.evaluations
        return state.keep_best(graph.parents[None], graph.scores.sum()[None])._replace(
            search=(table, walk), evaluations=evaluations, families=table.families, done=done
        )


def _next_descent(
    noise: Array, problem: Problem, table: Table, walk: Walk, peak: Graph
) -> tuple[Walk, Graph]:
    nodes = problem.nodes
    best = recombine(walk.incumbent, peak)
    score = best.scores.sum()
    failures = jnp.where(score > walk.incumbent.scores.sum() + TOLERANCE, 0, walk.failures + 1)
    restart = failures >= T("PAT", 4) * nodes
    kicks = 1 + (noise[4, -1] * jnp.maximum(T("KMIN", 4), nodes / T("KDIV", 8))).astype(jnp.int32)
    place = disturbed_order(noise, best.parents, jnp.where(restart, nodes, kicks))
    if problem.constraints._lineage is not None:
        place = bitsets.positions(problem.constraints.repair(bitsets.positions(place)))
    is_record, ties = score > walk.record + 10 * TOLERANCE, score > walk.record - 10 * TOLERANCE
    walk = Walk(
        place=place,
        chosen=choose(table, place),
        incumbent=best._replace(scores=jnp.where(restart, -jnp.inf, best.scores)),
        since=table.clock + 1,
        failures=jnp.where(restart, 0, failures),
        restarts=walk.restarts + restart,
        restarts_at_best=jnp.where(restart & is_record, 1, walk.restarts_at_best + (restart & ties)),
        record=jnp.where(restart & is_record, score, walk.record),
    )
    return walk, best
