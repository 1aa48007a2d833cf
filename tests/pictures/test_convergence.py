import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import jaxbn
from jaxbn.pictures import convergence

COLUMNS = ["seed", "evaluations", "score"]
ROWS = [(0, 30, -10.0), (0, 10, -50.0), (0, 20, -60.0), (1, 0, -np.inf), (1, 10, -40.0)]


def panels(monkeypatch, rows):
    figure = Figure()
    monkeypatch.setattr(convergence, "render", lambda paint, kind: paint(figure))
    jaxbn.draw(pd.DataFrame(rows, columns=COLUMNS))._encode("svg")
    return figure.axes


def test_each_seed_shows_its_best_so_far_and_keeps_it_after_stopping(monkeypatch):
    scores, gaps = panels(monkeypatch, ROWS)
    assert list(scores.lines[0].get_xdata()) == [10, 20, 30]
    curves = [list(line.get_ydata()) for line in scores.lines]
    assert curves == [[-50, -50, -10], [-40, -40, -40], [-45, -45, -25]]
    assert list(gaps.lines[0].get_ydata()) == [40, 40, 0]


def test_an_early_burst_of_gains_shows_where_it_happened(monkeypatch):
    scores, _ = panels(monkeypatch, [(0, 0, -9), (0, 1, -5), (0, 2, -1), (0, 100_000, -1)])
    assert scores.lines[0].get_xydata().tolist() == [[0, -9], [2, -1], [100_000, -1]]


def test_many_seeds_become_a_band(monkeypatch):
    rows = [(seed, step, step - seed) for seed in range(101) for step in (1, 2)]
    scores, _ = panels(monkeypatch, rows)
    assert [list(line.get_ydata()) for line in scores.lines] == [[-49, -48]]
    heights = scores.collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == (-99, 2)


@pytest.mark.filterwarnings("error")
def test_a_single_point_draws(tmp_path):
    jaxbn.draw(pd.DataFrame(ROWS[:1], columns=COLUMNS), tmp_path / "run.svg")
    assert "gap to the best score, -10.00" in (tmp_path / "run.svg").read_text("utf-8")


def test_a_history_that_cannot_be_drawn_is_refused():
    history = pd.DataFrame(ROWS, columns=COLUMNS)
    with pytest.raises(jaxbn.JaxbnError, match="holds no score"):
        jaxbn.draw(history[:0])
    with pytest.raises(jaxbn.JaxbnError, match="needs the columns"):
        jaxbn.draw(history.drop(columns="seed"))
    with pytest.raises(jaxbn.JaxbnError, match="takes no strengths or reference"):
        jaxbn.draw(history, reference=[])
