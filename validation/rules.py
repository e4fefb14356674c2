"""How a result of ours is compared with the original's. The tests and the cross-check share this.

A case has the R name of a `call`, its `args`, the `value` that the original returned, perhaps a
`seed`, and a `rule`. `difference` is at most the rule's tolerance if the two agree.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from aits_jax import compat

TOLERANCES = {
    "exact": 1e-8,
    "brent": 1e-6,
    "optimum": 1e-6,
    "shifted errors": 1e-8,
    "stale gain": 1e-8,
    "unstable filter": 1e-8,
}
OBJECTIVE_OF = {
    "CIAR.kalman": "CIAR.phi.kalman",
    "BIAR.kalman": "BIAR.phi.kalman",
    "IAR.gamma": "IAR.phi.gamma",
    "IAR.t": "IAR.phi.t",
}
ERRORS = {"delta": "yerr", "delta1": "yerr1", "delta2": "yerr2"}


def call(library: Any, name: str, args: Mapping[str, Any], seed: int | None = None) -> Any:
    """Call `compat`, or the original through the bridge, by R's names."""
    if seed is not None:
        library.set_seed(seed)
    function = getattr(library, name.replace(".", "_"))
    result = function(**{key.replace(".", "_"): value for key, value in args.items()})
    return dict(result.data.items()) if name == "foldlc" else result


def difference(case: Mapping[str, Any]) -> float:
    """Run the case here. For an optimum this is how much higher we end, so it may be negative."""
    name, args, rule, theirs = case["call"], case["args"], case["rule"], case["value"]
    if rule in ("shifted errors", "unstable filter"):
        args = _errors_moved_earlier(args)
    ours = call(compat, name, args, case.get("seed"))
    if rule == "unstable filter":
        dense = _dense_at_their_point(case)
        if name == "BIAR.kalman":
            return _excess(name, args, ours, {"ll": dense})
        theirs = dense
    if rule == "optimum":
        return _excess(name, args, ours, theirs)
    if rule == "stale gain":
        theirs = {"fitted": theirs["fitted"]} | dense_forecast(args)
    if not isinstance(theirs, Mapping):
        return _relative(ours, theirs)
    return max(
        _between_p_values(ours[key], value) if key == "pvalue" else _relative(ours[key], value)
        for key, value in theirs.items()
        if key != "out"
    )


def is_unstable(case: Mapping[str, Any]) -> bool:
    """Whether the original's BIAR objective, given errors, has strayed from dense algebra."""
    if case["call"] not in ("BIAR.phi.kalman", "BIAR.kalman"):
        return False
    theirs = case["value"]["ll"] if case["call"] == "BIAR.kalman" else case["value"]
    return _relative(_dense_at_their_point(case), theirs) > 1e-9


def _errors_moved_earlier(args: Mapping[str, Any]) -> dict[str, Any]:
    errors = {*ERRORS, *ERRORS.values()}
    return {key: np.roll(value, -1) if key in errors else value for key, value in args.items()}


def _dense_at_their_point(case: Mapping[str, Any]) -> float:
    args = {ERRORS.get(k, k): v for k, v in _errors_moved_earlier(case["args"]).items()}
    x = args.get("x") or [case["value"]["phiR"], case["value"]["phiI"]]
    return dense_biar_objective(args | {"x": x})


def _relative(ours: Any, theirs: Any) -> float:
    ours, theirs = np.squeeze(ours), np.squeeze(theirs)
    if ours.shape != theirs.shape or not np.isfinite(ours - theirs).all():
        return np.inf
    return float(np.abs(ours - theirs).max() / (np.abs(theirs).max() or 1))


def _between_p_values(ours: float, theirs: float) -> float:
    """Scaled so that the tolerance of 1e-6 allows 1e-4 of ln p."""
    if max(ours, theirs) < 1e-300:
        return 0.0
    ours, theirs = np.log(np.maximum([ours, theirs], 1e-305))
    return float(abs(ours - theirs) / max(abs(theirs), 1e-10) / 100)


def _excess(name: str, args: dict[str, Any], ours: Any, theirs: Mapping[str, Any]) -> float:
    estimate = [value for key, value in ours.items() if key != "ll"]
    given = {ERRORS.get(key, key): value for key, value in args.items()}
    errors = {"CIAR.kalman": ["yerr"], "BIAR.kalman": ["yerr1", "yerr2"]}.get(name, [])
    objective = call(compat, OBJECTIVE_OF[name], dict.fromkeys(errors, 0) | given | {"x": estimate})
    if errors:
        inside = np.hypot(*estimate) < 1 and (name == "BIAR.kalman" or ours.phiI >= 0)
    else:
        mean, variance = np.mean(args["y"]), np.var(args["y"], ddof=1)
        tops = np.array([mean, variance] if name == "IAR.gamma" else [2 * variance]) * (1 + 1e-12)
        inside = 0 <= ours.phi <= 0.9999 and min(estimate[1:]) >= 1e-4 and all(estimate[1:] <= tops)
    if not inside or abs(objective - ours.ll) > 1e-12 * abs(objective):
        return np.inf
    return (ours.ll - theirs["ll"]) / max(1, abs(theirs["ll"]))


def dense_forecast(args: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """`CIAR.forecast` by conditioning the joint Gaussian of the values and a future state."""
    z = complex(args["phi.R"], abs(args["phi.I"]))
    time, offsets = np.asarray(args["st"]), np.atleast_1d(args.get("n.ahead", 1))
    covariance = (z ** np.abs(time[:, None] - time)).real
    future = z ** (time[-1] - time + offsets[:, None])
    cross = np.stack([future.real, future.imag], axis=1)
    weights = cross @ np.linalg.inv(covariance)
    left = np.eye(2) - weights @ cross.mT
    return {"forecast": weights[:, 0] @ args["y1"], "Lambda": left[:, 0, 0], "Sighat": left[-1]}


def dense_biar(x: Any, t: Any, covariance: np.ndarray) -> np.ndarray:
    """The covariance of the original's BIAR states, in order of time and then band."""
    z, size = complex(*x), len(t)
    loading, rows = np.zeros((2, 2 * size)), []
    for index, gap in enumerate(np.diff(t, prepend=t[0])):
        step = z**gap * (index > 0)
        loading = np.array([[step.real, -step.imag], [step.imag, step.real]]) @ loading
        loading[:, 2 * index : 2 * index + 2] = np.linalg.cholesky(
            (1 - abs(step) ** 2) * covariance
        )
        rows.append(loading)
    return np.vstack(rows) @ np.vstack(rows).T


def dense_biar_objective(args: Mapping[str, Any]) -> float:
    """`BIAR.phi.kalman` by one Cholesky factorisation, each value with its own error."""
    y = np.column_stack([args["y1"], args["y2"]])
    y = y - y.mean(0) if args.get("zero.mean") == "FALSE" else y
    errors = [args.get(key, 0) + np.zeros(len(y)) for key in ("yerr1", "yerr2")]
    noise = np.diag(np.column_stack(errors).ravel() ** 2)
    root = np.linalg.cholesky(dense_biar(args["x"], args["t"], np.cov(y.T)) + noise)
    terms = np.log(np.diag(root)) + np.linalg.solve(root, y.ravel()) ** 2 / 2
    return float(terms[:-2].sum())
