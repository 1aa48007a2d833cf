"""A Bayesian network with its probability tables."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from jaxbn.data.table import Variable
from jaxbn.errors import JaxbnError
from jaxbn.graph.dag import Arc, Dag
from jaxbn.network.sampling import sample_codes
from jaxbn.network.tables import Probabilities, checked_table


class Network:
    """A graph and one probability table per variable."""

    def __init__(
        self,
        schema: Sequence[Variable],
        parents: Sequence[Sequence[int]],
        tables: Sequence[Probabilities],
        settings: Mapping[str, Any] | None = None,
        settled: Sequence[Arc] = (),
    ) -> None:
        self._schema = tuple(schema)
        self._parents = tuple(tuple(int(node) for node in family) for family in parents)
        self._settled = tuple(settled)
        self.settings = dict(settings or {})
        _check_families(self._schema, self._parents)
        self._positions = {variable.name: node for node, variable in enumerate(self._schema)}
        self._order = [
            self._positions[name] for name in Dag(self.variables, tuple(self.arcs)).order
        ]
        self._tables = tuple(
            checked_table(child, [self._schema[node] for node in family], values)
            for child, family, values in zip(self._schema, self._parents, tables, strict=True)
        )

    @property
    def variables(self) -> tuple[Hashable, ...]:
        return tuple(variable.name for variable in self._schema)

    @property
    def arcs(self) -> list[Arc]:
        names = self.variables
        return [
            (names[parent], names[child])
            for child, family in enumerate(self._parents)
            for parent in family
        ]

    def states(self, variable: Hashable) -> tuple[Hashable, ...]:
        return self._schema[self._positions[variable]].states

    def sample(self, rows: int, *, seed: int = 0) -> pd.DataFrame:
        from jaxbn.data.encoding import decode

        codes = sample_codes(self._parents, self._tables, self._order, rows, seed)
        return decode(codes, self._schema)


def _check_families(schema: Sequence[Variable], parents: Sequence[Sequence[int]]) -> None:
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
