"""rpy2's objects as Python's values, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.compat.r_values import RFields, RValue, in_days, is_timed
from aits_jax.errors import InputError, MissingExtra

try:
    from rpy2 import rinterface, robjects
except ModuleNotFoundError:
    raise MissingExtra("the R bridge needs R and the extra 'r': pip install '.[r]'") from None

SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}


def call_r(name: str, *given: Any, **named: Any) -> Any:
    """A function of base R, untouched by whatever conversions the caller has switched on."""
    return rinterface.baseenv[name](*given, **named)


def from_r(value: Any) -> Any:
    """A vector, matrix, data frame or list in Python's form. NA becomes NaN."""
    kind, classes = value.typeof, set(value.rclass)
    if kind == rinterface.RTYPES.NILSXP:
        return None
    if "POSIXlt" in classes:
        return from_r(call_r("as.POSIXct", value))
    if "factor" in classes or kind == rinterface.RTYPES.STRSXP:
        texts = list(call_r("as.character", value))
        return texts[0] if len(texts) == 1 else np.array(texts, dtype=object)
    if kind == rinterface.RTYPES.VECSXP:
        parts = [from_r(call_r("[[", value, index + 1)) for index in range(len(value))]
        if "data.frame" in classes:
            columns = zip(call_r("names", value), parts, strict=True)
            return pd.concat([pd.Series(part, name=name) for name, part in columns], axis=1)
        return parts
    if kind not in (rinterface.RTYPES.REALSXP, rinterface.RTYPES.INTSXP, rinterface.RTYPES.LGLSXP):
        raise InputError(f"expected numbers from R; got an object of class {', '.join(classes)}")
    array = np.array(call_r("as.double", value).memoryview())
    if "POSIXct" in classes:
        array /= 86400
    if "difftime" in classes:
        array /= 86400 / SECONDS_IN[call_r("attr", value, "units")[0]]
    if kind == rinterface.RTYPES.LGLSXP and array.shape == (1,) and not np.isnan(array[0]):
        return bool(array[0])
    return array.reshape(tuple(call_r("dim", value)), order="F") if "matrix" in classes else array


def to_r(value: Any) -> Any:
    """A result, array, data frame, number, text or None as an rpy2 object."""
    with robjects.default_converter.context():
        return robjects.default_converter.rpy2py(to_sexp(value))


def to_sexp(value: Any) -> Any:
    if value is None:
        return rinterface.NULL
    if isinstance(value, rinterface.Sexp):
        return value
    if isinstance(value, RValue):
        return call_r("attributes<-", to_sexp(value.values), to_sexp(value.attributes))
    if isinstance(value, pd.DataFrame):
        return call_r("as.data.frame", to_sexp({str(k): column for k, column in value.items()}))
    if isinstance(value, Mapping):
        fields = value.in_r_shapes() if isinstance(value, RFields) else value
        return call_r("list", **{name: to_sexp(part) for name, part in fields.items()})
    array = in_days("a time", value) if is_timed(value) else np.asarray(value)
    if array.dtype.kind == "U" and array.ndim == 2:
        return call_r("list", *map(to_sexp, value))
    vector = {"U": rinterface.StrSexpVector, "b": rinterface.BoolSexpVector}
    flat = vector.get(array.dtype.kind, rinterface.FloatSexpVector)(array.ravel("F").tolist())
    return call_r("matrix", flat, len(array)) if array.ndim == 2 else flat


robjects.default_converter.py2rpy.register(RFields, to_r)
