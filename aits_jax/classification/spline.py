"""A cubic smoothing spline through a fold, with the knots and smoothness of R's `spar = 0.8`."""

from collections.abc import Callable

import numpy as np

SPAR = 0.8
# How many knots R gives to how many distinct points; between these it interpolates logarithms.
KNOTS_FOR = {50: 50, 200: 100, 800: 140, 3200: 200}
GAUSS = 0.5 + np.array([-0.5, 0.5]) / 3**0.5


def fold_spline(phase: np.ndarray, mag: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The unweighted spline through two copies of the fold, from phase 0 to 2."""
    from scipy.interpolate import BSpline  # a slow import that the shipped models do not need

    x, y = np.r_[phase, phase + 1], np.tile(mag - mag.mean(), 2)
    distinct = np.unique(x.round(6))
    count = len(distinct)
    if count >= min(KNOTS_FOR):
        count = int(
            2 ** np.interp(count, list(KNOTS_FOR), np.log2(list(KNOTS_FOR.values()))) + 1e-9
        )
    inner = distinct[np.linspace(0, len(distinct) - 1, count).astype(int)]
    knots = np.pad(inner, 3, mode="edge")
    design = BSpline.design_matrix(x.clip(inner[0], inner[-1]), knots, 3)
    normal, steps = (design.T @ design).toarray(), np.diff(inner)
    # Second derivatives are linear between knots, so two points integrate their products exactly.
    bends = BSpline(knots, np.eye(count + 2), 3)((inner[:-1] + np.outer(GAUSS, steps)).ravel(), 2)
    roughness = (bends.T * np.tile(steps / 2, 2)) @ bends
    ratio = np.diag(normal)[2:-3].sum() / np.diag(roughness)[2:-3].sum()
    coefficients = np.linalg.solve(normal + ratio * 256 ** (3 * SPAR - 1) * roughness, design.T @ y)
    return BSpline(knots, coefficients + mag.mean(), 3)
