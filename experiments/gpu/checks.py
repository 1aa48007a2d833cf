"""Each check runs on the device's `xla` back end and in a process that sees only the CPU."""

from concurrent.futures import Executor
from typing import Any

import jax
import numpy as np

import jaxbn
from experiments.gpu.workload import family_scores, random_families, sample, with_weights_and_masks

TOLERANCE = 1e-9
FAMILIES = 520

_ORDER_BUDGET, _GRAPH_BUDGET = 200, 3000
_MOST_PARENTS = 12
_SEEDS = 4
# Of the CPU's gain over the empty graph. Rounding may break a tie otherwise, and runs then part.
_LEAST_GAIN = 0.95


def use_cpu() -> None:
    jax.config.update("jax_platforms", "cpu")


def check_score(cpu: Executor, score: str, weighted: bool) -> dict[str, Any]:
    table = sample("alarm", 4000)
    table = with_weights_and_masks(table) if weighted else table
    families = random_families(len(table.names), np.arange(FAMILIES) % (_MOST_PARENTS + 1))
    expected = cpu.submit(family_scores, table, score, families, "auto")
    found = family_scores(table, score, families, "xla")
    error = float(np.abs(found / expected.result() - 1).max())
    name = f"{score} with weights and masks" if weighted else score
    return {"check": name, "passed": error <= TOLERANCE, "relative_error": error}


def check_algorithm(cpu: Executor, algorithm: str) -> dict[str, Any]:
    table = sample("asia" if algorithm == "exact" else "child", 2000)
    required = (table.names[0], table.names[-1])
    options: dict[str, Any] = {"algorithm": algorithm, "seeds": _SEEDS, "required": [required]}
    if algorithm not in ("order", "exact"):
        over_graphs = algorithm.startswith(("debn", "bfo"))
        options["evaluations"] = _GRAPH_BUDGET if over_graphs else _ORDER_BUDGET
    expected = cpu.submit(_cpu_scores, table, options)
    result = jaxbn.learn(table, backend="xla", **options)
    scores, graphs = result.runs["score"].to_numpy(), list(result.runs["arcs"])
    empty, *rescored = cpu.submit(
        _rescored, table, [[], *graphs], result.settings["score"]
    ).result()
    error = float(np.abs(scores / rescored - 1).max())
    gain = (scores.mean() - empty) / (expected.result().mean() - empty)
    obeys = all(required in arcs for arcs in graphs)
    return {
        "check": algorithm,
        "passed": bool(error <= TOLERANCE and obeys and gain >= _LEAST_GAIN),
        "relative_error": error,
        "gain_over_the_cpus": round(float(gain), 6),
        "runs_equal_to_the_cpus": int(np.isclose(scores, expected.result(), TOLERANCE, 0).sum()),
        "runs": _SEEDS,
    }


def _cpu_scores(table: Any, options: dict[str, Any]) -> np.ndarray:
    return jaxbn.learn(table, **options).runs["score"].to_numpy()


def _rescored(table: Any, graphs: list[Any], score: str) -> list[float]:
    return [jaxbn.score(table, arcs, score) for arcs in graphs]
