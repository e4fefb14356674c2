"""What the R package AITS calls. One call each way, because each costs R about 0.1 ms."""

import re
from contextlib import redirect_stdout
from io import StringIO
from typing import Any

import numpy as np

from aits_jax.compat import utilities
from aits_jax.compat.names import FUNCTIONS, r_argument
from aits_jax.compat.r_values import RValue
from aits_jax.compat.results import RList
from aits_jax.compat.stream import STREAM
from aits_jax.compute.cache import keep_compilations
from aits_jax.data.names import match_names, needed_names
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError
from aits_jax.inference.fitting import fit

# Raised whenever what the R package sends or expects changes.
PROTOCOL = 2

keep_compilations()


def call(name: str, named: dict[str, Any], seed: Any = None) -> dict[str, Any]:
    """A reply with a `value`, or else an `error`. Its arrays are flat, beside their `attributes`.

    `seed` is the state of R's generator, and the reply has the state after the call.
    """
    if seed is not None:
        # An R integer vector holds the word 2^31 as NA, so the state travels as bytes.
        seed = np.frombuffer(seed, np.int32)
        STREAM.restore(seed)
    try:
        with redirect_stdout(StringIO()) as printed:
            result = CALLS[name](**{key.replace(".", "_"): value for key, value in named.items()})
    except InputError as error:
        return {"error": _in_r_syntax(str(error))}
    reply: dict[str, Any] = {"printed": printed.getvalue()}
    if seed is not None:
        reply["seed"] = bytearray(STREAM.state_after_use(seed).tobytes())
    if not isinstance(result, RList):
        return reply | {"value": _listed(result)}
    shaped = result.in_r_shapes()
    if plot := result.fields.get("out"):
        shaped["out"] = RValue(plot.data, {})
    reply["attributes"] = {k: v.attributes for k, v in shaped.items() if v and v.attributes}
    return reply | {"value": {k: v and v.values.tolist() for k, v in shaped.items()}}


def _in_r_syntax(message: str) -> str:
    for python, r in (
        (r"(?:columns=)?\{'(\w+)': NAME\} or --column \S+NAME", r'columns = c(\1 = "NAME")'),
        (r"\{'(\w+)': None\} or --column \w+=", r"columns = list(\1 = NULL)"),
    ):
        message = re.sub(python, r, message)
    return r_argument(message)


def _listed(value: Any) -> Any:
    """reticulate makes a list of numbers a plain vector, but an array an R array."""
    if isinstance(value, dict):
        return {name: _listed(part) for name, part in value.items()}
    return np.asarray(value).tolist()


def _fit_table(data: dict[str, Any], columns: Any, keep: Any, options: Any) -> dict[str, Any]:
    survey = Survey.from_frame(data, dict(columns), list(keep))
    table = fit(survey, **dict(options)).astype({"id": float})
    cells = {name: column.tolist() for name, column in table.items()}
    return {"table": cells, "time_system": survey.time_system}


CALLS: dict[str, Any] = FUNCTIONS | {
    "foldlc": utilities.folded,
    "columns": lambda names, chosen: match_names(list(names), dict(chosen)),
    "needed": lambda names, chosen: needed_names(list(names), dict(chosen)),
    "fit": _fit_table,
}
