"""A result in a few sentences."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxbn.workflows.planning import Plan
from jaxbn.workflows.running.runs import Run

if TYPE_CHECKING:
    from jaxbn.workflows.result import Result

# Equivalent graphs have equal scores, up to rounding.
_SAME_SCORE = 1e-10


def describe(result: "Result") -> list[str]:
    settings, runs = result.settings, result._runs
    ess = f" (ESS {settings['ess']:g})" if "ess" in settings else ""
    lines = [
        f"{settings['score']}{ess} {result.score:.4f}: "
        f"{counted(len(result.variables), 'variable')}, {counted(len(result.arcs), 'arc')}",
        f"{settings['algorithm']}: {counted(len(runs), 'run')}, "
        f"{counted(sum(run.evaluations for run in runs), 'evaluation')}, {result.seconds:.2f} s",
    ]
    scores = np.array([run.score for run in runs])
    at_best = scores >= scores.max() - _SAME_SCORE * abs(scores.max())
    if len(runs) > 1:
        penalized = ", less the penalty" if result._arc_penalty else ""
        lines.append(
            f"over seeds{penalized}: best {scores.max():.4f} ({at_best.sum():,} of {len(runs):,}), "
            f"mean {scores.mean():.4f}, sd {scores.std(ddof=1):.4f}, worst {scores.min():.4f}"
        )
    if restarts := int(sum(run.report.get("restarts", 0) for run in runs)):
        reached = np.dot([run.report.get("restarts_at_best", 0) for run in runs], at_best)
        lines.append(f"{int(reached):,} of {counted(restarts, 'restart')} reached the best score")
    return lines


def search_notes(plan: Plan, runs: Sequence[Run], stopped: str | None) -> list[str]:
    notes = []
    if plan.arc_penalty:
        notes.append(
            f"The search paid {plan.arc_penalty:g} for each arc. The score leaves that penalty out."
        )
    unfinished, unstarted = sum(not run.finished for run in runs), plan.seeds - len(runs)
    if stopped and (unfinished or unstarted):
        cause = "Ctrl-C" if stopped == "interrupt" else "The time limit"
        left = f", before {counted(unstarted, 'seed')} had started" if unstarted else ""
        resume = " The same call resumes it." if plan.checkpoint is not None else ""
        notes.append(f"{cause} ended the search{left}; this is the best graph so far.{resume}")
    return notes


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
