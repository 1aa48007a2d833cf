import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxbn.data.binning import supervised_cuts
from jaxbn.data.reading import read_table
from tests.data.samples import labels


def binned(values, **options):
    return read_table(pd.DataFrame({"x": values}), continuous=["x"], **options)


@pytest.mark.parametrize("bins", [2, 4, 5])
def test_quantile_bins_are_those_of_pandas(bins):
    values = np.random.default_rng(0).lognormal(size=200)
    expected = pd.qcut(values, bins, labels=False)
    np.testing.assert_array_equal(binned(values, bins=bins).codes[:, 0], expected)


def test_equal_width_bins_are_those_of_pandas():
    values = np.random.default_rng(0).lognormal(size=200)
    expected = pd.cut(values, 3, labels=False)
    np.testing.assert_array_equal(binned(values, bins=3, binning="width").codes[:, 0], expected)


def test_given_cuts_close_each_bin_on_the_right():
    table = binned([1, 18, 18.5, 65, 90, np.inf], cuts={"x": [65, 18]})
    assert labels(table, "x") == ["<=18", "<=18", "(18, 65]", "(18, 65]", ">65", ">65"]


@pytest.mark.parametrize(("tie", "sizes"), [(0, [900, 30, 30, 30]), (91, [30, 30, 30, 900])])
def test_a_heavy_tie_takes_one_bin_and_leaves_the_others(tie, sizes):
    table = binned([tie] * 900 + list(range(1, 91)))
    assert np.bincount(table.codes[:, 0]).tolist() == sizes


@given(st.lists(st.sampled_from([0.0] * 9 + [1e-9, -3.5, 1e12]) | st.floats(-9, 9), min_size=1))
def test_no_quantile_bin_is_empty_and_distinct_values_are_parted(values):
    table = binned(values)
    sizes = np.bincount(table.codes[:, 0], minlength=table.arities[0])
    assert sizes.all()
    assert min(len(set(values)), 2) <= len(sizes) <= 4


def test_a_target_finds_a_small_group_that_quantiles_miss():
    random = np.random.default_rng(0)
    age = random.integers(1, 71, 900)
    frame = pd.DataFrame(
        {
            "age": age,
            "noise": random.normal(size=900),
            "saved": random.random(900) < np.where(age <= 6, 0.9, 0.3),
        }
    )
    supervised, plain = read_table(frame, target="saved"), read_table(frame)
    assert supervised.variables[0].cuts == (6,)
    assert min(plain.variables[0].cuts) > 12
    assert supervised.variables[1] == plain.variables[1]


@pytest.mark.parametrize("seed", range(5))
def test_supervised_cuts_are_the_best_of_all_partitions(seed):
    counts = np.random.default_rng(seed).integers(0, 15, (7, 3))

    def posterior(cuts):
        blocks = [block.sum(axis=0) for block in np.split(counts, cuts)]
        evidence = sum(
            sum(math.lgamma(n + 1) for n in block) + math.lgamma(3) - math.lgamma(block.sum() + 3)
            for block in blocks
        )
        return evidence - math.log(math.comb(6, len(cuts)))

    partitions = [cuts for size in range(4) for cuts in itertools.combinations(range(1, 7), size)]
    assert supervised_cuts(range(1, 7), counts.astype(float), 4) == max(partitions, key=posterior)
