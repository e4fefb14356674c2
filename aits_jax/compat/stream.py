"""R's random stream: after the same seed, the same numbers in the same order."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compat import generators
from aits_jax.compute.batching import capacity_for
from aits_jax.compute.devices import call_on_cpu
from aits_jax.compute.elementary import special
from aits_jax.compute.experimental import as_one_routine
from aits_jax.compute.kernels import Kernel

SMALL_BLOCK = 512  # values per call
LARGE_WINDOW = 2**14  # words; with more, JAX 0.12 runs a rejection loop six times slower
RESERVE = 256  # words: no variate needs more, but for a chance below 1e-30
STATE_WORDS = 624


class Law(NamedTuple):
    """`draw(words, cursor, previous, inputs)` gives a value and the new cursor."""

    draw: Callable[[Array, Array, Array, Array], generators.Drawn]
    words: int  # about how many a draw takes, rounded up to a power of two


EXPONENTIAL = Law(lambda words, cursor, *_: generators.exponential(words, cursor), 2)
GAMMA = Law(lambda words, cursor, _, shape: generators.gamma(words, cursor, shape[0]), 4)
STUDENT = Law(lambda words, cursor, _, nu: generators.student(words, cursor, nu[0]), 8)
INDEX = Law(
    lambda words, cursor, _, limit: generators.index_below(words, cursor, limit[0].astype(int)), 2
)


@Kernel
def draw_block(words: Array, block: Array, *, law: Law) -> Array:
    """`block`'s rows hold the number wanted, the previous value, then each draw's inputs.

    It returns the number drawn, the words used, then the values. One array each way, because each
    costs as much as a hundred draws.
    """

    def step(state: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        done, cursor, previous, values = state
        inputs = lax.dynamic_index_in_dim(block, done + 2, keepdims=False)
        value, cursor = law.draw(words, cursor, previous, inputs)
        values = lax.dynamic_update_index_in_dim(values, value, done + 2, 0)
        return done + (value != generators.REJECTED), cursor, value, values

    def going(state: tuple[Array, Array, Array, Array]) -> Array:
        return (state[0] < block[0, 0]) & (state[1] < len(words) - RESERVE)

    zero = jnp.zeros((), np.int64)
    start = zero, zero, block[1, 0], jnp.zeros(len(block))
    done, cursor, _, values = as_one_routine(lambda s: lax.while_loop(going, step, s), start)
    return values.at[0].set(done).at[1].set(cursor)


@Kernel
def take_in_turn(picks: Array, size: Array) -> Array:
    """The items that `picks` [turn, lane] choose, when the last item fills each hole."""
    lanes = np.arange(picks.shape[1])

    def take(turn: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        pool, taken = state
        chosen, last = pool[picks[turn], lanes], pool[size - 1 - turn]
        return pool.at[picks[turn], lanes].set(last), taken.at[turn].set(chosen)

    pool = jnp.broadcast_to(jnp.arange(len(picks), dtype=picks.dtype)[:, None], picks.shape)
    return lax.fori_loop(0, size, take, (pool, jnp.zeros_like(picks)))[1]


class Stream:
    """The words are made ahead in bulk, and a cursor marks how many R would have used."""

    def __init__(self) -> None:
        self._twister = np.random.MT19937()
        self._words = np.empty(0, np.int64)
        self._used = 0

    def seed(self, seed: int) -> None:
        """As R's `set.seed`."""
        scrambled = [seed]
        for _ in range(51 + STATE_WORDS):
            scrambled.append((69069 * scrambled[-1] + 1) % 2**32)
        self.restore(np.array([STATE_WORDS, *scrambled[-STATE_WORDS:]]))

    def restore(self, state: np.ndarray) -> None:
        """From a position and 624 words: R's `.Random.seed[-1]`."""
        key: Any = {"key": state[1:].astype(np.uint32).tolist(), "pos": int(state[0])}
        self._twister.state = {"bit_generator": "MT19937", "state": key}
        self._words, self._used = self._words[:0], 0

    def state_after_use(self, start: np.ndarray) -> np.ndarray:
        """What R's state would be now, given the one last restored. The stream goes on from it."""
        used = self._used
        self.restore(start)
        self._twister.random_raw(used)
        now = self._twister.state["state"]
        return np.concatenate([[now["pos"]], now["key"]]).astype(np.uint32).view(np.int32)

    def _peek(self, count: int) -> np.ndarray:
        if len(self._words) < count:
            fresh = self._twister.random_raw(max(count - len(self._words), 2**13)).view(np.int64)
            self._words = np.concatenate([self._words, fresh])
        return self._words[:count]

    def _advance(self, count: int) -> None:
        self._words, self._used = self._words[count:], self._used + count

    def words(self, count: int) -> np.ndarray:
        """Uniforms times 2^32."""
        words = self._peek(count)
        self._advance(count)
        return words

    def uniform(self, count: int) -> np.ndarray:
        return generators.as_uniform(self.words(count))

    def normal(self, count: int) -> np.ndarray:
        pairs = self.uniform(2 * count)
        return generators.as_normal(pairs[::2], pairs[1::2], special().ndtri)

    def draw(self, law: Law, count: int, *inputs: Any) -> np.ndarray:
        """`count` values. Each input is one number, or one per value."""
        values, start, previous = np.empty(count), 0, 0.0
        size = SMALL_BLOCK if count <= 2 * SMALL_BLOCK else LARGE_WINDOW // law.words
        block = np.empty((size + 2, len(inputs) or 1))
        while start < count:
            wanted = min(size, count - start)
            block[0, 0], block[1, 0] = wanted, previous
            for index, given in enumerate(inputs):
                is_one = isinstance(given, float)
                block[2 : 2 + wanted, index] = given if is_one else given[start : start + wanted]
            drawn = call_on_cpu(draw_block, self._peek(size * law.words), block, law=law)
            done = int(drawn.item(0))
            self._advance(int(drawn.item(1)))
            if done == count:
                return drawn[2 : 2 + done].copy()
            values[start : start + done] = drawn[2 : 2 + done]
            start, previous = start + done, drawn[done + 1]
        return values

    def permutations(self, size: int, count: int, lanes: int) -> np.ndarray:
        """`count` of R's `sample(size)`, less one, as columns. There are at most `lanes`."""
        left = np.tile(np.arange(size, 0, -1.0), count)
        picks = np.zeros((capacity_for(size), lanes), np.int32)
        picks[:size, :count] = self.draw(INDEX, len(left), left).reshape(count, size).T
        return call_on_cpu(take_in_turn, picks, size)[:size, :count]


STREAM = Stream()
