"""Ancestral sampling, all rows at once."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int32

from jaxbn.network.tables import Parents, Probabilities, cell_indices


def sample_codes(
    parents: Parents, tables: Sequence[Probabilities], order: Sequence[int], rows: int, seed: int
) -> Int32[np.ndarray, "rows nodes"]:
    """Each variable has its own random stream, so a longer sample extends a shorter one."""
    streams = np.random.default_rng(seed).spawn(len(tables))
    codes = np.zeros((rows, len(tables)), np.int32, order="F")
    for node in order:
        *parent_shape, arity = tables[node].shape
        configurations = cell_indices(codes, parents[node], parent_shape)
        cumulative = tables[node].reshape(-1, arity).cumsum(axis=1)
        # Scaled by the row's own total, so that rounding cannot reach an impossible last state.
        draws = streams[node].random(rows) * cumulative[configurations, -1]
        for bound in cumulative.T[:-1]:
            codes[:, node] += bound[configurations] <= draws
    return codes
