"""What all figures share: their layout, and how they are saved."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..errors import OutputError
from ..io.atomic import replacing
from ..settings import PathLike


def panels(
    rows: int, columns: int, height: float = 3.2, width: float = 11, **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure and its (rows, columns) of axes; `height` is that of a row."""
    figure = Figure((width, height * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **options)
    for axes in grid.flat:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid


def literal(text: object) -> str:
    """Users' text as a label: never read as mathematics, nor hidden from a legend by its first underscore."""
    return str(text).replace("$", r"\$").replace("_", "\N{ZERO WIDTH SPACE}_", str(text).startswith("_"))


def picture_format(path: PathLike) -> str:
    if (kind := Path(path).suffix.lower()[1:]) not in ("png", "pdf", "svg"):
        raise OutputError(f"{path}: a plot's name must end in .png, .pdf or .svg")
    return kind


def save_figure(figure: Figure, path: PathLike) -> None:
    kind = picture_format(path)
    with replacing(path) as temporary:
        figure.savefig(temporary, format=kind, dpi=130)
