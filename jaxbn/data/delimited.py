"""Separated text as a sheet. Arrow parses it; untidy text is first rewritten row by row."""

import csv
import io
import re
from dataclasses import replace

import numpy as np
import pyarrow
import pyarrow.csv
from jaxtyping import Bool, Integer

from jaxbn.data.cells import DEFAULT_GAPS, looks_numeric, tidy
from jaxbn.data.layout import SPACES, Layout, Row, find_layout, line_offset, split_rows
from jaxbn.data.limits import MAX_CELL_CHARACTERS, cell_too_long, check_size
from jaxbn.data.options import ReadOptions
from jaxbn.data.sheet import Column, Sheet, check_distinct, objects
from jaxbn.data.wording import listing
from jaxbn.errors import JaxbnError
from jaxbn.formats.cells import unguard

_BLOCK_BYTES = 2**24
_MOST_FOOTER_ROWS = 10
_FEWEST_ROWS_BELOW_UNITS = 4
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")


def delimited_sheet(content: bytes, options: ReadOptions) -> Sheet:
    layout = find_layout(content, options)
    start = line_offset(content, layout.lines_before_data)
    check_size(content.count(b"\n", start), layout.width)
    if layout.header is not None:
        check_distinct(name for name in layout.header if name)
    if not re.compile(rb"\S").search(content, start):
        raise JaxbnError("the file has a header but no rows. Give a table with a row per case.")
    columns, notes = _parse_tidy(content, start, layout), list(layout.notes)
    if columns is None:
        rewritten = _rewrite(content[start:].decode(), layout, notes)
        columns = _parse(pyarrow.py_buffer(rewritten), layout.width, ",", '"')
    sheet = Sheet(tuple(columns), len(columns[0].codes), tuple(notes), False, layout.separator)
    return _named(_without_furniture(sheet, layout), layout.header)


def _parse_tidy(content: bytes, start: int, layout: Layout) -> list[Column] | None:
    """The columns, or None if the text needs more care than Arrow takes."""
    if layout.separator == SPACES:
        return None
    try:
        body = pyarrow.py_buffer(content)[start:]
        columns = _parse(body, layout.width, layout.separator, layout.quote)
    except pyarrow.ArrowInvalid:
        return None
    if content.find(layout.quote.encode(), start) >= 0:
        for column in columns:
            if any("\n" in cell or cell.startswith(f" {layout.quote}") for cell in column.cells):
                return None
    return columns


def _parse(body: pyarrow.Buffer, width: int, separator: str, quote: str) -> list[Column]:
    names = [str(place) for place in range(width)]
    text = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    table = pyarrow.csv.read_csv(
        pyarrow.BufferReader(body),
        pyarrow.csv.ReadOptions(
            column_names=names, block_size=_BLOCK_BYTES, use_threads=body.size > _BLOCK_BYTES
        ),
        pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quote, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, text)),
    )
    return [_column(place, chunks) for place, chunks in enumerate(table.columns)]


def _column(place: int, chunks: pyarrow.ChunkedArray) -> Column:
    unified = chunks.unify_dictionaries().chunks
    cells = unified[0].dictionary.to_pylist()
    if max(map(len, cells), default=0) > MAX_CELL_CHARACTERS:
        raise cell_too_long(f"column {place + 1}")
    narrow = np.min_scalar_type(-len(cells) - 1)
    codes = np.concatenate([_indices(chunk).astype(narrow) for chunk in unified])
    return Column(place, objects([unguard(cell) for cell in cells]), codes)


def _indices(chunk: pyarrow.DictionaryArray) -> Integer[np.ndarray, " rows"]:
    # `to_numpy` would import pandas, which takes longer than reading most files.
    indices = chunk.indices
    return np.frombuffer(indices.buffers()[1], np.int32, len(indices), 4 * indices.offset)


def _rewrite(text: str, layout: Layout, notes: list[str]) -> bytes:
    """The rows as plain CSV, all of the table's width."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    short: list[Row] = []
    padded: list[int] = []
    written = previous = 0
    for end, cells in split_rows(text, layout.separator, layout.quote):
        line, previous = layout.lines_before_data + previous + 1, end
        if layout.lines_before_data + end > line or (cells and cells[-1].endswith("\n")):
            _check_quotes(line, cells, layout)
        if len(cells) != layout.width and not "".join(cells).strip():
            continue
        if len(cells) != layout.width and cells[0].startswith("#"):
            notes += [] if (note := "Skipped comment lines.") in notes else [note]
            continue
        if len(cells) < layout.width:
            short.append((line, cells))
            continue
        if "".join(cells[layout.width :]).strip():
            raise _ragged(line, cells, layout)
        padded += _write_short(writer, short, layout)
        short = []
        writer.writerow(cells[: layout.width])
        written += 1
    footer = []
    while written and short and len(short[-1][1]) <= max(1, layout.width // 2):
        footer.append(short.pop()[1][0])
    if len(footer) > _MOST_FOOTER_ROWS:
        raise JaxbnError(
            f"the last {len(footer):,} lines, from {listing(footer[-1:])!r} on, are not rows of "
            "the table. Remove them, or give the right --separator."
        )
    padded += _write_short(writer, short, layout)
    if footer:
        notes.append(f"Skipped text below the table: {listing(reversed(footer), 2)}")
    if padded:
        notes.append(
            f"Took the cells that are absent at the end of line {listing(padded)} as gaps."
        )
    if not written:
        raise JaxbnError(
            f"no row has the {layout.width} cells of the header. "
            "Give the right --separator or --skip-rows."
        )
    return output.getvalue().encode()


def _write_short(writer: "csv._writer", short: list[Row], layout: Layout) -> list[int]:
    """Pad rows whose last cells were left off, as some programs do when they are empty."""
    for line, cells in short:
        # Where spaces separate, nothing tells which cell is the absent one.
        if layout.separator == SPACES or (len(cells) == 1 and layout.width > 2):
            raise _ragged(line, cells, layout)
        writer.writerow(cells + [""] * (layout.width - len(cells)))
    return [line for line, _ in short]


def _ragged(line: int, cells: list[str], layout: Layout) -> JaxbnError:
    return JaxbnError(
        f"line {line} has {len(cells)} cell{'s' * (len(cells) > 1)} where the table has "
        f"{layout.width}, split at {layout.separator!r}. Mend the line, quote cells that hold "
        "the separator, or give the right --separator or --skip-rows."
    )


def _check_quotes(line: int, cells: list[str], layout: Layout) -> None:
    """A cell may span lines, but one that holds whole rows comes from a stray quote."""
    for cell in cells:
        later = [part for part in cell.split("\n")[1:-1] if part]
        rows = sum(part.count(layout.separator) >= layout.width - 1 for part in later)
        swallowed = rows == len(later) > 0 and (layout.width > 3 or rows > 2)
        if swallowed or ("\n" in cell and len(cells) < layout.width):
            raise JaxbnError(
                f"line {line} opens a quote that is not closed on that row. Close or remove it."
            )


def _holds(column: Column, text: str) -> Bool[np.ndarray, " cells"]:
    return np.array([cell.strip() == text for cell in column.cells], bool)


def rows_equal_to(sheet: Sheet, cells: list[str]) -> Bool[np.ndarray, " rows"]:
    equal = np.ones(sheet.rows, bool)
    for column, cell in zip(sheet.columns, cells, strict=True):
        equal &= _holds(column, cell)[column.codes]
        if not equal.any():
            break
    return equal


def _without_furniture(sheet: Sheet, layout: Layout) -> Sheet:
    """Drop what a spreadsheet or a concatenation leaves among the rows."""
    if layout.header is not None:
        repeats = rows_equal_to(sheet, layout.header)
        # A header such as A,B above the states A and B also occurs as a case.
        if repeats.any() and all(
            column.counts()[column.codes[repeats.argmax()]] == repeats.sum()
            for column, name in zip(sheet.columns, layout.header, strict=True)
            if name
        ):
            sheet = sheet.take(~repeats, "Skipped {} repeating the header.")
        if _starts_with_units(sheet):
            sheet = sheet.take(np.arange(sheet.rows) > 0, "Skipped {} of units below the header.")
    kept = np.ones(sheet.rows, bool)
    first = sheet.columns[0]
    for row in range(sheet.rows - 1, max(sheet.rows - 1 - _MOST_FOOTER_ROWS, 1), -1):
        label, *rest = (tidy(column.cells[column.codes[row]]) for column in sheet.columns)
        remark = len(rest) > 1 and " " in label and not any(rest)
        if (remark or _TOTAL.fullmatch(label)) and first.counts()[first.codes[row]] == 1:
            kept[row] = False
        elif label or any(rest):
            break
    return sheet.take(kept, "Skipped {} of totals or remarks below the table.")


def _starts_with_units(sheet: Sheet) -> bool:
    """Whether the first row has words above columns of numbers, and nothing that a case has."""
    if sheet.rows < _FEWEST_ROWS_BELOW_UNITS:
        return False
    above_numbers = False
    for column in sheet.columns:
        cell = tidy(column.cells[column.codes[0]])
        if cell in DEFAULT_GAPS:
            continue
        if looks_numeric(cell) or (column.codes[1:] == column.codes[0]).any():
            return False
        below = {tidy(text) for text in column.cells[column.codes[1:100]]} - DEFAULT_GAPS
        is_rule = len(cell) > 2 and not cell.strip("-:=")
        above_numbers |= is_rule or (bool(below) and all(map(looks_numeric, below)))
    return above_numbers


def _named(sheet: Sheet, header: list[str] | None) -> Sheet:
    """Name the columns. Those with neither a name nor a value are margins, not columns."""
    names = header or [""] * len(sheet.columns)
    kept = [
        (name, column)
        for name, column in zip(names, sheet.columns, strict=True)
        if name or any(map(str.strip, column.cells))
    ]
    columns = tuple(
        replace(column, name=unguard(name) or (f"Unnamed: {place}" if header else f"V{place + 1}"))
        for place, (name, column) in enumerate(kept)
    )
    check_distinct(column.name for column in columns)
    return replace(sheet, columns=columns)
