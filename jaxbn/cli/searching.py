"""The flags of a search, and the ways out for its result, shared by the commands that search."""

import csv
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxbn.cli.flags import Command, Flag, with_flags
from jaxbn.search.catalogue import ALGORITHMS
from jaxbn.workflows.knowledge import ArcText

SCORE_HELP = "bdeu, k2, bds, bic or aic."
ESS_HELP = "The equivalent sample size of bdeu and bds; 1 by default."
BACKEND_HELP = "native or xla; by default the fastest that can run."

Outputs = Annotated[
    list[Path] | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write the network (.json, .bif, .xmlbif, .net, .xdsl), its arcs (.csv, .dot, .txt) "
        "or a picture (.svg, .png, .pdf). Repeat for more.",
    ),
]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write everything as one HTML page.")
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]

_SEARCH, _KNOWLEDGE, _RUNNING = "The search", "Prior knowledge", "Time and hardware"
_MANY = list[str]
_FLAGS: dict[str, Flag] = {
    "algorithm": (str, "--algorithm -a", "NAME", _SEARCH, f"{', '.join(ALGORITHMS)}."),
    "score": (str, "--score", "NAME", _SEARCH, f"{SCORE_HELP} Default: bdeu; k2 for comma, k2ga."),
    "ess": (float, "--ess", "X", _SEARCH, ESS_HELP),
    "seeds": (int, "--seeds", "N", _SEARCH, "How many independent runs; 1 by default."),
    "seed": (int, "--seed", "N", _SEARCH, "The first run's seed; 0 by default."),
    "effort": (float, "--effort", "X", _SEARCH, "Scales how long order searches."),
    "evaluations": (int, "--evaluations", "N", _SEARCH, "Each run's budget."),
    "start": (str, "--start", "FILE", _SEARCH, "A graph for order to start from."),
    "required": (
        _MANY,
        "--required",
        "A,B|FILE",
        _KNOWLEDGE,
        "An arc from A to B that the graph must have, or a file of arcs. Repeat for more.",
    ),
    "forbidden": (_MANY, "--forbidden", "A,B|FILE", _KNOWLEDGE, "One that it must not have."),
    "tiers": (
        _MANY,
        "--tier --tiers",
        "A,B,C",
        _KNOWLEDGE,
        "The variables of one tier. Repeat, earliest first; no arc points to an earlier tier.",
    ),
    "max_parents": (int, "--max-parents", "N", _KNOWLEDGE, "The most parents of a variable."),
    "arc_penalty": (float, "--arc-penalty", "X", _KNOWLEDGE, "What each arc costs, in nats."),
    "constraints": (Path, "--constraints", "FILE", _KNOWLEDGE, "Any of these, as TOML or JSON."),
    "time_limit": (float, "--time-limit", "SECONDS", _RUNNING, "Stop then with the best so far."),
    "checkpoint": (Path, "--checkpoint", "FILE", _RUNNING, "Save the search, and resume it."),
    "memory": (str, "--memory", "SIZE", _RUNNING, "The budget on each device, such as 2GB."),
    "backend": (str, "--backend", "NAME", _RUNNING, BACKEND_HELP),
}


def with_search_options(*without: str) -> Callable[[Command], Command]:
    """Give a command the search flags, less those named, which it receives as `search`."""
    return lambda command: with_flags(command, "search", _FLAGS, _parsed, without)


def check_outputs(outputs: Iterable[Path] | None, report: Path | None) -> None:
    from jaxbn.files import check_writable
    from jaxbn.workflows.saving import check_destination

    for path in outputs or ():
        check_destination(path)
    if report is not None:
        check_writable(report)


def write_outputs(
    outcome: Any, outputs: Iterable[Path] | None, report: Path | None, **sections: Any
) -> None:
    from jaxbn.workflows.saving import save_outcome, save_report

    if report is not None:
        save_report(report, outcome, **sections)
    for path in outputs or ():
        print_notes(save_outcome(path, outcome, **sections))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(f"note: {note}", err=True)


def _parsed(name: str, value: Any) -> Any:
    if name in ("required", "forbidden"):
        return [ArcText(entry) for entry in value]
    if name == "tiers":
        return [[cell.strip() for cell in row] for row in csv.reader(value, skipinitialspace=True)]
    return value
