"""The options that every function that searches accepts. `jaxbn.learn` describes them."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypedDict

from jaxbn.files import PathLike


class SearchOptions(TypedDict, total=False):
    """An option that is absent or None takes its default."""

    algorithm: Any
    score: Any
    ess: float | None
    seeds: int | None
    seed: int | None
    effort: float | None
    evaluations: int | None
    time_limit: float | None
    required: Any
    forbidden: Any
    tiers: Iterable[Iterable[Hashable]] | None
    max_parents: int | None
    arc_penalty: float | None
    constraints: PathLike | Mapping[str, Any] | None
    start: Any
    measures: bool | None
    reference: Any
    backend: str | None
    memory: int | str | None
    checkpoint: PathLike | None
    progress: bool | None


def split_options(options: Mapping[str, Any]) -> tuple[SearchOptions, Any]:
    """Part keyword arguments into the search's and the rest, which say how to read the data."""
    search: Any = {name: options[name] for name in SearchOptions.__annotations__ if name in options}
    return search, {name: value for name, value in options.items() if name not in search}
