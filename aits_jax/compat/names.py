"""R's names for the functions and their arguments."""

from collections.abc import Callable
from typing import Any

from aits_jax import compat

FUNCTIONS: dict[str, Callable[..., Any]] = {
    name.replace("_", "."): function
    for name in compat.__all__
    if name not in ("RList", "set_seed") and (function := vars(compat).get(name))
}
FLAGS = {"include_mean", "zero_mean", "standarized", "plot", "print", "remove_trend"}
DOTTED = ("include_mean", "zero_mean", "phi_R", "phi_I", "n_ahead")


def r_argument(text: str) -> str:
    """An argument's name, or a message that names some, as R spells them."""
    for name in DOTTED:
        text = text.replace(name, name.replace("_", "."))
    return text
