"""Other prewhitening programs, run by `validation.modes speed` in an environment of their own.

Reads [time, flux, error, count] for each star as JSON, and prints [seconds, frequencies] for each.
"""

import json
import os
import sys
import tempfile
import warnings
from time import perf_counter

import numpy as np


def pyriod(time, flux, error, count):
    """Add the residuals' highest peak and refit everything."""
    from lightkurve import LightCurve
    from Pyriod import Prewhitener

    curve = LightCurve(time=time, flux=1 + flux / 1e6, flux_err=error / 1e6)
    star = Prewhitener(curve, amp_unit="ppm", freq_unit="1/day")
    for _ in range(count):
        peak = np.nanargmax(star.per_resid)
        star.add_signal(star.freqs[peak], star.per_resid[peak])
        star.fit_model()
    return star.fitvalues.freq.tolist()


def pywhiten(time, flux, error, count):
    from pywhiten import PyWhitener

    nyquist = float(0.5 / np.median(np.diff(time)))
    grid = {"upper_limit": nyquist, "points_per_resolution_element": 5}  # as Pyriod's and ours
    quiet = {"print_runtime_messages": False}
    star = PyWhitener(time, flux, error, cfg={"periodograms": grid, "output": quiet})
    for _ in range(count):
        star.it_pw(peak_selection_method="highest")
    return [each.f for each in star.freqs.get_flist()]


def main():
    warnings.simplefilter("ignore")
    peer, results = {"Pyriod": pyriod, "pywhiten": pywhiten}[sys.argv[1]], []
    stars = [(*map(np.array, columns), count) for *columns, count in json.load(sys.stdin)]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # pywhiten makes folders for its output
        peer(*stars[0][:3], 1)  # imports are not timed
        for star in stars:
            start = perf_counter()
            found = peer(*star)
            results.append([perf_counter() - start, found])
    print(json.dumps(results))


if __name__ == "__main__":
    main()
