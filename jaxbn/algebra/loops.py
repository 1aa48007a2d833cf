"""Loops shaped for what XLA makes of them."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap
from jaxtyping import Array, Bool


def sum_over(term: Callable[..., Array], *rows: Array) -> Array:
    """The sum of `term` over the first axis of its arguments.

    On a CPU a loop is several times as fast as a reduction, which XLA does not vectorise and
    into which it copies the code that made the operands.
    """
    kind = jax.eval_shape(term, *(jax.ShapeDtypeStruct(row.shape[1:], row.dtype) for row in rows))

    def in_turn(*rows: Array) -> Array:
        return jax.lax.scan(
            lambda total, row: (total + term(*row), None), jnp.zeros_like(kind), rows
        )[0]

    def at_once(*rows: Array) -> Array:
        return jax.vmap(term)(*rows).sum(0, dtype=kind.dtype)

    return jax.lax.platform_dependent(*rows, cpu=in_turn, default=at_once)


@custom_vmap
def in_any_run(flag: Bool[Array, ""]) -> Bool[Array, ""]:
    """The flag, or under `vmap` whether any member of the batch has it set.

    A `while_loop` whose condition differs across a batch copies its carry on every turn, cache and
    all. With this condition it does not, but its body must then leave a finished run as it is.
    """
    return flag


@in_any_run.def_vmap
def _over_the_batch(_size: int, _batched: list[bool], flags: Array) -> tuple[Array, bool]:
    return in_any_run(flags.any()), False
