"""A posterior in ArviZ's layout of groups, and that as a NetCDF file.

The root attribute `aits` holds, as JSON, the format version and whatever is not an array.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from aits_jax import __version__
from aits_jax.bayes.comparison import predicted_points
from aits_jax.data.arrays import Photometry
from aits_jax.data.curve import LightCurve
from aits_jax.data.pairs import BandPair
from aits_jax.data.paths import PathLike
from aits_jax.data.points import OK, Points
from aits_jax.data.writing import check_destination, whole_or_absent
from aits_jax.errors import InputError, require_extra
from aits_jax.models.registry import MODELS, model_class, name_of

FORMAT_VERSION = 1
ENGINE = "h5netcdf"


def require_arviz() -> None:
    """Sampling needs only NumPyro, since GPU images often lack the rest of the extra."""
    require_extra("bayes", "LOO and posterior files", "arviz", "xarray")


def as_tree(posterior: Any, log_likelihood: bool) -> Any:
    require_arviz()
    import xarray  # a slow import that sampling does not need

    model, whole = posterior.model, posterior.model.prepared(posterior.curve)
    bands = list(posterior.curve) if model.n_bands > 1 else [whole]
    chains, draws = posterior.sample_stats["lp"].shape
    per_draw = ("chain", "draw"), {"chain": np.arange(chains), "draw": np.arange(draws)}
    predicted = predicted_points(model, whole)

    def group(arrays: dict[str, np.ndarray], dimensions: Any, coordinates: Any) -> Any:
        return xarray.Dataset({k: (dimensions, v) for k, v in arrays.items()}, coordinates)

    curve = {
        "time": np.concatenate([band.time for band in bands]),
        "paired_time": whole.time,
        "mag": whole.mag,
        "magerr": whole.in_caller_order(whole.points.magerr),
        "row": np.concatenate([band.rows for band in bands]),
        "band": np.repeat(np.arange(len(bands)), list(map(len, bands))),
    }
    groups = {
        "posterior": group(posterior.draws, *per_draw),
        "sample_stats": group(posterior.sample_stats, *per_draw),
        "observed_data": group({"mag": whole.mag[predicted]}, "point", {"point": predicted}),
        "constant_data": group(curve, "measurement", None),
    }
    if log_likelihood:
        groups["log_likelihood"] = group(
            {"mag": posterior.pointwise_log_likelihood()},
            (*per_draw[0], "point"),
            per_draw[1] | {"point": predicted},
        )
    tree = xarray.DataTree.from_dict(groups)
    about = {
        "format": FORMAT_VERSION,
        "package": __version__,
        "model": name_of(type(model)),
        "parameters": model.parameters,
        "status": posterior.status,
        "values": posterior.values,
        "priors": posterior.priors,
        "quantities": list(posterior.draws),
        "bands": [_labels(band) for band in bands],
    }
    tree.attrs["aits"] = json.dumps(about)
    return tree


def _labels(curve: LightCurve) -> dict[str, Any]:
    unit, is_flux = curve.photometry
    names = {"id": curve.id, "band": curve.band, "n_dropped": curve.n_dropped}
    return names | {"unit": None if unit is None else str(unit), "is_flux": is_flux}


def as_arviz(tree: Any) -> Any:
    import arviz

    return arviz.from_datatree(tree) if hasattr(arviz, "from_datatree") else tree


def write(posterior: Any, path: PathLike, overwrite: bool, log_likelihood: bool) -> None:
    with whole_or_absent(check_destination(path, overwrite, (".nc",))) as partial:
        as_tree(posterior, log_likelihood).to_netcdf(partial, engine=ENGINE)


def read(path: PathLike) -> dict[str, Any]:
    """The fields of a `Posterior`."""
    require_arviz()
    import xarray

    if not Path(path).expanduser().is_file():
        raise InputError(f"there is no file {path}")
    try:
        with xarray.open_datatree(Path(path).expanduser(), engine=ENGINE) as stored:
            about = json.loads(stored.attrs["aits"])
            if about["format"] != FORMAT_VERSION:
                raise InputError(f"{path} is from a later aits-jax ({about['package']}); upgrade")
            draws, statistics, curve = (
                {name: np.array(array) for name, array in stored[group].data_vars.items()}
                for group in ("posterior", "sample_stats", "constant_data")
            )
    except (OSError, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is damaged, or is not a posterior from aits-jax") from error
    if not all(
        np.isclose(np.median(draws[k]), about["values"][k], 1e-12, 0) for k in about["quantities"]
    ):
        raise InputError(f"the draws in {path} were changed after sampling; open it with ArviZ")
    if about["model"].lower() not in MODELS:
        raise InputError(
            f"{path} is a posterior of a model called {about['model']!r}. Give its class that name "
            "with aits.register_model, and read it again"
        )
    bands = [_curve(curve, index, labels, "time") for index, labels in enumerate(about["bands"])]
    data: Any = bands[0]
    if len(bands) > 1:
        first, second = (_curve(curve, i, about["bands"][i], "paired_time") for i in (0, 1))
        data = BandPair.from_parts(bands[0], bands[1], BandPair(first, second, 0).interleaved)
    return {
        "model": model_class(about["model"])(**about["parameters"]),
        "curve": data,
        "draws": {name: draws[name] for name in about["quantities"]},
        "sample_stats": statistics,
    } | {name: about[name] for name in ("status", "values", "priors")}


def _curve(
    stored: dict[Any, np.ndarray], band: int, labels: dict[str, Any], time: str
) -> LightCurve:
    """As it was, without checking the points again by rules that may have changed."""
    time_, mag, magerr, rows = (
        stored[k][stored["band"] == band] for k in (time, "mag", "magerr", "row")
    )
    about = np.array([0, len(mag)]), np.array([labels["n_dropped"]]), np.array([OK], dtype=object)
    unit = labels["unit"]
    if unit is not None:
        from astropy.units import Unit

        unit = Unit(unit, parse_strict="silent")
    points = Points(time_, mag, magerr, rows, *about).sorted_by_time()
    return LightCurve.from_points(
        points, labels["id"], labels["band"], Photometry(unit, labels["is_flux"])
    )
