"""rpy2: R's objects as arguments, results as R lists, and the original `iAR` behind our names."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from aits_jax import compat
from aits_jax.compat import arguments
from aits_jax.compat.names import FLAGS, FUNCTIONS, r_argument
from aits_jax.compat.results import RList, RValue
from aits_jax.errors import InputError, MissingExtra

try:
    from rpy2 import rinterface, robjects
except ModuleNotFoundError:
    raise MissingExtra("the R bridge needs R and the extra 'r': pip install '.[r]'") from None

VERSION = "0.1.0"
SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}
HOW_TO_GET_IT = (
    f"Download iAR_{VERSION}.tar.gz from CRAN's archive of old versions, install its dependencies "
    f"ggplot2 and Rdpack, run `R CMD INSTALL -l FOLDER iAR_{VERSION}.tar.gz`, and give that folder"
)


def _r(name: str, *given: Any, **named: Any) -> Any:
    """A function of base R, untouched by whatever conversions the caller has switched on."""
    return rinterface.baseenv[name](*given, **named)


def from_r(value: Any) -> Any:
    """A vector, matrix, data frame or list in Python's form. NA becomes NaN."""
    kind, classes = value.typeof, set(value.rclass)
    if kind == rinterface.RTYPES.NILSXP:
        return None
    if "POSIXlt" in classes:
        return from_r(_r("as.POSIXct", value))
    if "factor" in classes or kind == rinterface.RTYPES.STRSXP:
        texts = list(_r("as.character", value))
        return texts[0] if len(texts) == 1 else np.array(texts, dtype=object)
    if kind == rinterface.RTYPES.VECSXP:
        parts = [from_r(_r("[[", value, index + 1)) for index in range(len(value))]
        if "data.frame" in classes:
            columns = zip(_r("names", value), parts, strict=True)
            return pd.concat([pd.Series(part, name=name) for name, part in columns], axis=1)
        return parts
    if kind not in (rinterface.RTYPES.REALSXP, rinterface.RTYPES.INTSXP, rinterface.RTYPES.LGLSXP):
        raise InputError(f"expected numbers from R; got an object of class {', '.join(classes)}")
    array = np.array(_r("as.double", value).memoryview())
    if "POSIXct" in classes:
        array /= 86400
    if "difftime" in classes:
        array /= 86400 / SECONDS_IN[_r("attr", value, "units")[0]]
    if kind == rinterface.RTYPES.LGLSXP and array.shape == (1,) and not np.isnan(array[0]):
        return bool(array[0])
    return array.reshape(tuple(_r("dim", value)), order="F") if "matrix" in classes else array


def to_r(value: Any) -> Any:
    """A result, array, data frame, number, text or None as an rpy2 object."""
    with robjects.default_converter.context():
        return robjects.default_converter.rpy2py(_to_sexp(value))


def _to_sexp(value: Any) -> Any:
    if value is None:
        return rinterface.NULL
    if isinstance(value, rinterface.Sexp):
        return value
    if isinstance(value, RValue):
        return _r("attributes<-", _to_sexp(value.values), _to_sexp(value.attributes))
    if isinstance(value, pd.DataFrame):
        return _r("as.data.frame", _to_sexp({str(k): column for k, column in value.items()}))
    if isinstance(value, Mapping):
        fields = value.in_r_shapes() if isinstance(value, RList) else value
        return _r("list", **{name: _to_sexp(part) for name, part in fields.items()})
    array = arguments.in_days("a time", value) if arguments.is_timed(value) else np.asarray(value)
    if array.dtype.kind == "U" and array.ndim == 2:
        return _r("list", *map(_to_sexp, value))
    vector = {"U": rinterface.StrSexpVector, "b": rinterface.BoolSexpVector}
    flat = vector.get(array.dtype.kind, rinterface.FloatSexpVector)(array.ravel("F").tolist())
    return _r("matrix", flat, len(array)) if array.ndim == 2 else flat


class Original(SimpleNamespace):
    """The original `iAR` 0.1.0, with the names, signatures and results of `aits_jax.compat`.

    `library` is the R library that holds it, by default R's own. Plots come back as ggplot objects.
    """

    def __init__(self, library: str | Path | None = None) -> None:
        named = [] if library is None else [str(Path(library).expanduser())]
        folders = _r("c", *named, _r(".libPaths"))
        place = _r("find.package", "iAR", *(named or [folders]), quiet=True)
        if not len(place):
            where = "R's libraries" if library is None else library
            raise InputError(f"there is no R package iAR in {where}. {HOW_TO_GET_IT}")
        namespace = _r("loadNamespace", "iAR", **{"lib.loc": folders})
        if (found := _r("getNamespaceVersion", namespace)[0]) != VERSION:
            raise InputError(f"R has loaded iAR {found}, whose names differ. {HOW_TO_GET_IT}")
        present = [name for name in FUNCTIONS if name in namespace]
        super().__init__(**{n.replace(".", "_"): _wrapped(n, namespace[n]) for n in present})

    def set_seed(self, seed: int) -> None:
        _r("set.seed", float(seed))


def r_arguments(name: str, *given: Any, **named: Any) -> dict[str, Any]:
    """The arguments of a call to `compat`, as the original takes them."""
    bound = inspect.signature(FUNCTIONS[name]).bind(*given, **named).arguments
    if "file" in bound:
        bound["file"] = pd.DataFrame(np.column_stack(arguments.table("file", bound["file"], 3)))
    bound |= {key: arguments.flag(key, bound[key]) for key in FLAGS & bound.keys()}
    return {r_argument(key): _to_sexp(value) for key, value in bound.items()}


def _wrapped(name: str, function: Any) -> Callable[..., Any]:
    @wraps(FUNCTIONS[name])
    def call(*given: Any, **named: Any) -> Any:
        converted = r_arguments(name, *given, **named)
        if name.startswith("IAR.Test") and converted.get("plot", [True])[0]:
            _r("library", "ggplot2")  # the original's plots find their functions only if attached
        result = function(**converted)
        if name == "foldlc":
            return SimpleNamespace(plot=to_r(result), data=from_r(_r("$", result, "data")))
        if result.typeof != rinterface.RTYPES.VECSXP:
            return from_r(result) if name == "gentime" else _thinned(result)
        fields = {key: _r("[[", result, key) for key in _r("names", result)}
        return RList(name, {k: _plot(v) if k == "out" else _thinned(v) for k, v in fields.items()})

    return call


def _plot(value: Any) -> Any:
    return None if value is rinterface.NULL else to_r(value)


def _thinned(value: Any) -> Any:
    """A matrix of one row or column as a vector, and one number as a float."""
    array = np.squeeze(np.asarray(from_r(value), dtype=float))
    return array if array.ndim else float(array)


robjects.default_converter.py2rpy.register(compat.RList, to_r)
