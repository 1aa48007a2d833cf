"""Probability tables as arrays: one axis per parent, then one for the child."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from jaxtyping import Float64, Int, Int64

from jaxbn.data.table import Variable
from jaxbn.errors import JaxbnError
from jaxbn.network.limits import check_table_size

Parents = tuple[tuple[int, ...], ...]
"""Each variable's parents, in the order of its table's axes."""

Probabilities = Float64[np.ndarray, "*parent_states states"]

# Other programs write thirds as 0.33 or 0.333.
_ROUNDING_TOLERANCE = 0.02
_FLOAT_TOLERANCE = 1e-12


def cell_indices(
    codes: Int[np.ndarray, "rows nodes"], columns: Sequence[int], shape: Sequence[int]
) -> Int64[np.ndarray, " rows"]:
    """Where each row falls in a flattened table whose axes are `columns`."""
    cells = np.zeros(len(codes), np.int64)
    for column, size in zip(columns, shape, strict=True):
        cells = cells * size + codes[:, column]
    return cells


def checked_table(child: Variable, parents: Sequence[Variable], values: object) -> Probabilities:
    """A read-only copy whose rows sum to one. Rows that already do keep every bit."""
    shape = tuple(len(variable.states) for variable in (*parents, child))
    check_table_size(child.name, shape)
    table = np.array(values, np.float64, order="C")
    if table.shape != shape:
        raise JaxbnError(
            f"the table of {child.name!r} has shape {table.shape}, but its parents and states "
            f"need {shape}. Give one probability per state and parent configuration."
        )
    totals = table.sum(axis=-1, keepdims=True)
    valid = (table >= 0).all(axis=-1) & (np.abs(totals[..., 0] - 1) <= _ROUNDING_TOLERANCE)
    if not valid.all():
        row = np.unravel_index(np.argmin(valid), shape[:-1])
        given = ", ".join(
            f"{parent.name}={parent.states[code]}"
            for parent, code in zip(parents, row, strict=True)
        )
        raise JaxbnError(
            f"the probabilities of {child.name!r}{' given ' + given if given else ''} are "
            f"{', '.join(f'{value:g}' for value in table[row][:8])} (sum {table[row].sum():g}). "
            "Make them non-negative and sum to 1."
        )
    table /= np.where(np.abs(totals - 1) > _FLOAT_TOLERANCE, totals, 1.0)
    table.flags.writeable = False
    return table


def check_families(schema: Sequence[Variable], parents: Sequence[Sequence[int]]) -> None:
    if not schema:
        raise JaxbnError("the network has no variables. Give it at least one.")
    _refuse_repeats([variable.name for variable in schema], "the network", "variable")
    for variable, family in zip(schema, parents, strict=True):
        if not variable.states:
            raise JaxbnError(f"{variable.name!r} has no states. Give it at least one.")
        _refuse_repeats(variable.states, repr(variable.name), "state")
        _refuse_repeats([schema[node].name for node in family], repr(variable.name), "parent")


def _refuse_repeats(labels: Sequence[Hashable], owner: str, kind: str) -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise JaxbnError(f"{owner} has the {kind} {label!r} {count} times. Keep one.")
