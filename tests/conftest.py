import os
from pathlib import Path

import jax
import pytest
from hypothesis import settings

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
