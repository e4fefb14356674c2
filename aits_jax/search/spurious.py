"""Frequencies at which the Earth, the Moon or the sampling itself puts a signal."""

import numpy as np

SIDEREAL_DAY = 0.99726957
# Each cycle's length in days, and how many of its harmonics are suspect.
CYCLES = {
    "solar day": (1.0, 4),
    "sidereal day": (SIDEREAL_DAY, 4),
    "lunar month": (29.530589, 2),
    "year": (365.25636, 2),
}
FEWEST_CYCLES = 2  # in the span; with fewer, a frequency cannot be told from the cycle's
STRONG_WINDOW = 0.25
WINDOW_OFFSETS = np.linspace(-0.5, 0.5, 5)  # in units of 1 / span


def spurious_cause(time: np.ndarray, frequency: float) -> str:
    """The nearest cycle within 1 / span, "window" at a peak of the spectral window, or nothing."""
    span = time[-1] - time[0]
    distance, name = min(
        (abs(frequency - k / length) * span if span > FEWEST_CYCLES * length else np.inf, name)
        for name, (length, harmonics) in CYCLES.items()
        for k in range(1, harmonics + 1)
    )
    if distance < 1:
        return name
    waves = np.exp(2j * np.pi * np.outer(frequency + WINDOW_OFFSETS / span, time))
    # Among a million frequencies, chance alone lifts the window of N points to about 14 / N.
    strong = (abs(waves.mean(1)) ** 2).max() > max(STRONG_WINDOW, 7 / len(time))
    return "window" if strong and frequency * span > FEWEST_CYCLES else ""
