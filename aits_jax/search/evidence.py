"""The evidence for noise alone, and for noise plus a periodic signal near a given frequency.

A Kalman filter whitens the data and the design together. The signal's Fourier coefficients, the
offsets, the slope and the overall scale are then integrated out, for each of several priors.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import Batch, curve_kernel, over_blocks
from aits_jax.compute.elementary import logarithm
from aits_jax.compute.linear import diagonal
from aits_jax.compute.regression import products_of, regress
from aits_jax.models.series import Rows
from aits_jax.search.design import ORDER, design
from aits_jax.search.noise import Noise

_EVEN = ORDER % 2 == 0
# How a signal's power is shared among harmonics, and the prior probability of each way. The last
# two are binaries, whose fold nearly repeats after half a period.
SHAPES = [
    (ORDER == 1, 0.4),
    (ORDER**-3.0, 0.15),
    (np.exp(-((ORDER / 4) ** 2)), 0.1),
    (np.exp(-((ORDER / 12) ** 2)), 0.1),
    (_EVEN * ORDER**-4.0 + 0.001 * (ORDER == 1), 0.15),
    ((_EVEN + 0.1) * np.exp(-((ORDER / 9) ** 2)), 0.1),
]
# The signal's expected chi-square against the noise. Being relative, it makes the Bayes factor's
# null distribution nearly the same for every cadence and colour of noise.
STRENGTHS = [(40.0, 0.55), (600.0, 0.3), (1e5, 0.15)]
VARIANCES = np.array([a * s / s.sum() + 1e-9 for s, _ in SHAPES for a, _ in STRENGTHS]).T
LOG_PRIOR = np.log([p * q for _, p in SHAPES for _, q in STRENGTHS])


class Evidence(NamedTuple):
    """One entry for each lane. Logarithms, less a constant that depends on the curve alone."""

    noise: Any
    signal: Any  # integrated over the peak, in cycles per day
    width: Any  # the peak's standard deviation
    coefficients: Any  # cos and sin of each harmonic, under the likeliest prior


@curve_kernel
def weigh(curve: Batch, frequency: Array, noise: Noise, *, offsets: int) -> Evidence:
    """Each lane has a frequency and a noise model of its own."""
    level, lanes, half_span = offsets + 1, len(frequency), -curve.time[0]
    size = level + len(ORDER)
    products, log_variance = _whitened_products(curve, frequency, noise, offsets)
    strength = diagonal(products)[:size]
    precision = jnp.concatenate(
        [
            jnp.full((level, len(LOG_PRIOR), lanes), 1e-9),
            # The floor holds at exact aliases of a constant, where a column has no strength.
            jnp.maximum(strength[level:, None], 1e-3 * strength[0]) / VARIANCES[..., None],
        ]
    ).reshape(size, -1)
    fit = regress(jnp.tile(products, len(LOG_PRIOR)), precision)
    freedom = curve.counts - (strength[:level, 0] > 0).sum()

    def evidence(columns: int) -> tuple[Array, Array]:
        left = jnp.maximum(fit.total - fit.explained[:columns].sum(0), 1e-12 * fit.total)
        return -freedom / 2 * logarithm(left) - fit.occam[:columns].sum(0), left / freedom

    (alone, _), (both, variance) = evidence(level), evidence(size)
    # Times are spread over the span about as a uniform law is.
    information = (2 * np.pi * half_span) ** 2 / 3 * (ORDER**2 @ fit.explained[level:]) / variance
    width = lax.rsqrt(information + 8 * np.pi * half_span**2).reshape(-1, lanes)
    terms = both.reshape(-1, lanes) + logarithm((2 * np.pi) ** 0.5 * width) + LOG_PRIOR[:, None]
    best = terms.argmax(0) * lanes + jnp.arange(lanes)
    return Evidence(
        noise=alone[:lanes] - log_variance / 2,
        signal=jax.nn.logsumexp(terms, 0) - log_variance / 2,
        width=width.ravel()[best],
        coefficients=jax.tree.map(lambda x: x[..., best], fit).coefficients()[level:].T,
    )


def _whitened_products(
    curve: Batch, frequency: Array, noise: Noise, offsets: int
) -> tuple[Array, Array]:
    """[design, values]' C^-1 [design, values] with lanes last, and the log determinant of C."""
    model, lanes = noise.model(), len(frequency)
    size = offsets + len(ORDER) + 2

    def add(carry: Any, block: Batch) -> Any:
        belief, latest, products, log_variance = carry
        columns = design(block, -curve.time[0], frequency, offsets)
        values = jnp.concatenate([columns, jnp.tile(block.value, (lanes, 1, 1))], 1)
        gap = jnp.maximum(jnp.diff(block.time, prepend=latest), 0)
        rows = Rows(gap, None, block.error**2, block.mask)
        whitened, added, belief = model.whiten(values, rows, belief)
        return belief, block.time[-1], products + products_of(whitened), log_variance + added

    belief = model.first_belief((lanes, size))
    start = belief, curve.time[0], jnp.zeros((size, size, lanes)), jnp.zeros(lanes)
    *_, products, log_variance = over_blocks(add, start, curve)
    return products, log_variance
