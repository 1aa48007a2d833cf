"""Read what a user gives as a table of codes."""

import warnings
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from jaxtyping import Bool, Float64, Int32

from jaxbn.data.choices import Choices
from jaxbn.data.delimited import rows_equal_to
from jaxbn.data.design import named_column, read_interventions, read_weights
from jaxbn.data.files import open_sheet
from jaxbn.data.gaps import informative_gaps
from jaxbn.data.kinds import Cells, Kind, guess_kind
from jaxbn.data.limits import check_variables
from jaxbn.data.notes import ColumnReport, column_notes, design_notes
from jaxbn.data.options import ReadOptions, check_options
from jaxbn.data.sheet import Sheet
from jaxbn.data.stacking import stack_sheets
from jaxbn.data.table import GAP, Table
from jaxbn.data.variables import Coded, code_measurement, code_states, with_gap_state
from jaxbn.data.wording import listing
from jaxbn.errors import JaxbnError, JaxbnWarning

_BLOCK_ROWS = 2**14


@dataclass(frozen=True, eq=False)
class Reading:
    """A table, what became of each column, and which of the sheet's rows it kept."""

    table: Table
    reports: tuple[ColumnReport, ...]
    kept: Bool[np.ndarray, " sheet_rows"]


def read_table(data: Any, **reading: Unpack[ReadOptions]) -> Table:
    """Code a path, "-", DataFrame or 2-D array. Only the columns to impute keep their gaps."""
    check_options(reading)
    return data if isinstance(data, Table) else examine(data, reading).table


def read_tables(sequence: Iterable[Any], **reading: Unpack[ReadOptions]) -> list[Table]:
    """Code several data sets with the same columns under one schema: that of all their rows."""
    check_options(reading)
    sources = list(sequence)
    if not sources:
        raise JaxbnError("the list of data sets is empty. Give at least one.")
    if any(isinstance(source, Table) for source in sources):
        if len({getattr(source, "variables", None) for source in sources}) > 1:
            raise JaxbnError("the data sets were read apart and differ in their states.")
        return sources
    sheets = [_open(source, reading) for source in sources]
    joint = _read_sheet(stack_sheets(sheets), reading)
    origins = np.repeat(np.arange(len(sheets)), [sheet.rows for sheet in sheets])[joint.kept]
    tables = [joint.table.take(origins == place) for place in range(len(sheets))]
    for place, table in enumerate(tables, 1):
        if not len(table.codes):
            raise JaxbnError(f"no row of data set {place} is left. Use missing='impute'.")
    return tables


def examine(data: Any, options: ReadOptions) -> Reading:
    check_options(options)
    return _read_sheet(_open(data, options), options)


def _open(data: Any, options: ReadOptions) -> Sheet:
    sheet = open_sheet(data, options)
    if not sheet.typed and sheet.columns:
        if len(sheet.columns) == 1:
            raise JaxbnError(
                f"the file has a single column, {listing(sheet.names)!r}, and a network needs two. "
                "If it has more, give their --separator."
            )
        sheet = sheet.take(
            ~rows_equal_to(sheet, [""] * len(sheet.columns)), "Skipped {} left blank."
        )
    if not sheet.rows or not sheet.columns:
        absent = "rows" if sheet.columns else "columns"
        raise JaxbnError(f"the table has no {absent}. Give a table with a row for each case.")
    return sheet


def _read_sheet(sheet: Sheet, options: ReadOptions) -> Reading:
    choices = Choices(sheet.names, options)
    roles = _roles(sheet, options, choices)
    check_variables(len(sheet.columns) - len(roles))
    all_weights = read_weights(sheet, options)
    kept = np.ones(sheet.rows, bool) if all_weights is None else all_weights > 0
    counted = sheet.take(kept, "Left out {} of weight 0.")
    cells = _cells(counted, options, roles)
    weights = None if all_weights is None else all_weights[kept]
    kinds = {name: _kind(column, choices, weights) for name, column in cells.items()}
    roles |= {
        name: kind.value
        for name, kind in kinds.items()
        if kind not in (Kind.STATES, Kind.MEASUREMENT)
    }
    _check_variables_left(sheet, roles, choices)
    numbered = [name for name in sheet.names if roles.get(name) not in _UNNUMBERED]
    masks = read_interventions(sheet, numbered, options)

    cells = {name: column for name, column in cells.items() if name not in roles}
    holes = {name: _holes(column, kinds[name]) for name, column in cells.items()}
    reports = {name: _report(cells[name], kinds[name], holes[name], choices) for name in cells}
    complete = np.ones(counted.rows, bool)
    for name in cells:
        if choices.missing[name] == "drop" and reports[name].gaps:
            complete &= ~holes[name][cells[name].column.codes]
    if not complete.any():
        raise JaxbnError("every row has a gap, so 'drop' leaves none. Give --missing impute.")
    if not complete.all():
        kept[kept] = complete
        weights = None if all_weights is None else all_weights[kept]
        counted = counted.take(complete, "Dropped {} with gaps; scores refer to the other rows.")
        cells = _cells(counted, options, roles)

    coded = _code_columns(cells, kinds, choices, weights)
    order = [name for name in choices.chosen or sheet.names if name in coded]
    intervened = None
    if any(name in masks and masks[name][kept].any() for name in order):
        nowhere = np.zeros(sheet.rows, bool)
        intervened = np.stack([masks.get(name, nowhere)[kept] for name in order], axis=1)
    table = Table(
        tuple(coded[name].variable for name in order),
        _gather([cells[name] for name in order], [coded[name] for name in order], counted.rows),
        weights,
        intervened,
    )
    described = tuple(
        replace(reports[name], coded=coded[name])
        if name in coded
        else ColumnReport(name, roles[name])
        for name in sheet.names
    )
    notes = [*counted.notes, *column_notes(described, choices), *design_notes(table, options)]
    if warning := informative_gaps(table):
        warnings.warn(warning, JaxbnWarning, stacklevel=4)
        notes.append(warning)
    return Reading(replace(table, notes=tuple(notes)), described, kept)


_UNNUMBERED = ("weights", "interventions", Kind.INDEX.value)


def _roles(sheet: Sheet, options: ReadOptions, choices: Choices) -> dict[Hashable, str]:
    """The columns that the user's options keep from being variables, and why."""
    chosen = set(sheet.names if choices.chosen is None else choices.chosen) - choices.excluded
    roles = {name: "excluded" for name in sheet.names if name not in chosen}
    for option in ("weights", "interventions"):
        if (column := named_column(sheet, options, option)) is not None:
            roles[column.name] = option
    return roles


def _cells(sheet: Sheet, options: ReadOptions, roles: dict[Hashable, str]) -> dict[Hashable, Cells]:
    return {
        column.name: Cells(column, sheet, options)
        for column in sheet.columns
        if column.name not in roles
    }


def _kind(cells: Cells, choices: Choices, weights: Float64[np.ndarray, " rows"] | None) -> Kind:
    name = cells.column.name
    if cells.gaps.all():
        return Kind.EMPTY
    if name in choices.continuous:
        return Kind.MEASUREMENT
    return Kind.STATES if name in choices.discrete else guess_kind(cells, weights)


def _check_variables_left(sheet: Sheet, roles: dict[Hashable, str], choices: Choices) -> None:
    if len(roles) == len(sheet.columns):
        reasons = listing(f"{name} ({role})" for name, role in roles.items())
        raise JaxbnError(f"no column is left as a variable: {reasons}. Keep some with --discrete.")
    if choices.target in roles:
        raise JaxbnError(
            f"the target {choices.target!r} is not a variable ({roles[choices.target]}). "
            "Choose another, or keep it with --columns or --discrete."
        )


def _holes(cells: Cells, kind: Kind) -> Bool[np.ndarray, " cells"]:
    return np.isnan(cells.numbers) if kind is Kind.MEASUREMENT else cells.gaps


def _report(
    cells: Cells, kind: Kind, holes: Bool[np.ndarray, " cells"], choices: Choices
) -> ColumnReport:
    column = cells.column
    gaps = int(column.counts()[holes].sum()) if holes.any() else 0
    strays = tuple(column.cells[holes & ~cells.gaps])
    return ColumnReport(column.name, kind.value, gaps, choices.missing[column.name], strays)


def _code_columns(
    cells: dict[Hashable, Cells],
    kinds: dict[Hashable, Kind],
    choices: Choices,
    weights: Float64[np.ndarray, " rows"] | None,
) -> dict[Hashable, Coded]:
    coded = {}
    classes = None
    # The target comes first, because the other columns are binned by it.
    for name in sorted(cells, key=lambda name: name != choices.target):
        if kinds[name] is Kind.MEASUREMENT:
            one = code_measurement(cells[name], choices, weights, classes)
        else:
            one = code_states(cells[name])
        rows = cells[name].column.codes
        if name == choices.target:
            classes = one.cell_codes[rows]
        own_state = choices.missing[name] == "state" or not one.variable.states
        if own_state and (one.cell_codes[rows] == GAP).any():
            one = with_gap_state(one)
        coded[name] = one
    return coded


def _gather(cells: list[Cells], coded: list[Coded], rows: int) -> Int32[np.ndarray, "rows nodes"]:
    codes = np.empty((rows, len(cells)), np.int32)
    # By blocks of rows, so that writing down a column stays within the processor's cache.
    for start in range(0, rows, _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        for place, (column, one) in enumerate(zip(cells, coded, strict=True)):
            codes[block, place] = one.cell_codes.take(column.column.codes[block])
    return codes
