"""Put a connected graph's nodes in layers, and space each layer out."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.optimize import linprog

from jaxbn.pictures.crossings import Blocks, Places, untangle

Edges = Int[np.ndarray, "edges 2"]

_COMPACTNESS = 0.5


@dataclass(frozen=True)
class Layering:
    """The first blocks are the nodes. `runs` maps each edge that passes a layer to its block."""

    edges: Edges
    layer: Int[np.ndarray, " nodes"]
    runs: dict[int, int]
    blocks: Blocks
    places: Places


def arrange(nodes: int, edges: Edges) -> Layering:
    """Layers that make the acyclic `edges` all point down and, in total, as short as can be."""
    spans = _differences(edges, nodes)
    depth = _minimise(spans.sum(axis=0), spans, np.ones(len(edges)))
    layer = np.rint(depth - depth.min()).astype(int)
    layers = [np.flatnonzero(layer == level).tolist() for level in range(layer.max() + 1)]
    gaps: list[list[tuple[int, int]]] = [[] for _ in layers[1:]]
    runs: dict[int, int] = {}
    for edge, (upper, lower) in enumerate(edges.tolist()):
        last = upper
        for level in range(layer[upper] + 1, layer[lower]):
            run = runs.setdefault(edge, nodes + len(runs))
            layers[level].append(run)
            gaps[level - 1].append((last, run))
            last = run
        gaps[layer[lower] - 1].append((last, lower))
    blocks = Blocks(nodes + len(runs), list(map(np.array, layers)), list(map(np.array, gaps)))
    return Layering(edges, layer, runs, blocks, untangle(blocks))


def spread(
    layering: Layering, breadth: Float[np.ndarray, " blocks"]
) -> Float[np.ndarray, " blocks"]:
    """Centres across the layers that keep the order, the edges upright and the whole narrow."""
    blocks, links = layering.blocks, layering.blocks.links
    rows = [members[np.argsort(layering.places[members])] for members in blocks.layers]
    beside = np.concatenate([np.column_stack([row[:-1], row[1:]]) for row in rows])
    beside = np.unique(beside, axis=0)
    apart = breadth[beside].mean(axis=1)
    slant, slack = _differences(links, blocks.count), sparse.eye_array(len(links))
    own, border = sparse.eye_array(blocks.count), np.ones((blocks.count, 1))
    # The unknowns are the centres, each link's slant, and the right border.
    system = sparse.block_array(
        [
            [_differences(beside, blocks.count), None, None],
            [slant, slack, None],
            [-slant, slack, None],
            [own, None, None],
            [-own, None, sparse.coo_array(border)],
        ]
    )
    least = np.concatenate([apart, np.zeros(2 * len(links)), breadth / 2, breadth / 2])
    narrow = _COMPACTNESS * len(rows)
    cost = np.concatenate([np.zeros(blocks.count), np.ones(len(links)), [narrow]])
    centres = _minimise(cost, system, least)[: blocks.count]
    _centre(layering, centres, breadth, beside)
    return centres


def _centre(
    layering: Layering,
    centres: Float[np.ndarray, " blocks"],
    breadth: Float[np.ndarray, " blocks"],
    beside: Int[np.ndarray, "pairs 2"],
) -> None:
    """Among equally good places take the middle, since the solver always takes an end."""
    links = layering.blocks.links
    for block in 2 * list(range(len(layering.layer))):
        joined = np.concatenate([links[links[:, 0] == block, 1], links[links[:, 1] == block, 0]])
        if len(joined):
            left, right = beside[beside[:, 1] == block, 0], beside[beside[:, 0] == block, 1]
            low = (centres[left] + breadth[left] / 2).max(initial=0) + breadth[block] / 2
            high = (centres[right] - breadth[right] / 2).min(initial=np.inf) - breadth[block] / 2
            centres[block] = min(max(np.median(centres[joined]), low), high)


def _differences(pairs: Int[np.ndarray, "pairs 2"], unknowns: int) -> sparse.coo_array:
    """A row for each pair, giving its second unknown minus its first."""
    entries = np.tile([-1.0, 1.0], len(pairs)), (np.arange(len(pairs)).repeat(2), pairs.ravel())
    return sparse.coo_array(entries, shape=(len(pairs), unknowns))


def _minimise(
    cost: Float[np.ndarray, " unknowns"],
    system: sparse.coo_array,
    least: Float[np.ndarray, " rows"],
) -> Float[np.ndarray, " unknowns"]:
    # The simplex method ends on a vertex, which for the layers is whole-numbered.
    return linprog(cost, A_ub=-system, b_ub=-least, method="highs-ds").x
