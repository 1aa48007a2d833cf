"""The loop that a host thread runs: take a batch, and advance it in chunks paced by the clock."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jax

from jaxbn.scoring.dataset import Dataset, stack
from jaxbn.workflows.running.batch import Batch, filled
from jaxbn.workflows.running.chunks import MOST_STEPS, Setup
from jaxbn.workflows.running.ledger import Ledger, Standing
from jaxbn.workflows.running.placement import Placement
from jaxbn.workflows.running.programs import program_for
from jaxbn.workflows.running.runs import Job

CHUNK_SECONDS = 0.15
_MOST_GROWTH = 4


@dataclass(frozen=True)
class Lanes:
    """What the threads of one search share.

    `save_every` gives the seconds between snapshots of a state, or is None without a checkpoint.
    """

    setup: Setup
    backend: str
    placement: Placement
    dataset: Callable[[int], Dataset]
    ledger: Ledger
    most_steps: float
    deadline: float
    stop: threading.Event
    save_every: Callable[[], float] | None

    def work(self) -> None:
        layout, lanes = self.placement
        with jax.enable_x64():
            while True:
                jobs, until = self.ledger.take(
                    layout.size, lanes, self.deadline, self.stop.is_set()
                )
                if not jobs:
                    return
                self._run(jobs, until)

    def _run(self, jobs: Sequence[Job], until: float) -> None:
        batch = self._start(jobs)
        steps, saved = 1, time.monotonic()
        while not batch.finished.all() and not self.stop.is_set():
            self.ledger.show(_standing(batch))
            began = time.monotonic()
            if began >= until:
                break
            batch.advance(steps)
            now = time.monotonic()
            affordable = min(CHUNK_SECONDS, until - now) * steps / max(now - began, 1e-9)
            steps = max(1, min(math.floor(affordable), _MOST_GROWTH * steps, MOST_STEPS))
            if self.save_every is not None and now - saved >= self.save_every():
                self.ledger.record(batch.runs(with_state=True), ended=False)
                saved = time.monotonic()
        self.ledger.record(batch.runs(with_state=self.ledger.keeps_states), ended=True)

    def _start(self, jobs: Sequence[Job]) -> Batch:
        layout = self.placement.layout
        if layout.shared:
            data = self.dataset(jobs[0].table)
        else:
            data = stack([self.dataset(job.table) for job in filled(jobs, layout.size)])
        program = program_for(layout, self.backend, self.setup, data)
        paused = self.ledger.known(jobs)
        return Batch(program, layout, self.setup, data, jobs, paused, self.most_steps)


def _standing(batch: Batch) -> Standing:
    summary, real = batch.summary, len(batch.jobs)
    return Standing(
        int(batch.finished.sum()),
        batch.completion,
        int(summary.evaluations[:real].sum()),
        float(summary.score.max()),
    )
