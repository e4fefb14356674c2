"""Simulated cadences, periodic shapes and noise. Each shape maps phase to magnitude."""

import numpy as np

import aits_jax as aits


def log_uniform(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def invented_cadence(rng):
    kind = rng.choice(
        ["random", "nightly", "season", "bursts", "space"], p=[0.2, 0.35, 0.25, 0.1, 0.1]
    )
    count, span = int(log_uniform(rng, 35, 450)), log_uniform(rng, 60, 3000)
    if kind == "random":
        return np.sort(rng.uniform(0, span, count))
    if kind == "bursts":
        visits = rng.uniform(0, span, count // 3 + 10)
        return np.unique(rng.choice(visits, count) + 0.089 * rng.integers(0, 6, count))
    if kind == "space":
        time = np.arange(0, log_uniform(rng, 10, 40), rng.choice([0.0069, 0.0204]))[:1500]
        return time[abs(time / time[-1] - 0.5) > 0.03]
    if kind == "season":
        count, span = int(rng.uniform(25, 90)), rng.uniform(1000, 3400)
    nights = np.arange(int(span))
    nights = nights[nights % 365.25 < (rng.uniform(60, 130) if kind == "season" else 250)]
    hours = rng.normal(0, log_uniform(rng, 0.02, 0.1), count)
    return np.sort(rng.choice(nights, count) * rng.choice([1, 0.99727]) + hours)


def dip(phase, centre, width, power):
    """One at `centre` and zero from `width` / 2 away. A high `power` makes it a box."""
    distance = abs((phase - centre + 0.5) % 1 - 0.5) / (width / 2)
    return np.maximum(1 - np.minimum(distance, 1) ** power, 0) ** (1.5 if power < 3 else 1)


def fourier(amplitudes, phases):
    orders = np.arange(1, len(amplitudes) + 1)
    return lambda x: np.cos(2 * np.pi * np.outer(x, orders) + phases) @ amplitudes


def sawtooth(rise):
    return lambda x: np.interp(x % 1, [0, rise, 1], [1, 0, 1])


def binary(rng, ratio):
    """Two eclipses, the second `ratio` as deep, on an ellipsoidal wave."""
    width, power = log_uniform(rng, 0.03, 0.3), rng.choice([1.2, 1.5, 2, 2, 4, 30])
    second = 0.5 + (rng.random() < 0.15) * rng.uniform(-0.15, 0.15)
    wave = (rng.random() < 0.5) * rng.uniform(0, 1) * width
    return lambda x: (
        dip(x, 0, width, power)
        + ratio * dip(x, second, width, power)
        + wave * np.cos(4 * np.pi * x)
    )


def contact_binary(rng):
    sharp, unequal, spot = rng.uniform(0.07, 0.3), *rng.normal(0, 0.07, 2) * rng.choice([0.1, 1])
    amplitudes = [unequal, 1, unequal * rng.random(), sharp, 0, sharp**2 * 1.5, spot / 2]
    shape = fourier(np.array(amplitudes[:-1]), 0)
    return lambda x: shape(x) + amplitudes[-1] * np.sin(2 * np.pi * x)


def any_shape(rng):
    """The name and function of a shape whose period is plainly its own, likely in a star or not."""
    size, width, power = rng.integers(2, 7), log_uniform(rng, 0.04, 0.6), rng.choice([1, 2, 30])
    amplitudes = rng.uniform(0.15, 1, size) / np.arange(1, size + 1) ** rng.uniform(0, 1.5)
    eclipses = binary(rng, rng.uniform(0.05, 0.85))
    shapes = {
        "sine": fourier(np.ones(1), 0),
        "sawtooth": sawtooth(rng.choice([0.001, 0.5, 0.999, rng.random(), rng.random()])),
        "square": lambda x: dip(x, 0, 0.2 + width, 100),
        "fourier": fourier(amplitudes, rng.uniform(0, 7, size)),
        "dip": lambda x: dip(x, 0, width, power),
        "pulse": lambda x: -dip(x, 0, width, power),
        "two dips": eclipses,
        "two pulses": lambda x: -eclipses(x),
    }
    name = rng.choice(list(shapes), p=np.array([6, 4, 1.5, 3, 2, 1, 2, 0.5]) / 20)
    return name, shapes[name]


def red_noise(rng, time, tau):
    """Unit variance, by the recursion itself: the package's simulator is not its own witness."""
    kept = np.exp(-np.diff(time, prepend=-np.inf) / tau)
    values, shocks = [0.0], rng.normal(size=len(time)) * np.sqrt(1 - kept**2)
    for factor, shock in zip(kept.tolist(), shocks.tolist(), strict=True):
        values.append(factor * values[-1] + shock)
    return np.array(values[1:])


def measured(rng, signal, noise):
    """Values and uneven errors of about `noise`."""
    errors = noise * np.exp(rng.normal(0, rng.uniform(0, 0.4), len(signal)))
    return signal + errors * rng.normal(size=len(signal)), errors


def blemished(rng, time, values):
    """With what real curves have: stray points, and perhaps a trend or a slow wander."""
    spread, span = values.std(), np.ptp(time)
    strays = (rng.random(len(time)) < rng.uniform(0, 0.04)) * rng.normal(0, 4, len(time))
    trend = (rng.random() < 0.3) * rng.normal(0, 3) * (time - time[0]) / span
    wander = (rng.random() < 0.4) * rng.uniform(0, 0.5) * red_noise(rng, time, span * rng.random())
    return values + spread * (strays + trend + wander)


def noise_survey(rng, cadences, red):
    """Curves with no period: white noise, or a random walk of any time scale and white share."""
    curves = []
    for time in cadences:
        walk = red * red_noise(rng, time, log_uniform(rng, 0.3, 1000))
        values, errors = measured(rng, walk, log_uniform(rng, 0.05, 1.5))
        curves.append(aits.LightCurve(time, values, errors * rng.choice([1, 1, 0.6, 1.5])))
    return aits.Survey.from_curves(curves)
