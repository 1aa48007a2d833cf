"""DAGs as the product of a permutation and a bit string (DEBN, section 4)."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, Int32, PRNGKeyArray, UInt32

from jaxbn import bitsets
from jaxbn.algebra.bitstrings import Bits, BitStrings
from jaxbn.algebra.draws import hypergeometric
from jaxbn.algebra.group import Group
from jaxbn.algebra.permutations import Permutations


class Genome(NamedTuple):
    """A DAG as DEBN holds it: the bits are its skeleton, and the order directs them."""

    order: Int32[Array, "*batch nodes"]
    """The variables, parents first."""
    bits: UInt32[Array, "*batch string_words"]
    """One bit for each pair of variables, (0, 1), (0, 2), ..., set if an arc joins them."""


@dataclass(frozen=True)
class Genomes(Group[Genome]):
    """The product of a group of permutations and the bit strings over their pairs.

    Args:
        orders: The permutations, such as `AdjacentSwaps(nodes)`.
        multiplicative: A generator makes one move or one flip (the paper's A). With this set it
            may also make both (P).
        has_arcs: Without it the bits stay empty, and only the orders count.
    """

    orders: Permutations
    multiplicative: bool = False
    has_arcs: bool = True

    @property
    def nodes(self) -> int:
        """The number of variables."""
        return self.orders.size

    @property
    def skeletons(self) -> BitStrings:
        """The group of the bits."""
        return BitStrings(self.has_arcs * self.nodes * (self.nodes - 1) // 2)

    @property
    def generators(self) -> int:
        moves, flips = self.orders.generators, self.skeletons.generators
        return moves + flips + self.multiplicative * moves * flips

    def identity(self) -> Genome:
        return Genome(self.orders.identity(), self.skeletons.identity())

    def add(self, x: Genome, y: Genome) -> Genome:
        return Genome(self.orders.add(x.order, y.order), self.skeletons.add(x.bits, y.bits))

    def inverse(self, x: Genome) -> Genome:
        return Genome(self.orders.inverse(x.order), self.skeletons.inverse(x.bits))

    def length(self, x: Genome) -> Int32[Array, ""]:
        swaps, flips = self._lengths(x)
        return jnp.maximum(swaps, flips) if self.multiplicative else swaps + flips

    def prefix(self, key: PRNGKeyArray, x: Genome, count: Int[Array, ""]) -> Genome:
        """The two decompositions are merged at random, so only each one's share matters."""
        key_share, key_order, key_bits = jax.random.split(key, 3)
        if not self.has_arcs:
            return x._replace(order=self.orders.prefix(key_order, x.order, count))
        swaps, flips = self._lengths(x)
        shorter, most = jnp.minimum(swaps, flips), self.orders.diameter + self.skeletons.size
        share = hypergeometric(key_share, self.length(x), shorter, count, most)
        rest = count if self.multiplicative else count - share
        return Genome(
            self.orders.prefix(key_order, x.order, jnp.where(swaps < flips, share, rest)),
            self.skeletons.prefix(key_bits, x.bits, jnp.where(swaps < flips, rest, share)),
        )

    def random(self, key: PRNGKeyArray) -> Genome:
        """A uniform order, and on average as many arcs as nodes."""
        key_order, key_bits = jax.random.split(key)
        density = 2 / max(self.nodes - 1, 2)
        return Genome(self.orders.random(key_order), self.skeletons.random(key_bits, density))

    def generator(self, index: Int[Array, ""]) -> Genome:
        no_move, no_flip = self.orders.generators, self.skeletons.generators
        if self.multiplicative:
            # The one combination left out, the last, is the identity.
            flip, move = jnp.divmod(index, no_move + 1)
        else:
            flip, move = jnp.where(index < no_move, no_flip, index - no_move), index
        order = jnp.where(move < no_move, self.orders.generator(move), self.orders.identity())
        return Genome(order.astype(jnp.int32), self.skeletons.generator(flip))

    def neighbours(self, bits: Bits) -> UInt32[Array, "nodes words"]:
        """The skeleton as a bit set for each variable."""
        nodes, words = self.nodes, bitsets.words_for(self.nodes)
        side = words * bitsets.WORD
        # A variable's pairs with the later ones are a run of the string: shift it into place.
        rows = np.arange(side)[:, None]
        starts = rows * nodes - (rows + 1) * (rows + 2) // 2 + bitsets.WORD * np.arange(words)
        word, shift = np.divmod(starts, bitsets.WORD)
        low, high = (bits[np.clip(word + up, 0, len(bits) - 1)].astype(jnp.uint64) for up in (0, 1))
        later = np.pad(np.triu(np.ones((nodes, nodes), bool), 1), (0, side - nodes))
        upper = ((high << 32 | low) >> shift.astype(np.uint64)).astype(jnp.uint32)
        upper &= bitsets.pack_on_host(later)
        return (upper | _transposed(upper))[:nodes]

    def skeleton(self, parents: UInt32[Array, "nodes words"]) -> Bits:
        """The pairs that a graph joins."""
        if self.nodes < 2:
            return self.skeletons.identity()
        arcs = bitsets.unpack(parents, self.nodes)
        return bitsets.pack((arcs | arcs.T)[np.triu_indices(self.nodes, 1)])

    def _lengths(self, x: Genome) -> tuple[Int32[Array, ""], Int32[Array, ""]]:
        return jnp.int32(self.orders.length(x.order)), self.skeletons.length(x.bits)


def _transposed(matrix: UInt32[Array, "side words"]) -> UInt32[Array, "side words"]:
    """A square of bits. Within each block of 32 by 32, ever smaller corners change places."""
    side, words = matrix.shape
    for span in (16, 8, 4, 2, 1):
        low_columns = np.uint32((2**32 - 1) // (2**span + 1))
        top, bottom = jnp.unstack(matrix.reshape(-1, 2, span * words), axis=1)
        differing = (top >> span ^ bottom) & low_columns
        matrix = jnp.stack([top ^ differing << span, bottom ^ differing], axis=1)
    return matrix.reshape(words, bitsets.WORD, words).T.reshape(side, words)
