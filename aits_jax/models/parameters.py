"""How a model declares a parameter, and the five parameters that models share."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from math import inf
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from aits_jax.data.arrays import in_unit
from aits_jax.errors import InputError
from aits_jax.models.tracing import is_traced, namespace

VALUES = "values"  # the unit of a parameter that scales with the curve's values
ROLES = ("tau", "sigma", "mean", "jitter", "frequency")
# The names of other columns of a fit, and of arguments of the verbs.
RESERVED = ("id", "band", "status", "bound", "loglik", "bic", "phi", "model", "seed", "draws")
N_TAUS = 20
WHITE_TAUS = (20, 9, 4)  # times shorter than the shortest gap


class Facts(NamedTuple):
    """What a declaration may ask about a curve. Each is an array, with an entry per curve."""

    average: Any
    spread: Any  # the values' standard deviation
    shortest_gap: Any
    span: Any
    max_frequency: Any


class Coordinate(NamedTuple):
    """A parameter's map to the search and back, in NumPy or JAX, and d value / d coordinate."""

    encode: Callable[[Any, Any], Any]
    decode: Callable[[Any, Any], Any]
    slope: Callable[[Any], Any]


LINEAR = Coordinate(lambda xp, value: value, lambda xp, x: x, lambda value: 1.0)


@dataclass(frozen=True, eq=False)
class Parameter:
    """All that fits, posteriors, tables and the command know about one parameter of a model.

    Bounds and trials of a parameter in the unit "values" are in standard deviations of the values.
    """

    help: str
    default: Any = None
    _: KW_ONLY
    unit: str | None = None
    """Such as "d" or "1/d", or "values" if it scales with the curve's values."""
    valid: tuple[float, float] = (-inf, inf)
    """The open range of possible values, which also chooses the search's `coordinate`."""
    bounds: Any = None
    """The range that a fit searches: a pair, or a function of `Facts` that gives one."""
    trials: Any = None
    """Values for a search to start from, or a function of `Facts` and the rows that gives them."""
    prior: Any = None
    """A NumPyro distribution's name and arguments, or a function of `Facts` that gives those."""
    width: Any = None
    """For a likelihood with many peaks: theirs, as a function of `Facts` and the parameters."""
    starts: int = 2
    """The most trials that are followed to a maximum."""
    fitted: bool = True
    """If not, it is held at its default unless a value is given."""
    sign_matters: bool = True
    """If not, a prior is cut to the positive values."""
    band: int = 0
    """The index of the band that it describes."""
    role: str = ""
    """Which of "tau", "sigma", "mean", "jitter" and "frequency" it is, if under another name."""
    example: Any = None
    """Its value in a simulated survey, if not the default."""

    def declared_as(self, name: str) -> "Parameter":
        """The declaration under this name, checked. The name of a role gives it that role."""
        own = replace(self, role=name) if name in ROLES else self
        if name in RESERVED:
            raise InputError(f"fits and simulations use {name!r} already; choose another name")
        if own.role not in ("", *ROLES):
            raise InputError(f"{name}'s role must be one of {', '.join(ROLES)}; got {own.role!r}")
        if own.fitted and own.bounds is None:
            raise InputError(f"{name} needs bounds, or fitted=False")
        if not own.fitted and own.default is None:
            raise InputError(f"{name} is not fitted, so it needs a default")
        if own.fitted and own.role != "jitter" and not callable(own.bounds):
            (low, high), (lowest, highest) = own.bounds, own.valid
            if not lowest < low < high < highest:
                raise InputError(f"{name}'s bounds must rise, strictly inside its valid range")
        return own

    def checked(self, name: str, given: Any) -> Any:
        """A float or float64 array in this parameter's unit; a traced value is left alone."""
        if is_traced(given):
            return given
        value = in_unit(name, given, None if self.unit == VALUES else self.unit)
        low, high = self.valid
        above = value >= low if self.role == "jitter" else value > low
        if not (above & (value < high)).all():
            raise InputError(f"{name} must be {self._valid_in_words()}; got {given}")
        return value if np.ndim(given) else float(value[0])

    def _valid_in_words(self) -> str:
        low, high = (f"{end:g}" if end else "zero" for end in self.valid)
        return {
            (True, True): f"strictly between {low} and {high}",
            (True, False): f"{low} or more, and finite"
            if self.role == "jitter"
            else f"above {low} and finite",
            (False, True): f"below {high} and finite",
            (False, False): "finite",
        }[self.valid[0] > -inf, self.valid[1] < inf]

    @property
    def coordinate(self) -> Coordinate:
        """What a fit searches: a logarithm from one end of `valid`, or an arctanh between two."""
        low, high = self.valid
        if self.role == "jitter" or (low, high) == (-inf, inf):
            return LINEAR
        if -inf < low and high < inf:
            middle, half = (low + high) / 2, (high - low) / 2
            return Coordinate(
                lambda xp, value: xp.arctanh((value - middle) / half),
                lambda xp, x: middle + half * xp.tanh(x),
                lambda value: half - (value - middle) ** 2 / half,
            )
        end, sign = (low, 1) if high == inf else (high, -1)
        return Coordinate(
            lambda xp, value: sign * xp.log(sign * (value - end)),
            lambda xp, x: end + sign * xp.exp(sign * x),
            lambda value: sign * (value - end),
        )

    @property
    def usual(self) -> Any:
        """Its example, or else its default, which may be None."""
        return self.default if self.example is None else self.example

    @property
    def is_scale(self) -> bool:
        """Whether it is positive, and may span decades."""
        return self.valid[0] >= 0 and self.valid[1] == inf and self.role != "jitter"

    def of_band(self, per_band: Any) -> Any:
        """Its entry in something that has one for each band, or one for them all."""
        return per_band[min(self.band, len(per_band) - 1)]

    def origin_and_unit(self, centre: Any, spread: Any) -> tuple[Any, Any]:
        """The parameter is its origin plus its unit times its standardised value."""
        origin = self.of_band(centre) if self.role == "mean" else 0.0
        return origin, self.of_band(spread) if self.unit == VALUES else 1.0


def evaluated(declared: Any, *arguments: Any) -> Any:
    """A part of a declaration that is either a constant or a function."""
    return declared(*arguments) if callable(declared) else declared


def geometric(low: Any, high: Any, count: int) -> Any:
    """[count, lane], from each lane's `low` to its `high`."""
    return low * (high / low) ** np.linspace(0, 1, count)[:, None]


def _trial_taus(curve: Facts, rows: Any) -> Any:
    white = curve.shortest_gap / np.array(WHITE_TAUS)[:, None]
    resolved = geometric(curve.shortest_gap / 1.5, 3 * curve.span, N_TAUS - len(white) - 1)
    return jnp.concatenate([white, resolved, 40 * curve.span[None]])


def _peak_width(curve: Facts, parameters: dict[str, Any]) -> Any:
    width = (1 / parameters.get("tau", inf) + 2 / curve.span) / (2 * np.pi)
    return jnp.minimum(width, curve.max_frequency / 3)


TAU = Parameter(
    "The decay time",
    unit="d",
    valid=(0, inf),
    bounds=lambda curve: (curve.shortest_gap / 30, 1000 * curve.span),
    trials=_trial_taus,
    prior=lambda curve: ("LogUniform", curve.shortest_gap / 10, 10 * curve.span),
    role="tau",
    example=30.0,
)
PHI = Parameter("The correlation after one day, in place of tau", valid=(0, 1), fitted=False)
SIGMA = Parameter(
    "The standard deviation of the process",
    1.0,
    unit=VALUES,
    valid=(0, inf),
    bounds=(1e-4, 1e3),
    prior=lambda curve: ("LogNormal", namespace(curve).log(curve.spread), 2.0),
    role="sigma",
    example=0.1,
)
MEAN = Parameter(
    "The mean",
    0.0,
    unit=VALUES,
    bounds=(-30.0, 30.0),
    trials=(0.0,),
    prior=lambda curve: ("Normal", curve.average, 10 * curve.spread),
    role="mean",
    example=16.0,
)
JITTER = Parameter(
    "The standard deviation of white noise beyond the errors",
    0.0,
    unit=VALUES,
    valid=(0, inf),
    bounds=(0.0, 10.0),
    prior=lambda curve: ("HalfNormal", curve.spread),
    starts=8,
    role="jitter",
)
FREQUENCY = Parameter(
    "The frequency of the oscillation",
    0.0,
    unit="1/d",
    bounds=lambda curve: (0.0, curve.max_frequency),
    width=_peak_width,
    starts=14,
    sign_matters=False,
    role="frequency",
    example=0.05,
)
