"""A directed acyclic graph over labelled variables."""

from collections.abc import Hashable
from dataclasses import dataclass

Arc = tuple[Hashable, Hashable]
"""A (parent, child) pair of labels."""


@dataclass(frozen=True)
class Dag:
    variables: tuple[Hashable, ...]
    arcs: tuple[Arc, ...]
