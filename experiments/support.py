"""What the experiments share: where data and results live, and how time is taken."""

import math
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import jax
import pandas as pd
from scipy.special import gammaln, xlogy

from jaxbn.data.reading import read_table

RESULTS = Path(__file__).parent / "results"
T = TypeVar("T")


def data_folder() -> Path:
    if not os.environ.get("JAXBN_DATA"):
        raise SystemExit("error: set JAXBN_DATA to the data folder (see docs/performance.md).")
    return Path(os.environ["JAXBN_DATA"])


def sample_path(name: str) -> Path:
    """The file of a data set such as `alarm_4000` or `plants.train`."""
    for folder in ("benchmarks", "optima", "real"):
        for path in sorted((data_folder() / folder).glob(f"{name}.*")):
            return path
    raise SystemExit(f"error: no data set called {name} under {data_folder()}.")


def reference(name: str) -> pd.DataFrame:
    return pd.read_csv(data_folder().parent / "reference" / f"{name}.csv")


def load_frame(name: str) -> pd.DataFrame:
    """A sample as categorical columns of text, which every library reads alike."""
    path = sample_path(name)
    if ".csv" in path.suffixes:
        return pd.read_csv(path, dtype=str, keep_default_na=False).astype("category")
    frame = pd.read_csv(path, dtype=str, header=None).astype("category")
    return frame.set_axis(list(read_table(path).names), axis=1)


def plain_score(frame: pd.DataFrame, arcs: Iterable[tuple[Any, Any]], score: str) -> float:
    """BDeu at ESS 1, K2 or BIC in float64 from pandas' counts, sharing no code with jaxbn."""
    arcs, states, terms = list(arcs), frame.nunique().to_dict(), []
    for child in frame:
        parents = [parent for parent, head in arcs if head == child]
        possible = math.prod(states[parent] for parent in parents)
        cells = frame.groupby([*parents, child], observed=True).size()
        totals = cells.groupby(parents, observed=True).sum() if parents else pd.Series(len(frame))
        if score == "bic":
            penalty = math.log(len(frame)) / 2 * possible * (states[child] - 1)
            terms += [*xlogy(cells, cells), *-xlogy(totals, totals), -penalty]
            continue
        per_row = {"bdeu": 1 / possible, "k2": states[child]}[score]
        per_cell = per_row / states[child]
        terms += [*(gammaln(cells + per_cell) - gammaln(per_cell))]
        terms += [*(gammaln(per_row) - gammaln(totals + per_row))]
    return math.fsum(terms)


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """The outcome of `work` and the seconds that it took, waiting for the device."""
    began = time.perf_counter()
    outcome = jax.block_until_ready(work())
    return outcome, time.perf_counter() - began


def publish(name: str, table: pd.DataFrame) -> None:
    """Print a result and save it as CSV."""
    RESULTS.mkdir(exist_ok=True)
    table.to_csv(RESULTS / f"{name}.csv", index=False)
    print(table.to_string(index=False))
