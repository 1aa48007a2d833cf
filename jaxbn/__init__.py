"""Learn the structure of discrete Bayesian networks with batched JAX.

The public surface is `__all__` here and in `jaxbn.pure`. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxbn import pure
    from jaxbn.errors import JaxbnError, JaxbnWarning
    from jaxbn.formats.examples import example_network
    from jaxbn.formats.registry import load
    from jaxbn.graph.comparison import compare
    from jaxbn.graph.equivalence import cpdag
    from jaxbn.network.network import Network
    from jaxbn.pictures.drawing import draw
    from jaxbn.workflows.classifier import NetworkClassifier
    from jaxbn.workflows.contest import compare_algorithms
    from jaxbn.workflows.fitting import fit
    from jaxbn.workflows.learning import learn
    from jaxbn.workflows.resampling import bootstrap
    from jaxbn.workflows.rescoring import score
    from jaxbn.workflows.result import Result
    from jaxbn.workflows.validation import cross_validate

__all__ = [
    "JaxbnError",
    "JaxbnWarning",
    "Network",
    "NetworkClassifier",
    "Result",
    "bootstrap",
    "compare",
    "compare_algorithms",
    "cpdag",
    "cross_validate",
    "draw",
    "example_network",
    "fit",
    "learn",
    "load",
    "pure",
    "score",
]

# Imported on first use, so that `jaxbn --help` does not wait for JAX or pandas.
_HOMES = {
    "JaxbnError": "errors",
    "JaxbnWarning": "errors",
    "Network": "network.network",
    "NetworkClassifier": "workflows.classifier",
    "Result": "workflows.result",
    "bootstrap": "workflows.resampling",
    "compare": "graph.comparison",
    "compare_algorithms": "workflows.contest",
    "cpdag": "graph.equivalence",
    "cross_validate": "workflows.validation",
    "draw": "pictures.drawing",
    "example_network": "formats.examples",
    "fit": "workflows.fitting",
    "learn": "workflows.learning",
    "load": "formats.registry",
    "score": "workflows.rescoring",
}


def __getattr__(name: str) -> Any:
    if name == "pure":
        return import_module("jaxbn.pure")
    if name == "__version__":
        return import_module("jaxbn.version").version()
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxbn' has no attribute {name!r}")
    return getattr(import_module(f"jaxbn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
