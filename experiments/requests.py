"""Record the calls that a real search makes to the scoring kernel."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback
from jaxtyping import Array, ArrayLike, Bool, Float64, Int32, UInt32

from jaxbn import pure
from jaxbn.search.protocol import advance, start


class Calls(NamedTuple):
    children: Int32[np.ndarray, "*calls families"]
    parents: UInt32[np.ndarray, "*calls families words"]
    active: Bool[np.ndarray, "*calls families"]


def requested(algorithm: pure.Algorithm, data: pure.Dataset, most: int) -> Calls:
    """Calls spread evenly over one BDeu run. Cache hits are not active in them."""
    seen: list[Calls] = []

    def note(*call: Array) -> None:
        seen.append(Calls(*map(np.array, call)))

    class Watched(pure.Problem):
        def family_scores(  # type: ignore[override]
            self, children: ArrayLike, parents: Array, active: ArrayLike = True
        ) -> Float64[Array, "..."]:
            child, wanted = (jnp.broadcast_to(x, parents.shape[:-1]) for x in (children, active))
            sets = parents.reshape(-1, parents.shape[-1])
            io_callback(note, None, child.ravel().astype(jnp.int32), sets, wanted.ravel())
            return super().family_scores(children, parents, active)

    problem, key = Watched(data, backend="native"), jax.random.key(0)
    state, generation = jax.jit(start)(algorithm, problem, key), 0
    jax.effects_barrier()
    # The steps' calls all have one shape, so one program can replay them.
    seen.clear()
    step = jax.jit(advance, donate_argnums=3)
    while not state.done:
        generation += 1
        state = step(algorithm, problem, key, state, generation)
    jax.effects_barrier()
    return Calls(*map(np.stack, zip(*seen[:: -(-len(seen) // most)], strict=True)))
