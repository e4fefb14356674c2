"""Single panels. Each takes optional axes and matplotlib's keywords, and returns the axes.

matplotlib is loaded by the first plot, since most programs that import this draw nothing.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:
    Axes = Figure = Any

Curve = Any  # a LightCurve

DATA = "#33414f"
MODEL = "#d1495b"
SPECTRUM = "#00798c"
MOST_VERTICES = 4000
TITLE_WIDTH = 52  # characters
# From blue to red, which is also their order in a legend.
BAND_COLOURS = {
    "u": "#1f6fd0",
    "U": "#7b4fc9",
    "B": "#1f6fd0",
    "BP": "#1f6fd0",
    "g": "#2a9d4b",
    "V": "#2a9d4b",
    "G": "#2a9d4b",
    "r": "#d62f2f",
    "R": "#d62f2f",
    "RP": "#d62f2f",
    "i": "#e09a10",
    "I": "#e09a10",
    "z": "#a34fb5",
    "y": "#6b4226",
}
BAND_MARKERS = "o^sDvPX"  # so that bands differ in more than colour


def plot_curve(curve: Curve, ax: Axes | None = None, **style: Any) -> Axes:
    ax = axes(ax)
    offset = _time_offset(ax, curve.points.time[0], curve.time_system)
    _draw_points(ax, curve, curve.time - offset, style)
    set_title(ax, curve.id, curve.band)
    return ax


def plot_fold(
    curves: Sequence[Curve], phases: Sequence[np.ndarray], ax: Axes | None = None, **style: Any
) -> Axes:
    """Two cycles of each of an object's bands. Several get their usual colours, and a legend."""
    ax, is_multiband = axes(ax), len(curves) > 1
    bands = [curve.band or f"band {number}" for number, curve in enumerate(curves, 1)]
    for place, (index, colour) in enumerate(_usual_colours(bands).items()):
        marker = BAND_MARKERS[place % len(BAND_MARKERS)]
        usual = {"color": colour, "marker": marker, "markersize": 2.5} if is_multiband else {}
        own = _of_band(over(usual, style), bands[index], colour, is_multiband)
        _draw_points(ax, curves[index], np.add.outer([0, 1], phases[index]), own)
    ax.set(xlabel="phase", xlim=(0, 2))

    # A few wild points or errors would flatten the rest. Earlier plots on these axes count too.
    drawn = [np.ravel(line.get_ydata()) for line in ax.lines if line.get_linestyle() == "None"]
    usual_values = [value for y in drawn if len(y) for value in np.quantile(y, [0.02, 0.98])]
    low, high = min(usual_values, default=0), max(usual_values, default=0)
    if high > low:
        ax.autoscale(axis="y")
        ax.set_ylim(*np.clip(ax.get_ylim(), 2 * low - high, 2 * high - low))
    if is_multiband:
        add_legend(ax, loc="upper left", bbox_to_anchor=(1, 1), handlelength=0.8)
    return ax


def draw_model(ax: Axes, x: np.ndarray, y: np.ndarray, color: Any = None) -> None:
    """A fitted line over its points."""
    ax.plot(x, y, color=MODEL if color is None else color, zorder=3)


def plot_power(
    frequency: np.ndarray, power: np.ndarray, method: str, ax: Axes | None = None, **style: Any
) -> Axes:
    """A periodogram against period, with its highest peak marked."""
    ax, order = axes(ax), np.argsort(frequency)
    order = order[frequency[order] > 0]
    frequency, power = frequency[order], power[order]
    # Millions of points are drawn as each sliver's lowest and highest, which looks the same.
    edges = np.geomspace(frequency[0], frequency[-1], MOST_VERTICES)
    starts = np.unique(np.searchsorted(frequency, edges).clip(max=len(frequency) - 1))
    extremes = np.column_stack([pick.reduceat(power, starts) for pick in (np.minimum, np.maximum)])
    line = over({"color": SPECTRUM, "linewidth": 0.7}, style)
    ax.plot(np.repeat(1 / frequency[starts], 2), extremes.ravel(), **line)
    best = 1 / frequency[power.argmax()]
    ax.plot(best, power.max(), "o", color=over({"color": MODEL}, style)["color"], fillstyle="none")
    ax.set(xscale="log", xlabel="period (d)", ylabel=f"{method} power")
    set_title(ax, f"highest peak at {best:.6g} d")
    ax.margins(x=0)
    return ax


def plot_by_lag(
    lag: np.ndarray, value: np.ndarray, name: str, ax: Axes | None = None, **style: Any
) -> Axes:
    ax = axes(ax)
    dots = {"color": SPECTRUM, "marker": ".", "markersize": 3, "linestyle": "none"}
    ax.plot(lag, value, **over(dots, style))
    ax.set(xlabel="lag (d)", ylabel=name)
    return ax


def plot_null(
    simulated: np.ndarray, observed: float, null: str, ax: Axes | None = None, **style: Any
) -> Axes:
    """A test's statistic among its draws under the `null`."""
    ax = axes(ax)
    bars = over({"color": SPECTRUM, "label": null, "bins": 20}, style)
    ax.hist(simulated[np.isfinite(simulated)], **bars)
    ax.axvline(observed, color=MODEL, label="observed")
    ax.set(xlabel="twice the log-likelihood ratio", ylabel="draws")
    add_legend(ax)
    return ax


def plot_prediction(prediction: Any, ax: Axes | None = None, **style: Any) -> Axes:
    ax = axes(ax)
    offset = _time_offset(ax, prediction.time.min())
    line = over({"color": SPECTRUM, "label": "prediction"}, style)
    _draw_prediction(ax, prediction, offset, line, f"its {prediction.level:.0%} interval")
    add_legend(ax, ncols=2)
    return ax


def plot_process(
    curves: Sequence[Curve],
    predictions: Sequence[Any],
    name: str,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """One band or two, each with its `Prediction`. A `color` is for the points and the line."""
    ax, is_pair = axes(ax), len(curves) > 1
    defaults = [(SPECTRUM, "first band"), (MODEL, "second band")] if is_pair else [(MODEL, name)]
    first = min(curve.points.time[0] for curve in curves)
    for curve, prediction, (colour, unnamed) in zip(curves, predictions, defaults, strict=True):
        offset = _time_offset(ax, first, curve.time_system)
        line = _of_band(over({}, style), curve.band or unnamed, colour, is_pair)
        points = {"color": line.get("color", colour if is_pair else DATA)}
        _draw_points(ax, curve, curve.time - offset, points)
        interval = None if is_pair else f"{prediction.level:.0%} interval"
        _draw_prediction(ax, prediction, offset, {"color": colour, "label": name} | line, interval)
    add_legend(ax, ncols=2)
    return ax


def axes(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new figure."""
    return new_figure(8, 4).add_subplot() if ax is None else ax


def new_figure(width: float, height: float) -> Figure:
    import matplotlib.pyplot as plt  # it starts a window system, which given axes do not need

    return plt.figure(figsize=(width, height), layout="constrained")


def set_title(ax: Axes, *parts: Any) -> None:
    """Those parts that are not None. A long title is wrapped, or the figure's edge would cut it."""
    lines: list[str] = []
    for part in (str(part) for part in parts if part is not None):
        if lines and len(lines[-1]) + len(part) <= TITLE_WIDTH:
            lines[-1] += f", {part}"
        else:
            lines.append(part)
    text = ",\n".join(lines)
    # matplotlib measures a line to be wrapped as mathematics if it has dollar signs.
    ax.set_title(text, parse_math=False, wrap="$" not in text)


def add_legend(ax: Axes, loc: str = "best", **options: Any) -> None:
    for text in ax.legend(fontsize="small", loc=loc, **options).get_texts():  # type: ignore[call-overload]
        text.set_parse_math(False)


def over(defaults: Mapping[str, Any], style: Mapping[str, Any]) -> dict[str, Any]:
    """The caller's keywords, short ones such as `c` and `lw` included, in place of ours."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    given = normalize_kwargs(dict(style), Line2D)
    return {**defaults, **{name: value for name, value in given.items() if value is not None}}


def _of_band(style: dict[str, Any], band: str, usual: str, is_one_of_many: bool) -> dict[str, Any]:
    """`color` may be a dict by band, and a `label` goes before each band's name."""
    if isinstance(style.get("color"), Mapping):
        style["color"] = style["color"].get(band, usual)
    if is_one_of_many:
        style["label"] = f"{style['label']}, {band}" if "label" in style else band
    return style


def _usual_colours(bands: Sequence[str]) -> dict[int, str]:
    """By position in `bands`, from blue to red. No two get the same one of the usual colours."""
    known = list(BAND_COLOURS)

    def rank(band: str) -> int:
        name = re.split("[^A-Za-z]+", band.removesuffix("mag").strip("_'"))[-1]  # as in "ztf_g"
        spellings = (name, name.upper(), name.removeprefix("z"))
        return next((known.index(each) for each in spellings if each in known), len(known))

    # The colours of matplotlib's cycle, those least like the usual ones first.
    others = cycle(f"C{number}" for number in (9, 7, 6, 8, 5, 4, 0, 1, 2, 3))
    colours: dict[int, str] = {}
    for index in sorted(range(len(bands)), key=lambda index: rank(bands[index])):
        usual = [*BAND_COLOURS.values(), None][rank(bands[index])]
        colours[index] = usual if usual and usual not in colours.values() else next(others)
    return colours


def _draw_points(ax: Axes, curve: Curve, x: np.ndarray, style: Mapping[str, Any]) -> None:
    """The curve's values at each row of `x`."""
    usual = {"color": DATA, "marker": ".", "markersize": 4, "linestyle": "none", "elinewidth": 0.7}
    dots = over(usual | {"rasterized": len(curve) > 5000}, style)
    for row in np.atleast_2d(x):
        for bars in ax.errorbar(row, curve.mag, curve.magerr, **dots).lines[2]:
            bars.set_alpha(dots.get("alpha", 1) / 3)
        dots["label"] = None
    unit = f" ({curve.unit})" if curve.unit is not None and str(curve.unit) else ""
    ax.set_ylabel(f"flux{unit}" if curve.photometry.is_flux else "magnitude", parse_math=False)
    ax.yaxis.set_inverted(not curve.photometry.is_flux)


def _draw_prediction(
    ax: Axes, shown: Any, offset: float, line: dict[str, Any], interval_label: str | None
) -> None:
    order = np.argsort(shown.time)
    time, lower, upper = shown.time[order] - offset, shown.lower[order], shown.upper[order]
    ax.plot(time, shown.mean[order], **over({"linewidth": 0.9}, line))
    ax.fill_between(
        time, lower, upper, color=line["color"], alpha=0.18, linewidth=0, label=interval_label
    )


def _time_offset(ax: Axes, first: float, system: str = "") -> float:
    """A round date to subtract, so that Julian dates leave readable ticks. Axes keep theirs."""
    used = re.fullmatch("time(?: \N{MINUS SIGN} ([0-9]+))? .d(?:, (.*))?.", ax.get_xlabel())
    old_offset, old_system = used.groups("") if used else ("", "")
    offset = 0.0 if first < 1e6 else float(old_offset or first // 1000 * 1000)
    named = f"{old_system}, {system * (system != 'unknown')}".split(", ")
    shift = f" \N{MINUS SIGN} {offset:.0f}" * bool(offset)
    ax.set_xlabel(f"time{shift} ({', '.join(['d', *sorted(set(named) - {''})])})")
    return offset
