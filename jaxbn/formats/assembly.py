"""From what a network file declares to a checked `Network`, whatever the file's syntax."""

import math
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Float64

from jaxbn.data.table import Variable
from jaxbn.errors import JaxbnError, JaxbnWarning
from jaxbn.graph.dag import Arc
from jaxbn.network.limits import MAX_TABLE_CELLS
from jaxbn.network.network import Network

Cells = Float64[np.ndarray, "..."]

# A row this close to 1 is kept bit for bit, so that a round trip changes nothing.
_FLOAT_ERROR = 1e-12


def fault(line: int | None, message: str) -> JaxbnError:
    """An error about a place in a file. The registry puts the file's name in front."""
    return JaxbnError(message if line is None else f"line {line}: {message}")


def parse_numbers(text: str, line: int | None) -> Float64[np.ndarray, " cells"]:
    try:
        return np.array(text.replace(",", " ").split(), dtype=np.float64)
    except ValueError as error:
        culprit = str(error).rpartition(": ")[2]
        raise fault(line, f"{culprit} is not a number. Write probabilities as 0.25.") from None


@dataclass
class Draft:
    """A network as it is read. Declare the variables, then their tables, then `finish`."""

    variables: dict[Hashable, Variable] = field(default_factory=dict)
    _lines: dict[Hashable, int | None] = field(default_factory=dict)
    _families: dict[Hashable, tuple[tuple[Hashable, ...], Cells]] = field(default_factory=dict)

    def add_variable(self, variable: Variable, line: int | None) -> None:
        name, states = variable.name, variable.states
        if name in self.variables:
            raise fault(line, f"variable {name!r} is declared twice. Rename or remove one.")
        if not states:
            raise fault(line, f"variable {name!r} has no states. List them.")
        if len(set(states)) < len(states):
            raise fault(line, f"{name!r} lists the state {_repeat(states)!r} twice. Rename one.")
        self.variables[name] = variable
        self._lines[name] = line

    def states(self, name: Hashable, line: int | None) -> tuple[Hashable, ...]:
        if name not in self.variables:
            raise fault(line, f"variable {name!r} is not declared. Declare it or fix its name.")
        return self.variables[name].states

    def shape(
        self, child: Hashable, parents: Iterable[Hashable], line: int | None
    ) -> tuple[int, ...]:
        """The shape of a table, refused before anything that large is allocated."""
        shape = tuple(len(self.states(name, line)) for name in (*parents, child))
        if math.prod(shape) > MAX_TABLE_CELLS or len(shape) > 60:
            raise fault(
                line,
                f"the table of {child!r} is too large: {math.prod(shape):,} cells over "
                f"{len(shape) - 1} parents (the limit is {MAX_TABLE_CELLS:,} cells). "
                "Give it fewer parents.",
            )
        return shape

    def add_table(
        self,
        child: Hashable,
        parents: Sequence[Hashable],
        cells: Cells,
        line: int | None,
        *,
        are_weights: bool = False,
    ) -> None:
        """Take `cells` with the first parent varying slowest and the child fastest.

        With `are_weights`, the format lets a row have any positive sum.
        """
        shape = self.shape(child, parents, line)
        if child in self._families:
            raise fault(line, f"{child!r} has a second table. Remove one.")
        if len(set(parents)) < len(parents):
            raise fault(line, f"{child!r} lists the parent {_repeat(parents)!r} twice. Remove one.")
        check_count(child, cells.size, math.prod(shape), line)
        table = cells.reshape(shape)
        if not (valid := np.isfinite(table) & (table >= 0)).all():
            raise fault(line, f"the table of {child!r} holds {table[~valid][0]}. Correct it.")
        sums = table.sum(axis=-1)
        # Enough for 0.33 0.33 0.33, and for a long row rounded to three places.
        wrong = np.abs(sums - 1) > max(0.02, 0.0005 * shape[-1]) + _FLOAT_ERROR
        refused = sums == 0 if are_weights else wrong
        if refused.any():
            row = tuple(np.argwhere(refused)[0])
            raise fault(
                line,
                f"the probabilities of {child!r}{self.describe_row(parents, row)} "
                f"sum to {sums[row]:.6g}. Make them sum to 1.",
            )
        if wrong.any():
            message = f"rows of the table of {child!r} do not sum to 1 and were scaled to."
            warnings.warn(message, JaxbnWarning, stacklevel=2)
        divisors = np.where(np.abs(sums - 1) > _FLOAT_ERROR, sums, 1.0)
        self._families[child] = tuple(parents), table / divisors[..., None]

    def describe_row(self, parents: Sequence[Hashable], row: Iterable[int]) -> str:
        pairs = zip(parents, row, strict=True)
        given = ", ".join(f"{name}={self.variables[name].states[code]}" for name, code in pairs)
        return f" given {given}" if given else ""

    def finish(
        self, settings: Mapping[str, Any] | None = None, settled: tuple[Arc, ...] = ()
    ) -> Network:
        if not self.variables:
            raise JaxbnError("it declares no variables. Check that it is a whole network file.")
        for name, line in self._lines.items():
            if name not in self._families:
                raise fault(line, f"{name!r} has no table. Add one; is the file cut short?")
        families = [self._families[name] for name in self.variables]
        number = {name: index for index, name in enumerate(self.variables)}
        return Network(
            tuple(self.variables.values()),
            tuple(tuple(number[parent] for parent in parents) for parents, _ in families),
            tuple(table for _, table in families),
            settings or {},
            settled,
        )


def check_count(child: Hashable, found: int, needed: int, line: int | None) -> None:
    if found != needed:
        raise fault(line, f"{child!r} needs {needed} values here but has {found}. Correct them.")


def _repeat(labels: Sequence[Hashable]) -> Hashable:
    return next(label for index, label in enumerate(labels) if label in labels[:index])
