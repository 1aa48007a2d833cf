import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxbn
from experiments.support import RESULTS
from jaxbn import pure
from jaxbn.algebra.product import Genome
from jaxbn.search.debn import Individual
from tests.algebra.support import assert_distributed, draws, outcomes
from tests.algorithms.support import NODES, arcs_of, problem_on

pytestmark = pytest.mark.usefixtures("x64")


def numbered_population(size, rates=(0.5, 0.5, 0.2)):
    """Member `i` has the sorted order and only bit `i`."""
    genomes = Genome(
        np.tile(np.arange(NODES, dtype=np.int32), (size, 1)),
        np.uint32(1) << np.arange(size, dtype=np.uint32)[:, None],
    )
    members = Individual(genomes, np.tile(rates, (size, 1)))
    return jax.device_put(pure.Population(members, np.zeros(size)))


def test_a_mutant_combines_three_distinct_others():
    debn, problem = pure.Debn(population=5, adaptation=0), problem_on()
    population = numbered_population(5, rates=(1.0, 1.0, 0.0))
    trials = draws(lambda key: debn.propose(key, problem, population), 2000)
    for target in range(5):
        trios = [0b11111 ^ 1 << target ^ 1 << other for other in range(5) if other != target]
        assert_distributed(trials.genome.bits[:, target, 0].tolist(), dict.fromkeys(trios, 1))


def test_operators_can_be_swapped_and_rates_renew_within_their_ranges():
    debn = pure.Debn(
        population=4,
        mutate=lambda key, group, base, plus, minus, scale: Genome(plus.order[::-1], plus.bits),
        cross_orders=lambda key, target, mutant: mutant,
        cross_bits=lambda key, target, mutant, rate, size: target * 2,
    )
    problem, population = problem_on(), numbered_population(4)
    trials = draws(lambda key: debn.propose(key, problem, population), 3000)
    assert (trials.genome.order == np.arange(NODES)[::-1]).all()
    assert (trials.genome.bits[..., 0] == [2, 4, 8, 16]).all()
    rates = trials.rates.reshape(-1, 3)
    renewed = rates != [0.5, 0.5, 0.2]
    chances = {
        (a, b, c): 0.1 ** (a + b + c) * 0.9 ** (3 - a - b - c) for a, b, c in np.ndindex(2, 2, 2)
    }
    assert_distributed(outcomes(renewed), chances)
    for column, (low, high) in enumerate([(0.1, 1), (0, 1), (0.1, 0.3)]):
        fresh = rates[renewed[:, column], column]
        assert stats.kstest(fresh, stats.uniform(low, high - low).cdf).pvalue > 1e-4


def test_a_trial_wins_ties_and_brings_its_rates():
    population = numbered_population(4)
    trials = numbered_population(4, (0.9, 0.9, 0.3))._replace(scores=jnp.array([1, 0, -1, -np.inf]))
    after = pure.Debn(population=4).update(jax.random.key(0), population, trials)
    assert after.scores.tolist() == [1, 0, 0, 0]
    assert after.members.rates[:, 0].tolist() == [0.9, 0.9, 0.5, 0.5]


def test_the_parent_limit_thins_the_genome_itself():
    debn, free = pure.Debn(), problem_on()
    limited = problem_on(max_parents=1)

    def graphs(key):
        whole, thinned = debn.spawn(key, free), debn.spawn(key, limited)
        return debn.decode(free, whole), debn.decode(free, thinned)

    whole, thinned = map(arcs_of, draws(graphs, 300))
    assert (thinned <= whole).all()
    assert (thinned.sum(-1) == whole.any(-1)).all()


def agreement(ours, theirs):
    """Welch's p-value, or 1 if the means are as close as the reference's two decimals allow."""
    if abs(np.mean(ours) - np.mean(theirs)) < 0.01:
        return 1.0
    return stats.ttest_ind(ours, theirs, equal_var=False).pvalue


@pytest.fixture
def independent(shared_data):
    runs = pd.read_csv(shared_data.parent / "reference" / "debn.csv")
    runs["algorithm"] = np.where(runs.max_parents == 4, "debn, 4 parents", "debn")
    return dict(iter(runs.groupby(["data", "score", "algorithm"]).value))


def test_fresh_runs_agree_with_an_independent_implementation(shared_data, independent):
    path = shared_data / "benchmarks" / "insurance_3000.csv.gz"
    ours = jaxbn.learn(path, algorithm="debn", seeds=3, seed=100).runs.score
    theirs = independent["insurance_3000", "bdeu", "debn"]
    assert abs(ours.mean() - theirs.mean()) < 3.5 * theirs.std() * (1 / 3 + 1 / len(theirs)) ** 0.5


@pytest.mark.filterwarnings("ignore:Precision loss")
def test_the_recorded_runs_agree_with_an_independent_implementation(independent):
    recorded = pd.read_csv(RESULTS / "debn" / "runs.csv").groupby(["data", "score", "algorithm"])
    found = {
        cell: agreement(recorded.get_group(cell).value, theirs)
        for cell, theirs in independent.items()
    }
    assert min(found.values()) > 0.05 / len(found), found
