"""The one exception that means "the input or an option is wrong"."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Bad data or a bad option. The message names the cause and, where it can, the remedy."""


def choose(argument: str, given: str, options: Mapping[str, T]) -> T:
    """The option called `given`, in any letter case."""
    for name, option in options.items():
        if name.lower() == str(given).lower():
            return option
    raise InputError(f"{argument} must be one of {', '.join(options)}; got {given!r}")


class MissingExtra(ImportError):
    """An optional part of the package is not installed. The message names the extra."""


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise MissingExtra(
            f"{purpose} need the extra '{extra}': pip install '.[{extra}]' in the clone"
        )
