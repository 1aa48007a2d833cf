"""Coded rows in the layouts that the counting kernels read."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Float64, Int, Int32, UInt16, UInt32, UInt64

from jaxbn.errors import JaxbnError
from jaxbn.pytree import Pytree, require_x64
from jaxbn.scoring.layout import host_arrays

MAX_STATES = 2**16 - 1


class Dataset(Pytree):
    """Complete discrete data. Build it with `from_codes`; the fields are a private layout.

    Equal rows are merged into one weighted row. The shapes still follow only the number of rows
    given, rounded up, so that similar data reuses a compiled program.
    """

    arities: Int32[Array, "*batch nodes"]
    _codes: UInt16[Array, "*batch nodes rows"]
    _weights: Float64[Array, "*batch rows"]
    # Which rows count in each child's family. Empty if they all do.
    _masks: Bool[Array, "*batch masked rows"]
    # The rest is empty unless the weights are whole numbers.
    _repeats: UInt32[Array, "*batch whole_rows"]
    # One-hot codes, 64 rows to a word. Each row of word w counts 2 ** _shifts[w] times.
    _planes: UInt64[Array, "*batch nodes plane_states plane_words"]
    _mask_planes: UInt64[Array, "*batch masked plane_words"]
    _shifts: UInt64[Array, "*batch plane_words"]
    # One-hot codes again, 64 states to a word, and the lane of each variable's first state.
    _tiles: UInt64[Array, "*batch tiles whole_rows"]
    _lanes: Int32[Array, "*batch nodes"]
    # How many rows and plane words precede the padding, and how many words have no shift.
    _extent: Int32[Array, "*batch 3"]
    _total: Float64[Array, "*batch"]
    # The spacing of float64 at a size well beyond any reasonable graph's score.
    _grid: Float64[Array, "*batch"]

    @property
    def nodes(self) -> int:
        return self.arities.shape[-1]

    @classmethod
    def from_codes(
        cls,
        codes: Int[ArrayLike, "rows nodes"],
        arities: Int[ArrayLike, " nodes"] | Sequence[int] | None = None,
        *,
        weights: Float[ArrayLike, " rows"] | Int[ArrayLike, " rows"] | None = None,
        intervened: Bool[ArrayLike, "rows nodes"] | None = None,
    ) -> "Dataset":
        """Build a data set on the host from states numbered 0, 1, ...

        `arities` defaults to each column's largest code plus one. A row that is `intervened`
        on a variable is left out of that variable's own family only.
        """
        require_x64()
        table, states = _checked_codes(np.asarray(codes), arities)
        shares = np.ones(len(table)) if weights is None else np.asarray(weights, np.float64)
        if shares.shape != (len(table),) or not (np.isfinite(shares) & (shares >= 0)).all():
            raise JaxbnError(f"weights must be {len(table)} finite numbers, none negative.")
        if not shares.any():
            raise JaxbnError("every weight is 0. Give at least one row a positive weight.")
        counted = None if intervened is None else ~np.asarray(intervened, bool)
        if counted is not None and counted.shape != table.shape:
            raise JaxbnError(f"intervened has shape {counted.shape}; give it {table.shape}.")
        return cls(*jax.device_put((states, *host_arrays(table, states, shares, counted))))


def stack(datasets: Sequence[Dataset]) -> Dataset:
    """Stack data sets over the same variables along a new first axis, ready for `vmap`.

    Their row counts may differ. Each scores as it would alone.
    """
    require_x64()
    if not datasets:
        raise JaxbnError("there is nothing to stack. Give at least one data set.")
    members = [jax.tree.map(np.asarray, dataset) for dataset in datasets]
    if any(not np.array_equal(member.arities, members[0].arities) for member in members):
        raise JaxbnError(
            "stacked data sets must share their variables and states. "
            "Pass the same arities to Dataset.from_codes for each."
        )
    if any(member._masks.size for member in members):
        members = [_with_masks(member) for member in members]
    if not all(member._repeats.size for member in members):
        members = [_without_planes(member) for member in members]
    return jax.device_put(jax.tree.map(_pad_and_stack, *members))


def _checked_codes(
    table: np.ndarray, arities: Any
) -> tuple[Int[np.ndarray, "rows nodes"], Int32[np.ndarray, " nodes"]]:
    if table.ndim != 2 or table.size == 0 or table.dtype.kind not in "iub":
        raise JaxbnError(
            f"codes must be a non-empty integer array of rows by variables, not {table.dtype} "
            f"of shape {table.shape}. For labelled data, use jaxbn.learn."
        )
    needed = table.max(0).astype(np.int64) + 1
    states = needed if arities is None else np.asarray(arities)
    if states.shape != needed.shape:
        raise JaxbnError(f"arities must hold one number for each of the {len(needed)} variables.")
    wrong = (table.min(0) < 0) | (needed > states) | (states > MAX_STATES)
    if wrong.any():
        column = int(wrong.argmax())
        raise JaxbnError(
            f"column {column} has codes from {table[:, column].min()} to {needed[column] - 1} "
            f"and {states[column]} states. Number its states from 0, using at most {MAX_STATES}."
        )
    return table, states.astype(np.int32)


def _with_masks(data: Dataset) -> Dataset:
    if data._masks.size:
        return data
    return data.replace(
        _masks=np.ones(data._codes.shape, bool),
        _mask_planes=np.full((data.nodes, data._shifts.size), jnp.iinfo(jnp.uint64).max, np.uint64),
    )


def _without_planes(data: Dataset) -> Dataset:
    fields = ("_repeats", "_planes", "_mask_planes", "_shifts", "_tiles")
    return data.replace(**{name: getattr(data, name)[..., :0] for name in fields})


def _pad_and_stack(*arrays: np.ndarray) -> np.ndarray:
    shape = tuple(map(max, zip(*(array.shape for array in arrays), strict=True)))
    stacked = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for index, array in enumerate(arrays):
        stacked[index, ...][tuple(slice(size) for size in array.shape)] = array
    return stacked
