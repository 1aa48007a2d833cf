"""The lane of a solver that runs on the host and draws nothing at random, such as `exact`."""

import math
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from jaxbn.search.problem import Problem
from jaxbn.workflows.running.ledger import Ledger
from jaxbn.workflows.running.runs import Run


def solve_each(
    solver: Any,
    problem: Callable[[int], Problem],
    ledger: Ledger,
    deadline: float,
    stop: threading.Event,
) -> None:
    @lru_cache(1)
    def solve(table: int) -> Any:
        """Once for all the table's seeds."""
        limit = None if math.isinf(deadline) else deadline
        return jax.device_get(solver.solve(problem(table), deadline=limit, stop=stop.is_set))

    with jax.enable_x64():
        while jobs := ledger.take(1, 1, deadline, stop.is_set())[0]:
            state = solve(jobs[0].table)
            run = Run(
                *jobs[0],
                parents=np.asarray(state.parents),
                score=float(state.score),
                evaluations=int(state.evaluations),
                families=int(state.families),
                steps=0,
                finished=bool(state.done),
                report={},
                history={
                    "step": np.zeros(1, np.int32),
                    "evaluations": np.atleast_1d(state.evaluations),
                    "score": np.atleast_1d(state.score),
                },
            )
            ledger.record([run], ended=True)
