"""The scoring contract, and the choice of the back end that fulfils it."""

import warnings
from functools import cache

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float64, Int, UInt32

from jaxbn.errors import JaxbnError, JaxbnWarning
from jaxbn.pytree import require_x64
from jaxbn.scoring import bitsets
from jaxbn.scoring.dataset import Dataset
from jaxbn.scoring.formulas import Score
from jaxbn.scoring.native import instruction_set, native_scores
from jaxbn.scoring.xla import xla_scores

BACKENDS = ("auto", "native", "xla")


def family_scores(
    data: Dataset,
    score: Score,
    children: Int[ArrayLike, "..."],
    parents: UInt32[ArrayLike, "... words"],
    active: Bool[ArrayLike, "..."] = True,
    *,
    backend: str = "auto",
) -> Float64[Array, "..."]:
    """Score each child given its bit set of parents. The leading axes broadcast.

    A family that is not `active` costs nothing and scores 0. No family's score depends on the
    others in the batch.
    """
    require_x64()
    sets, words = jnp.asarray(parents), bitsets.words_for(data.nodes)
    if sets.dtype != jnp.uint32 or sets.shape[-1:] != (words,):
        raise JaxbnError(
            f"parents must be uint32 bit sets of {words} words, not {sets.dtype} of shape "
            f"{sets.shape}. Build them with jaxbn.pure.pack."
        )
    if data.arities.ndim > 1:
        raise JaxbnError("the data is a stack of data sets. Map over it with jax.vmap.")
    shape = jnp.broadcast_shapes(jnp.shape(children), sets.shape[:-1], jnp.shape(active))
    if 0 in shape:
        return jnp.zeros(shape, jnp.float64)
    operands = (
        data,
        score,
        jnp.broadcast_to(jnp.asarray(children, jnp.int32), shape).ravel(),
        jnp.broadcast_to(sets, (*shape, words)).reshape(-1, words),
        jnp.broadcast_to(jnp.asarray(active, bool), shape).ravel(),
    )
    if not _may_use_native(backend, score):
        return xla_scores(*operands).reshape(shape)
    if backend == "native":
        return native_scores(*operands).reshape(shape)
    return _scores_by_platform(*operands).reshape(shape)


def resolve_backend(backend: str, score: Score) -> str:
    """The back end that runs on the default device. Naming it spares tracing the other."""
    on_cpu = jax.default_backend() == "cpu"
    if backend == "native" and not on_cpu:
        raise JaxbnError("the native back end runs on CPUs only. Use xla, or JAX_PLATFORMS=cpu.")
    return "native" if _may_use_native(backend, score) and on_cpu else "xla"


@jax.jit
def _scores_by_platform(*operands: Dataset | Score | Array) -> Float64[Array, " families"]:
    return jax.lax.platform_dependent(*operands, cpu=native_scores, default=xla_scores)


def _may_use_native(backend: str, score: Score) -> bool:
    if backend not in BACKENDS:
        raise JaxbnError(f"unknown back end {backend!r}. Choose from {', '.join(BACKENDS)}.")
    if backend == "native" and callable(score.formula):
        raise JaxbnError("the native back end has only the named scores. Use xla for your own.")
    if backend == "xla" or callable(score.formula):
        return False
    if instruction_set() is None and backend == "native":
        raise JaxbnError(
            "the native back end is not built. Install a C++ compiler and reinstall, or use xla."
        )
    if instruction_set() is None and jax.default_backend() == "cpu":
        _say_once_that_xla_runs()
    return instruction_set() is not None


@cache
def _say_once_that_xla_runs() -> None:
    warnings.warn(
        "using the xla back end, because the native kernel is not built. "
        "For more speed on CPUs, install a C++ compiler and reinstall jaxbn.",
        JaxbnWarning,
        stacklevel=2,
    )
