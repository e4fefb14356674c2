"""The kinds of rule by which an archive marks a row as a bad measurement or as a limit."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from aits_jax.data.cleaning import VALUE_MARKERS, among_markers
from aits_jax.data.table import Cells


class Flag(NamedTuple):
    """`rejects(cells, *names)` gives the bad rows, from the columns of these `names`.

    Each name may list several spellings. A rule whose columns are absent does not apply.
    """

    names: tuple[str, ...]
    rejects: Callable[..., np.ndarray]
    meaning: str  # for the manual; {0} and {1} stand for the names


def is_set(cells: Cells, name: str) -> np.ndarray:
    return np.abs(cells.codes(name)) > 0


def nonzero(*names: str) -> tuple[Flag, ...]:
    return tuple(Flag((name,), is_set, "{0} set") for name in names)


def any_bit(name: str, mask: int) -> Flag:
    def rejects(cells: Cells, name: str) -> np.ndarray:
        return np.nan_to_num(cells.codes(name)).astype(np.int64) & mask != 0

    return Flag((name,), rejects, f"{{0}} with any bit of {mask}")


def below(name: str, least: float) -> Flag:
    return Flag((name,), lambda cells, name: cells.codes(name) < least, f"{{0}} below {least}")


def above(name: str, most: float) -> Flag:
    return Flag((name,), lambda cells, name: cells.codes(name) > most, f"{{0}} above {most}")


def blank(name: str) -> Flag:
    return Flag((name,), lambda cells, name: ~cells.present(name), "{0} empty")


def matching(name: str, pattern: str, meaning: str) -> Flag:
    """`pattern` must match the whole cell, in lower case."""

    def rejects(cells: Cells, name: str) -> np.ndarray:
        places, words = cells.words(name)
        return np.array([bool(re.fullmatch(pattern, word)) for word in words], bool)[places]

    return Flag((name,), rejects, f"{{0}} {meaning}")


def undetected(flux: str, error: str, sigmas: float) -> Flag:
    def rejects(cells: Cells, flux: str, error: str) -> np.ndarray:
        return cells.floats(flux) < sigmas * cells.floats(error)

    return Flag((flux, error), rejects, f"{{0}} below {sigmas} times {{1}}")


def _is_placeholder(cells: Cells, name: str) -> np.ndarray:
    numbers = cells.bare_numbers(name)
    return (numbers == 0) | among_markers(numbers, VALUE_MARKERS)


# It makes a column count as empty beside a rival, and drops no row.
PLACEHOLDER = Flag(("",), _is_placeholder, "{0} zero, 99.99 or the like")


def limit_mark(name: str) -> Flag:
    """Some tables put the limit's value in such a column, and that marks nothing."""
    return matching(name, r"1([.,]0*)?|true|t|yes|y|<|>", "1, true, `<` or `>`")
