"""Figures on disk."""

from pathlib import Path
from typing import Any

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from aits_jax.data.writing import stamped, whole_or_absent

IMAGES = tuple(f".{kind}" for kind in FigureCanvasBase.get_supported_filetypes())
DESCRIPTION_KEYS = {"png": "Description", "svg": "Description", "pdf": "Subject"}


def save_figure(figure: Figure, path: Path, about: dict[str, Any], dpi: int = 130) -> None:
    """Whole or not at all, and with `about` where the format has room for it."""
    kind = path.suffix[1:].lower()
    more = (
        {"metadata": {DESCRIPTION_KEYS[kind]: stamped(about)}} if kind in DESCRIPTION_KEYS else {}
    )
    with whole_or_absent(path) as partial:
        figure.savefig(partial, format=kind, dpi=dpi, **more)  # type: ignore[arg-type]
