"""Finitely generated groups, and the vector operations that they give (DEBN, section 3.1)."""

from typing import Generic, TypeVar

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, Int32, PRNGKeyArray

Element = TypeVar("Element")


class Group(Generic[Element]):
    """Every method works on one element; `vmap` batches it."""

    def identity(self) -> Element:
        raise NotImplementedError

    def add(self, x: Element, y: Element) -> Element:
        """The group's composition (equation 3)."""
        raise NotImplementedError

    def inverse(self, x: Element) -> Element:
        raise NotImplementedError

    def length(self, x: Element) -> Int32[Array, ""]:
        """The number of generators in a minimal decomposition."""
        raise NotImplementedError

    def prefix(self, key: PRNGKeyArray, x: Element, count: Int[Array, ""]) -> Element:
        """The first `count` generators of a random minimal decomposition, composed."""
        raise NotImplementedError

    def subtract(self, y: Element, x: Element) -> Element:
        """What must be added to `x` to reach `y` (equation 4)."""
        return self.add(self.inverse(x), y)

    def scale(self, key: PRNGKeyArray, factor: Float[ArrayLike, ""], x: Element) -> Element:
        """A share from 0 to 1 of the way from the identity to `x` (equation 5)."""
        length = self.length(x)
        # The slack keeps a product such as 0.28 * 25 from rounding up to 8.
        count = jnp.ceil(jnp.float64(factor) * length - 1e-9).astype(jnp.int32)
        return self.prefix(key, x, jnp.clip(count, 0, length))
