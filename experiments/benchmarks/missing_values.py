"""Remove a tenth of alarm's cells at random, and compare the three treatments of gaps."""

import argparse
from functools import partial

import numpy as np
import pandas as pd

import jaxbn
from experiments.support import publish, sample_path

GAP_RATE = 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--removals", type=int, default=5, help="how many random sets of gaps")
    frame = pd.read_csv(sample_path("alarm_8000"), dtype=str)
    distance = partial(jaxbn.compare, reference=jaxbn.example_network("alarm"))
    cases: list[tuple[str, int | None, pd.DataFrame]] = [("complete", None, frame)]
    for seed in range(parser.parse_args().removals):
        holed = frame.mask(np.random.default_rng(seed).random(frame.shape) < GAP_RATE)
        cases += [(method, seed, holed) for method in ("impute", "drop", "state")]
    rows = []
    for method, removal, data in cases:
        result = jaxbn.learn(data, missing=None if removal is None else method)
        found = distance(result)
        rows.append((method, removal, len(result.arcs), found.shd_cpdag, found.shd_dag))
    table = pd.DataFrame(rows, columns=["missing", "removal", "arcs", "shd_cpdag", "shd_dag"])
    publish("missing_values", table.astype({"removal": "Int64"}))


if __name__ == "__main__":
    main()
