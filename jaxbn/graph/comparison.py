"""How far a learned graph is from a reference."""

import math
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from jaxbn.data.wording import listing
from jaxbn.errors import JaxbnError, JaxbnWarning
from jaxbn.graph.dag import Adjacency, Dag, labelled_arcs
from jaxbn.graph.equivalence import essential_graph
from jaxbn.graph.reading import GraphLike, as_dag


class ArcCounts(NamedTuple):
    """The arc measures of the COMMA paper, which are taken on DAGs."""

    correct: Int[Any, " *batch"]
    reversed: Int[Any, " *batch"]
    added: Int[Any, " *batch"]
    omitted: Int[Any, " *batch"]
    shd: Int[Any, " *batch"]
    relevant: Int[Any, " *batch"]
    erroneous: Int[Any, " *batch"]


@dataclass(frozen=True)
class Comparison:
    """Distances between two graphs. Each name ends in what was compared.

    A precision or recall with no arcs to count is NaN. The six counts are taken on the DAGs, and
    `differences` lists each (parent, child, kind) that is reversed, added or omitted.
    """

    shd_cpdag: int
    precision_cpdag: float
    recall_cpdag: float
    shd_dag: int
    precision_dag: float
    recall_dag: float
    shd_skeleton: int
    precision_skeleton: float
    recall_skeleton: float
    correct: int
    reversed: int
    added: int
    omitted: int
    relevant: int
    erroneous: int
    differences: tuple[tuple[Hashable, Hashable, str], ...] = field(repr=False)

    def __str__(self) -> str:
        lines = [f"{'':9}{'SHD':>5}{'precision':>11}{'recall':>8}"]
        for title in ("CPDAG", "DAG", "skeleton"):
            shd, precision, recall = (
                getattr(self, f"{measure}_{title.lower()}")
                for measure in ("shd", "precision", "recall")
            )
            lines.append(f"{title:9}{shd:5}{precision:11.3f}{recall:8.3f}".replace("nan", "  -"))
        lines.append(
            f"DAG arcs: {self.correct} correct, {self.reversed} reversed, "
            f"{self.added} added, {self.omitted} omitted"
        )
        return "\n".join(lines)


def compare(learned: GraphLike, reference: GraphLike) -> Comparison:
    """Structural Hamming distance (SHD), precision and recall, on CPDAGs, DAGs and skeletons.

    Each graph is a result, a network, a list of (parent, child) pairs or a graph file. Use the
    CPDAG figures to judge a learner: they do not count directions that the data cannot tell.
    """
    ours, theirs = aligned(learned, reference)
    found, true = ours.adjacency, theirs.adjacency
    counts = arc_counts(found, true)._asdict()
    del counts["shd"]
    kinds = _arcs_by_kind(found, true)
    return Comparison(
        *_agreement(*essential_pair(ours, theirs)),
        *_agreement(found, true),
        *_agreement(found | found.T, true | true.T),
        **{name: int(count) for name, count in counts.items()},
        differences=tuple(
            (parent, child, kind)
            for kind in ("reversed", "added", "omitted")
            for parent, child in labelled_arcs(ours.variables, kinds[kind])
        ),
    )


def arc_counts(
    adjacency: Bool[Any, "*batch nodes nodes"], reference: Bool[Any, "... nodes nodes"]
) -> ArcCounts:
    """Count the arcs of each kind, for NumPy or JAX arrays with any leading axes."""
    correct, turned, added, omitted = (
        arcs.sum(axis=(-2, -1)) for arcs in _arcs_by_kind(adjacency, reference).values()
    )
    return ArcCounts(
        correct, turned, added, omitted, turned + added + omitted, correct + turned, added + omitted
    )


def aligned(learned: GraphLike, reference: GraphLike) -> tuple[Dag, Dag]:
    """Both graphs over one list of variables, spelled as in `learned`."""
    ours, theirs = as_dag(learned), as_dag(reference)
    theirs = _respelled(theirs, ours.variables)
    only_ours = _without(ours.variables, theirs.variables)
    only_theirs = _without(theirs.variables, ours.variables)
    # A list of arcs leaves out its isolated variables, so only a stranger on each side is suspect.
    if only_ours and only_theirs:
        names = (
            f"only the learned graph has {listing(map(repr, only_ours))}, "
            f"and only the reference has {listing(map(repr, only_theirs))}"
        )
        if len(only_ours) == len(ours.variables):
            raise JaxbnError(f"the graphs share no variable: {names}. Give both the same names.")
        warnings.warn(
            f"{names}. Each counts as isolated in the other graph; rename any that are the same.",
            JaxbnWarning,
            stacklevel=3,
        )
    variables = (*ours.variables, *only_theirs)
    return as_dag(ours, variables), as_dag(theirs, variables)


def essential_pair(ours: Dag, theirs: Dag) -> tuple[Adjacency, Adjacency]:
    """The essential graphs of two aligned DAGs."""
    # What interventions settle in one graph they settle in the other, or equal DAGs would differ.
    settled = ours.mask(ours._settled + theirs._settled)
    settled |= settled.T
    return essential_graph(ours.adjacency, settled), essential_graph(theirs.adjacency, settled)


def _arcs_by_kind(
    found: Bool[Any, "... nodes nodes"], true: Bool[Any, "... nodes nodes"]
) -> dict[str, Bool[Any, "... nodes nodes"]]:
    found_back, true_back = found.swapaxes(-2, -1), true.swapaxes(-2, -1)
    return {
        "correct": found & true,
        "reversed": found & true_back,
        "added": found & ~true & ~true_back,
        "omitted": true & ~found & ~found_back,
    }


def _agreement(found: Adjacency, true: Adjacency) -> tuple[int, float, float]:
    """SHD, precision and recall, where two edges match if they have the same direction or none."""
    found_marks, true_marks = (np.triu(graph + 2 * graph.T) for graph in (found, true))
    matches = int(np.count_nonzero((found_marks == true_marks) & (true_marks > 0)))
    precision, recall = (
        matches / edges if (edges := int(np.count_nonzero(marks))) else math.nan
        for marks in (found_marks, true_marks)
    )
    return int(np.count_nonzero(found_marks != true_marks)), precision, recall


def _respelled(dag: Dag, variables: tuple[Hashable, ...]) -> Dag:
    """Rename to `variables` where only case or type differs (files hold 1 as "1")."""
    wanted = _by_spelling(_without(variables, dag.variables))
    strangers = _by_spelling(_without(dag.variables, variables))
    return dag.renamed({name: wanted[text] for text, name in strangers.items() if text in wanted})


def _by_spelling(names: list[Hashable]) -> dict[str, Hashable]:
    texts = [str(name).strip().casefold() for name in names]
    uses = Counter(texts)
    return {text: name for text, name in zip(texts, names, strict=True) if uses[text] == 1}


def _without(names: Iterable[Hashable], others: Iterable[Hashable]) -> list[Hashable]:
    unwanted = set(others)
    return [name for name in names if name not in unwanted]
