"""`jaxbn learn` against a pgmpy hill climb, as whole processes, on first use and on second.

A first use has an empty compilation cache. Both sides have their Python bytecode compiled, as an
install with pip leaves it.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import jaxbn
from experiments.support import publish, sample_path, timed

_JAXBN = "from jaxbn.cli.app import main; main()"
_PGMPY = """
import json, sys
import pandas as pd
from pgmpy.estimators import BDeu, HillClimbSearch
data = pd.read_csv(sys.argv[1], dtype="category", keep_default_na=False)
score = BDeu(data, equivalent_sample_size=1)
graph = HillClimbSearch(data).estimate(scoring_method=score, show_progress=False)
print(json.dumps({"arcs": list(graph.edges())}))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="alarm_8000")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    path = sample_path(options.data)
    ours = [_JAXBN, "learn", str(path), "--json"]
    commands = {"pgmpy": [_PGMPY, str(path)], "first use": ours, "second use": ours}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    arcs = {}
    with tempfile.TemporaryDirectory() as folder:
        # Round 0 writes the bytecode and is not counted.
        for round_ in range(options.repeats + 1):
            for name, command in commands.items():
                arcs[name], taken = _run(command, Path(folder), round_)
                seconds[name] += [taken] if round_ else []
    medians = {name: statistics.median(taken) for name, taken in seconds.items()}
    rows = [
        {
            "data": options.data,
            "process": name,
            "seconds": round(median, 2),
            "times_as_fast_as_pgmpy": round(medians["pgmpy"] / median, 2),
            "bdeu": round(jaxbn.score(path, arcs[name]), 4),
        }
        for name, median in medians.items()
    ]
    publish("first_use", pd.DataFrame(rows))


def _run(command: list[str], folder: Path, round_: int) -> tuple[list[list[str]], float]:
    environment = os.environ | {
        "JAXBN_CACHE": str(folder / f"cache{round_}"),
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    line = [sys.executable, "-c", *command]
    done, seconds = timed(
        lambda: subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)["arcs"], seconds


if __name__ == "__main__":
    main()
