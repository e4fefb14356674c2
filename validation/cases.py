"""Calls to try on both implementations: on the example stars, at random, and for timing."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from aits_jax import compat

STARS = {"clcep": 0.060033386, "eb": 1.510571586, "dscut": 14.88558646, "dmcep": 0.7410152}


class Call(NamedTuple):
    call: str
    rule: str
    args: dict[str, Any]
    seed: int | None = None


def standardised(values: Any) -> np.ndarray:
    values = np.asarray(values)
    return values / values.std(ddof=1)


def on_example_stars() -> Iterator[Call]:
    for name, f in STARS.items():
        file = getattr(compat, name).to_numpy()
        t, m, merr = file.T
        y = standardised(compat.harmonicfit(file, f).res)
        phi = compat.IAR_loglik(y, t).phi
        yield Call("harmonicfit", "exact", {"file": file, "f1": f})
        yield Call("harmonicfit", "exact", {"file": file, "f1": f, "nham": 6, "weights": merr**-2})
        yield Call("foldlc", "exact", {"file": file, "f1": f})
        yield Call("IAR.loglik", "brent", {"y": y, "sT": t})
        yield Call("IAR.kalman", "brent", {"y": y, "sT": t})
        yield Call("IAR.t", "optimum", {"y": y, "sT": t}, 1)
        yield Call("IAR.Test", "brent", {"y": m, "sT": t, "f": f, "phi": phi, "plot": "FALSE"})
        yield Call("CIAR.kalman", "optimum", {"y": y, "t": t})
    t, r = compat.Planets.to_numpy().T
    shuffles = {"y": standardised(r), "sT": t, "phi": 7.8e-5, "plot": "FALSE"}
    yield Call("IAR.Test2", "brent", shuffles, 6713)
    t, m, _ = compat.agn.to_numpy().T
    unscaled = {"zero.mean": "FALSE", "standarized": "FALSE"}
    yield Call("CIAR.kalman", "optimum", {"y": m, "t": t} | unscaled)
    yield Call("IAR.gamma", "optimum", {"y": m * 1e15, "sT": t}, 1)


def at_random(rng: np.random.Generator, n: int | None = None) -> Iterator[Call]:
    """Every function once. Given `n`, the options are the defaults and the model the thesis'."""
    usual = n is not None
    n = n or int(rng.integers(30, 300))
    seed = int(rng.integers(2**31))

    def options(**choices: list[Any]) -> dict[str, Any]:
        picked = {k.replace("_", "."): v[rng.integers(len(v))] for k, v in choices.items()}
        return {} if usual else picked

    def rule(args: dict[str, Any], otherwise: str = "exact") -> str:
        return "shifted errors" if np.ptp(args.get("yerr", args.get("yerr1"))) else otherwise

    flags, none = ["TRUE", "FALSE"], np.zeros(n)
    equal, unequal = np.full(n, rng.uniform(0.05, 0.3)), rng.uniform(0.05, 0.3, n)
    phi = 0.9 if usual else float(1 - 10 ** rng.uniform(-2.5, -0.2))
    z = phi * np.exp(1j * rng.uniform(-np.pi, np.pi))
    parts, x = {"phi.R": z.real, "phi.I": z.imag}, [z.real, z.imag]
    gaps = options(lambda1=[130, 15], lambda2=[6.5, 2, 0.5], p1=[0.15, 0.85, 0.9])
    nu, variance = options(nu=[2.5, 3, 10]), options(sigma2=[0.3, 1, 4])

    compat.set_seed(seed)
    t = compat.gentime(n, **gaps)
    y = compat.IAR_sample(phi, n, t).series
    skewed = compat.IARg_sample(n, phi, t).y
    heavy = compat.IARt_sample(n, phi, t, **nu).y
    turning = compat.CIAR_sample(n, t, *x).y
    y1, y2 = compat.BIAR_sample(n, t, *x, rho=rng.uniform(-0.9, 0.9)).y
    f = rng.uniform(0.05, 3)
    file = np.column_stack([t, 15 + np.sin(2 * np.pi * f * t) + 0.2 * y, unequal])

    yield Call("gentime", "exact", {"n": n} | gaps, seed)
    yield Call("IAR.sample", "exact", {"phi": phi, "n": n, "sT": t}, seed)
    drawn = {"n": n, "phi": phi, "st": t} | variance
    yield Call("IARg.sample", "exact", drawn | options(mu=[0.5, 1, 3]), seed)
    yield Call("IARt.sample", "exact", drawn | nu, seed)
    drawn = {"n": n, "sT": t} | parts | options(rho=[0, 0.5, -0.8])
    yield Call("CIAR.sample", "exact", drawn | options(c=[1, 0.4, 3]), seed)
    yield Call("BIAR.sample", "exact", drawn | options(delta1=[0, 0.2], delta2=[0, 0.5]), seed)
    harmonics = options(nham=[1, 4, 7], weights=[None, unequal**-2])
    yield Call("harmonicfit", "exact", {"file": file, "f1": f} | harmonics)
    yield Call("foldlc", "exact", {"file": file, "f1": f})

    direct = {"y": y, "sT": t} | options(delta=[0, unequal], include_mean=flags, standarized=flags)
    yield Call("IAR.phi.loglik", "exact", {"x": phi} | direct)
    yield Call("IAR.loglik", "brent", direct)
    yield Call("IAR.phi.gamma", "exact", {"x": [phi, 1.2, 0.8], "y": skewed, "sT": t})
    yield Call("IAR.gamma", "optimum", {"y": skewed, "sT": t}, seed)
    yield Call("IAR.phi.t", "exact", {"x": [phi, 1.3], "y": heavy, "sT": t} | nu)
    yield Call("IAR.t", "optimum", {"y": heavy, "sT": t} | nu, seed)

    centred = options(zero_mean=flags)
    scaled, hidden = centred | options(standarized=flags), options(c=[1, 1, 0.4, 3])
    errors = {"yerr": none} | options(yerr=[none, equal, unequal])
    delta = options(delta=[0, equal])
    yield Call("IAR.phi.kalman", rule(errors), {"x": phi, "y": y, "t": t} | errors | scaled)
    yield Call("IAR.kalman", "brent", {"y": y, "sT": t} | delta | scaled)
    series = {"y": turning, "t": t} | hidden
    yield Call("CIAR.phi.kalman", rule(errors), {"x": x} | series | errors | scaled)
    yield Call("CIAR.kalman", "optimum", series | delta | scaled)
    yield Call("CIAR.fit", "exact", {"x": x} | series | options(standarized=flags))
    offsets = options(n_ahead=[1, [0.5, 3, 40]])
    yield Call("CIAR.forecast", "stale gain", parts | {"y1": turning, "st": t} | offsets)
    pair = {"y1": y1, "y2": y2, "t": t} | centred
    both = {"yerr1": errors["yerr"], "yerr2": 2 * errors["yerr"]}
    yield Call("BIAR.phi.kalman", rule(both), {"x": x} | pair | both)
    yield Call("BIAR.kalman", "optimum", pair | {k + b: v for k, v in delta.items() for b in "12"})
    yield Call("BIAR.fit", "exact", {"x": x} | pair | {"yerr1": none, "yerr2": none})

    tested = {"sT": t, "phi": 0.01, "plot": "FALSE"}
    yield Call("IAR.Test", "brent", {"y": file[:, 1], "f": f} | tested)
    yield Call("IAR.Test2", "brent", {"y": y} | tested | options(iter=[10, 50, 100]), seed)
