"""Code new rows and evidence under the variables of a model, and turn codes back into labels."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from jaxtyping import Int32, Integer

from jaxbn.data.binning import bin_codes
from jaxbn.data.cells import DEFAULT_GAPS, identity, measured_number
from jaxbn.data.options import ReadOptions, check_options
from jaxbn.data.sheet import match_name, objects
from jaxbn.data.table import GAP, Table, Variable
from jaxbn.data.wording import listing
from jaxbn.errors import JaxbnError

if TYPE_CHECKING:
    import pandas as pd

    from jaxbn.data.kinds import Cells


class _Lookup:
    """A variable's codes by label, then by spelling, then by spelling in any case."""

    def __init__(self, variable: Variable) -> None:
        states = list(enumerate(variable.states))
        self._exact = {(type(state), state): code for code, state in states}
        self._spelled = {identity(str(state)): code for code, state in states}
        self._folded: dict[str, int | None] = {}
        for key, code in self._spelled.items():
            folded = str(key).casefold()
            self._folded[folded] = None if folded in self._folded else code

    def find(self, value: Any, decimal: str = ".") -> int | None:
        if not isinstance(value, Hashable):
            return None
        if (type(value), value) in self._exact:
            return self._exact[type(value), value]
        for key in (identity(str(value)), identity(str(value), decimal)):
            if key in self._spelled:
                return self._spelled[key]
        folded = str(key).casefold()
        return self._folded.get(folded if folded in self._folded else _TRUTH.get(folded, folded))


# pandas and spreadsheets turn booleans into numbers and back without asking.
_TRUTH = {"true": "1", "false": "0", "1": "true", "0": "false", "1.0": "true", "0.0": "false"}


def find_state(variable: Variable, value: Any) -> int:
    """The code of a label, of its spelling as text, or of the bin that holds a number."""
    code = _Lookup(variable).find(value)
    if code is not None:
        return code
    number = measured_number(value.item() if isinstance(value, np.generic) else value)
    if variable.cuts is not None and not math.isnan(number):
        return int(bin_codes(np.array([number]), variable.cuts)[0])
    is_gap = value is None or str(value).strip() in DEFAULT_GAPS
    if is_gap and variable.gap_state is not None:
        return variable.gap_state
    raise _unknown_state(variable, value)


def encode(
    data: Any, variables: Sequence[Variable], **reading: Unpack[ReadOptions]
) -> Int32[np.ndarray, "rows nodes"]:
    """Code every row of a path, DataFrame or array. A variable without a column is all gaps."""
    from jaxbn.data.files import open_sheet
    from jaxbn.data.kinds import Cells

    check_options(reading)
    if isinstance(data, Table):
        data = decode(data.codes, data.variables)
    sheet = open_sheet(data, reading)
    names = [variable.name for variable in variables]
    columns = dict(zip(sheet.names, sheet.columns, strict=True))
    others = [name for name in columns if name not in set(names)]
    found = [name if name in columns else match_name(name, others) for name in names]
    if all(name is None for name in found):
        unnamed = (list(range(len(names))), [f"V{place + 1}" for place in range(len(names))])
        if sheet.names not in unnamed:
            raise JaxbnError(
                f"the data's columns ({listing(sheet.names)}) include none of the network's "
                f"variables ({listing(names)}). Name the columns after the variables."
            )
        found = list(sheet.names)
    codes = np.full((sheet.rows, len(names)), GAP, np.int32)
    for node, (variable, name) in enumerate(zip(variables, found, strict=True)):
        if name is not None:
            column = columns[name]
            codes[:, node] = _cell_codes(Cells(column, sheet, reading), variable)[column.codes]
    return codes


def decode(
    codes: Integer[np.ndarray, "rows nodes"], variables: Sequence[Variable]
) -> "pd.DataFrame":
    """The labels of the codes, as categorical columns in which a gap is NaN."""
    import pandas as pd

    def index(labels: Sequence[Hashable]) -> pd.Index:
        inferred = pd.Index(list(labels), tupleize_cols=False)
        mixed = len({type(label) for label in labels}) > 1
        return pd.Index(objects(labels), dtype=object) if mixed else inferred

    codes = np.asarray(codes)
    frame = pd.DataFrame(
        {
            node: pd.Categorical.from_codes(codes[:, node], index(variable.states))
            for node, variable in enumerate(variables)
        }
    )
    frame.columns = index([variable.name for variable in variables])
    return frame


def _cell_codes(cells: "Cells", variable: Variable) -> Int32[np.ndarray, " cells"]:
    written = cells.column.cells
    codes = np.full(len(written), GAP, np.int32)
    if variable.cuts is not None:
        codes = bin_codes(cells.numbers, variable.cuts)
        cells.check_decimal()
    lookup = _Lookup(variable)
    counts = cells.column.counts()
    # As in learning, a stray word among numbers is a gap; a column of words is a mistake.
    measured = counts[codes != GAP].sum() > counts[(codes == GAP) & ~cells.gaps].sum()
    for place in np.flatnonzero((codes == GAP) & (counts > 0)):
        cell = written[place]
        # A state may be spelled like a gap, as NA is in some published networks.
        is_null = cell is None or (isinstance(cell, float) and math.isnan(cell))
        code = None if is_null else lookup.find(cell, cells.decimal)
        if code is None and not cells.gaps[place] and not measured:
            if str(cell).strip() not in DEFAULT_GAPS:
                raise _unknown_state(variable, cell)
        if code is None:
            code = GAP if variable.gap_state is None else variable.gap_state
        codes[place] = code
    return codes


def _unknown_state(variable: Variable, value: Any) -> JaxbnError:
    number = "a number or " * (variable.cuts is not None)
    return JaxbnError(
        f"{variable.name!r} has no state {listing([value])!r}. "
        f"Give {number}one of {listing(variable.states, 12)}."
    )
