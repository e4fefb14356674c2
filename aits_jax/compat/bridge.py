"""The original `iAR` behind our names, through rpy2."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.compat import arguments
from aits_jax.compat.conversion import call_r, from_r, rinterface, to_r, to_sexp
from aits_jax.compat.names import FLAGS, FUNCTIONS, r_argument
from aits_jax.compat.results import RList
from aits_jax.errors import InputError

VERSION = "0.1.0"
HOW_TO_GET_IT = (
    f"Download iAR_{VERSION}.tar.gz from CRAN's archive of old versions, install its dependencies "
    f"ggplot2 and Rdpack, run `R CMD INSTALL -l FOLDER iAR_{VERSION}.tar.gz`, and give that folder"
)


class Original(SimpleNamespace):
    """The original `iAR` 0.1.0, with the names, signatures and results of `aits_jax.compat`.

    `library` is the R library that holds it, by default R's own. Plots come back as ggplot objects.
    """

    def __init__(self, library: str | Path | None = None) -> None:
        named = [] if library is None else [str(Path(library).expanduser())]
        folders = call_r("c", *named, call_r(".libPaths"))
        place = call_r("find.package", "iAR", *(named or [folders]), quiet=True)
        if not len(place):
            where = "R's libraries" if library is None else library
            raise InputError(f"there is no R package iAR in {where}. {HOW_TO_GET_IT}")
        namespace = call_r("loadNamespace", "iAR", **{"lib.loc": folders})
        if (found := call_r("getNamespaceVersion", namespace)[0]) != VERSION:
            raise InputError(f"R has loaded iAR {found}, whose names differ. {HOW_TO_GET_IT}")
        present = [name for name in FUNCTIONS if name in namespace]
        super().__init__(**{n.replace(".", "_"): _wrapped(n, namespace[n]) for n in present})

    def set_seed(self, seed: int) -> None:
        call_r("set.seed", float(seed))


def r_arguments(name: str, *given: Any, **named: Any) -> dict[str, Any]:
    """The arguments of a call to `compat`, as the original takes them."""
    bound = inspect.signature(FUNCTIONS[name]).bind(*given, **named).arguments
    if "file" in bound:
        bound["file"] = pd.DataFrame(np.column_stack(arguments.table("file", bound["file"], 3)))
    bound |= {key: arguments.flag(key, bound[key]) for key in FLAGS & bound.keys()}
    return {r_argument(key): to_sexp(value) for key, value in bound.items()}


def _wrapped(name: str, function: Any) -> Callable[..., Any]:
    @wraps(FUNCTIONS[name])
    def call(*given: Any, **named: Any) -> Any:
        converted = r_arguments(name, *given, **named)
        if name.startswith("IAR.Test") and converted.get("plot", [True])[0]:
            call_r("library", "ggplot2")  # the original's plots need it attached
        result = function(**converted)
        if name == "foldlc":
            return SimpleNamespace(plot=to_r(result), data=from_r(call_r("$", result, "data")))
        if result.typeof != rinterface.RTYPES.VECSXP:
            return from_r(result) if name == "gentime" else _thinned(result)
        fields = {key: call_r("[[", result, key) for key in call_r("names", result)}
        return RList(name, {k: _plot(v) if k == "out" else _thinned(v) for k, v in fields.items()})

    return call


def _plot(value: Any) -> Any:
    return None if value is rinterface.NULL else to_r(value)


def _thinned(value: Any) -> Any:
    """A matrix of one row or column as a vector, and one number as a float."""
    array = np.squeeze(np.asarray(from_r(value), dtype=float))
    return array if array.ndim else float(array)
