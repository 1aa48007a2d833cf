"""What the experiments share: where data and results live, and how time is taken."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import jax
import pandas as pd

from jaxbn.data.reading import read_table
from jaxbn.pure import Dataset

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


def load_dataset(name: str) -> Dataset:
    table = read_table(sample_path(name))
    return Dataset.from_codes(table.codes, table.arities)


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
