"""What every verb's result for one curve shares: its columns, its table, printing and a plot."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.data.kept import RENAMED
from aits_jax.data.points import OK
from aits_jax.plots.panels import Axes

LEADING_COLUMNS = ("id", "band", "status", "n_used", "n_dropped")


class CurveResult:
    """One row of a survey's table, with the `curve` that it describes.

    `id`, `band`, `status`, `n_used`, `n_dropped` and the columns in `values` are attributes.
    A subclass is a `@dataclass(frozen=True, eq=False, repr=False)` with a field `curve`, and has
    `values` as a field or a `cached_property`.
    """

    curve: Any  # a LightCurve or a BandPair
    values: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        fields = vars(self)  # which are empty while a copy or a pickle is being rebuilt
        if "curve" in fields and name != "values" and not name.startswith("_"):
            if name in (*LEADING_COLUMNS, "time_system") and name not in fields.get("values", ()):
                return OK if name == "status" else getattr(self.curve, name)
            if name in self.values:
                return self.values[name]
        raise AttributeError(f"this {type(self).__name__} has no {name!r}")

    def __dir__(self) -> list[str]:
        return list({*super().__dir__(), *LEADING_COLUMNS, "time_system", *self.values})

    def to_frame(self) -> pd.DataFrame:
        """This result as the one row of a survey's table."""
        row = {name: getattr(self, name) for name in LEADING_COLUMNS} | {"band": self.band or ""}
        if "id" not in self.values:  # a whole row has the kept columns already
            for name, value in getattr(self.curve, "kept", {}).items():
                row[RENAMED.format(name) if name in row | self.values else name] = value
        table = pd.DataFrame([row | self.values])
        table.attrs["time_system"] = self.time_system
        return table

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Draw on `ax` or on new axes. `style` holds matplotlib's `color`, `label` and the like."""
        return self.curve.plot(ax, **style)

    def _lines(self) -> list[str]:
        """What `print` shows: a heading, and the lines that are indented below it."""
        heading = f"{type(self).__name__} from {self.n_used} points ({self.n_dropped} dropped)"
        width = max(map(len, self.values), default=0)
        return [heading] + [
            f"{name:<{width}}  {value:{'.6g' if isinstance(value, float) else ''}}"
            for name, value in self.values.items()
        ]

    def __repr__(self) -> str:
        return "\n  ".join(line.rstrip() for line in self._lines())


def only_row(columns: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """`values`, from the columns of a table that has one row."""
    return {name: column.item() for name, column in columns.items()}
