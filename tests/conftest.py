import os
from pathlib import Path

import jax
import pytest
from hypothesis import settings
from jaxtyping import install_import_hook

# The array code's shape annotations are checked on every call. Modules that take a user's input
# are left out, so that their own errors are the ones tested.
CHECKED = {
    "algebra": "bitstrings draws group permutations product variation",
    "scoring": "cache counting xla",
    "search": "arc_moves greedy_k2",
    "search.order": "climb graphs greedy growth kicks probes table walk",
}
modules = [f"jaxbn.{folder}.{name}" for folder, names in CHECKED.items() for name in names.split()]
install_import_hook(modules, "beartype.beartype")

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("quick")


@pytest.fixture
def x64():
    """The pure level needs float64. It is never global, so the one-call level is tested without."""
    with jax.enable_x64():
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of benchmark data and networks, which is not part of the repository."""
    if not os.environ.get("JAXBN_DATA"):
        pytest.skip("JAXBN_DATA is not set")
    return Path(os.environ["JAXBN_DATA"])
