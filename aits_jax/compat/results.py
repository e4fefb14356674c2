"""R's named lists in Python, and what it takes to give them R's shapes again."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from aits_jax.compat.r_values import RFields, RValue

# The fields that R holds as a matrix of one row or column, by call.
ROW, COLUMN = (1, -1), (-1, 1)
THIN_MATRICES = {
    "IAR.kalman": {"kalman": ROW},
    "CIAR.fit": {"yhat": ROW, "Theta": COLUMN, "Lambda": ROW},
    "CIAR.forecast": {"fitted": ROW},
}


class DeferredPlot:
    """A figure of `data`, drawn when first asked for: drawing takes far longer than a test."""

    def __init__(self, draw: Callable[[np.ndarray], Any], data: np.ndarray) -> None:
        self.draw, self.data = draw, data

    @cached_property
    def figure(self) -> Any:
        return self.draw(self.data)


class RList(RFields):
    """A result. `r["innov.var"]`, `r.innov_var` and `r.rx2("innov.var")` are the same field."""

    def __init__(self, call: str, fields: dict[str, Any]) -> None:
        self.call, self.fields = call, fields

    def __getitem__(self, key: Any) -> Any:
        name = self.names[key] if isinstance(key, int) else key
        if isinstance(name, str) and name not in self.fields:
            name = name.replace("_", ".")
        value = self.fields[name]
        return value.figure if isinstance(value, DeferredPlot) else value

    def __getattr__(self, name: str) -> Any:
        if name.replace("_", ".") not in vars(self).get("fields", ()):
            raise AttributeError(f"this result has no {name!r}")
        return self[name]

    def rx2(self, key: str | int) -> Any:
        """As in rpy2, where a number counts from 1."""
        return self[key - 1 if isinstance(key, int) else key]

    @property
    def names(self) -> list[str]:
        return list(self.fields)

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name.replace(".", "_") for name in self.fields)]

    def __repr__(self) -> str:
        width = max(map(len, self.fields), default=0)
        lines = [f"  {k:<{width}}  {_short(v, width + 4)}" for k, v in self.fields.items()]
        return "\n".join([f"{self.call} result", *lines])

    def in_r_shapes(self) -> dict[str, RValue | None]:
        """Each field as the original returns it. A plot has no such form, and is None."""
        return {
            name: None if value is None or name == "out" else self._shaped(name, np.asarray(value))
            for name, value in self.fields.items()
        }

    def _shaped(self, name: str, array: np.ndarray) -> RValue:
        array = array.reshape(THIN_MATRICES.get(self.call, {}).get(name, array.shape))
        attributes: dict[str, Any] = {"dim": list(array.shape)} if array.ndim == 2 else {}
        if name == "res":
            attributes["names"] = list(map(str, range(1, len(array) + 1)))
        if name == "innov.var":
            attributes["dimnames"] = (["y1", "y2"], ["y1", "y2"])
        return RValue(array.ravel(order="F"), attributes)

    def to_r(self) -> Any:
        """An rpy2 list, shaped as the original's."""
        from aits_jax.compat.conversion import to_r  # which needs rpy2

        return to_r(self)


def _short(value: Any, indent: int) -> str:
    if isinstance(value, np.ndarray):
        text = np.array2string(value, 200, 7, threshold=6, edgeitems=2, prefix=" " * indent)
        return text + (f"  ({' x '.join(map(str, value.shape))})" if value.size > 6 else "")
    if isinstance(value, DeferredPlot):
        return "a figure"
    return f"{value:.7g}" if isinstance(value, float) else str(value)
