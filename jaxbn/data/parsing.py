"""Well-formed separated text as columns, by Arrow's parser."""

from contextlib import suppress

import numpy as np
import pyarrow
import pyarrow.csv
from jaxtyping import Float64, Shaped

from jaxbn.data.cells import DEFAULT_GAPS, decimal_marks
from jaxbn.data.limits import MAX_CELL_CHARACTERS, cell_too_long
from jaxbn.data.sheet import Column, objects
from jaxbn.formats.cells import unguard

_BLOCK_BYTES = 2**24
_MOST_CELLS_AS_TEXT = 20_000


def parse_columns(
    body: pyarrow.Buffer, width: int, separator: str, quote: str, decimal: str | None
) -> list[Column]:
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
    return [_column(place, chunks, decimal) for place, chunks in enumerate(table.columns)]


def _column(place: int, chunks: pyarrow.ChunkedArray, decimal: str | None) -> Column:
    unified = chunks.unify_dictionaries().chunks
    distinct = unified[0].dictionary
    narrow = np.min_scalar_type(-len(distinct) - 1)
    codes = np.concatenate([_view(chunk.indices, np.int32).astype(narrow) for chunk in unified])
    if len(distinct) > _MOST_CELLS_AS_TEXT and decimal != ",":
        with suppress(pyarrow.ArrowInvalid):
            if decimal_marks(distinct[:100].to_pylist()) - {"?"} == {"."}:
                return Column(place, _numbers(distinct), codes)
    cells = distinct.to_pylist()
    if max(map(len, cells), default=0) > MAX_CELL_CHARACTERS:
        raise cell_too_long(f"column {place + 1}")
    if "'" in "".join(cells):
        cells = [unguard(cell) for cell in cells]
    return Column(place, objects(cells), codes)


def _numbers(cells: pyarrow.StringArray) -> Float64[np.ndarray, " cells"]:
    """A long column of plain decimals, without a Python object for each."""
    import pyarrow.compute

    is_gap = pyarrow.compute.is_in(cells, pyarrow.array(sorted(DEFAULT_GAPS)))
    return _view(pyarrow.compute.if_else(is_gap, "nan", cells).cast("float64"), np.float64)


def _view(values: pyarrow.Array, dtype: type) -> Shaped[np.ndarray, " values"]:
    # `to_numpy` would import pandas, which takes longer than reading most files.
    return np.frombuffer(values.buffers()[1], dtype, values.offset + len(values))[values.offset :]
