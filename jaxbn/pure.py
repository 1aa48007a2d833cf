"""The pure level: pytrees and functions for your own `jit`, `vmap` and `lax.scan`.

Use it inside `with jax.enable_x64():`.
"""

from jaxbn.pytree import static
from jaxbn.scoring.bitsets import pack, unpack
from jaxbn.scoring.dataset import Dataset, stack
from jaxbn.scoring.formulas import Counts, Score
from jaxbn.search.constraints import Constraints
from jaxbn.search.problem import Problem
from jaxbn.search.protocol import Algorithm, State, run

__all__ = [
    "Algorithm",
    "Constraints",
    "Counts",
    "Dataset",
    "Problem",
    "Score",
    "State",
    "pack",
    "run",
    "stack",
    "static",
    "unpack",
]
