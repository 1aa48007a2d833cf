"""Order a layered graph from side to side so that few edges cross.

A block is a node, or the straight run of an edge past the layers between its ends. All blocks
share one order, and sifting moves a block to its best place in it (Bachmaier, Brandenburg,
Brunner and Huebner's global sifting). Effort is counted, not timed, so a picture is repeatable.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

Places = Int[np.ndarray, " blocks"]
"""Each block's rank from left to right."""

# Effort is in pairs of segments looked at; moving a block costs a fixed amount on top.
_EFFORT = 120_000_000
_EFFORT_PER_MOVE = 3_000
_MOST_PAIRS = 20_000_000
_MOST_TRIES = 24
_SWEEPS = 8
_FIRST_TEMPERATURE = 1.5
_SMOOTHING_ROUNDS = 40


@dataclass(frozen=True)
class Blocks:
    """`layers` lists the blocks in each layer, and `gaps` the (upper, lower) blocks below it."""

    count: int
    layers: list[Int[np.ndarray, " _members"]]
    gaps: list[Int[np.ndarray, "_segments 2"]]

    @property
    def links(self) -> Int[np.ndarray, "links 2"]:
        """The segments that join two different blocks."""
        segments = np.concatenate([np.empty((0, 2), int), *self.gaps])
        return segments[segments[:, 0] != segments[:, 1]]


def untangle(blocks: Blocks) -> Places:
    """The best order found by annealing from several smooth starts."""
    random = np.random.default_rng(0)
    pairs = sum(4 * len(gap) * int((gap[:, 0] != gap[:, 1]).sum()) for gap in blocks.gaps)
    if pairs > _MOST_PAIRS:
        return _smooth_start(blocks, random)
    sweeps = max(2, _EFFORT // (pairs + _EFFORT_PER_MOVE * blocks.count))
    sifter = _Sifter(blocks)
    tries = []
    for _ in range(np.clip(sweeps // _SWEEPS, 1, _MOST_TRIES)):
        places = _smooth_start(blocks, random)
        for temperature in np.linspace(_FIRST_TEMPERATURE, -0.1, min(sweeps, _SWEEPS)):
            if count_crossings(blocks, places) == 0:
                break
            sifter.sweep(places, temperature, random)
        sifter.sweep(places, 0.0, random)
        slant = np.abs(np.diff(places[blocks.links])).sum()
        tries.append((count_crossings(blocks, places), slant, places))
        if tries[-1][0] == 0:
            break
    return min(tries, key=lambda attempt: attempt[:2])[2]


def count_crossings(blocks: Blocks, places: Places) -> int:
    ends = (places[gap].T for gap in blocks.gaps)
    return sum(
        int(np.count_nonzero((upper[:, None] < upper) & (lower[:, None] > lower)))
        for upper, lower in ends
    )


def _smooth_start(blocks: Blocks, random: np.random.Generator) -> Places:
    """Noise averaged over neighbours until related blocks lie together."""
    here, there = np.concatenate([blocks.links, blocks.links[:, ::-1]]).T
    degree = np.bincount(here, minlength=blocks.count)
    spot = random.random(blocks.count)
    for done in range(2 * _SMOOTHING_ROUNDS):
        spot = (spot + np.bincount(here, spot[there], blocks.count)) / (degree + 1)
        # Averaging alone finds the overall shape, but squeezes each cluster to a point.
        if done >= _SMOOTHING_ROUNDS:
            spot = np.argsort(np.argsort(spot, kind="stable")).astype(float)
    return spot.astype(int)


class _Sifter:
    """For each block, the pairs of segments that cross or uncross when it passes another."""

    def __init__(self, blocks: Blocks) -> None:
        found: list[list[np.ndarray]] = [[np.empty((3, 0), int)] for _ in range(blocks.count)]
        self.neighbours: list[list[int]] = [[] for _ in range(blocks.count)]
        for gap in blocks.gaps:
            slanted = gap[:, 0] != gap[:, 1]
            for near, far in (gap.T, gap.T[::-1]):
                for block, end in zip(near.tolist(), far.tolist(), strict=True):
                    if block == end:
                        # A straight run's far end is level with whichever block it is passing.
                        others = slanted
                        own_end = near[others]
                    else:
                        others = (near != block) & (far != end)
                        own_end = np.full(others.sum(), end)
                        self.neighbours[block].append(end)
                    found[block].append(np.stack([near[others], far[others], own_end]))
        self.pairs = [np.concatenate(parts, axis=1) for parts in found]

    def sweep(self, places: Places, temperature: float, random: np.random.Generator) -> None:
        """Move each block once. When cold, ties go to the place nearest its neighbours."""
        slots = np.arange(len(places))
        for block in random.permutation(len(places)).tolist():
            places -= places > places[block]
            passed, far, own_end = places[self.pairs[block]]
            cost = np.bincount(passed + 1, np.sign(far - own_end), len(places)).cumsum()
            near = [places[other] for other in self.neighbours[block]] or [0]
            cost = cost + np.abs(slots - sum(near) / len(near)) * (0.9 / len(places))
            if temperature > 0:
                cost -= temperature * random.gumbel(size=len(places))
            best = cost.argmin()
            places += places >= best
            places[block] = best
