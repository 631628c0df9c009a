"""A `Model` as a file: in gputrigger's archive, or in a foreign format."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import SettingsError
from ..io.atomic import replacing
from . import archive
from .archive import group, prefixed
from .calibration import Calibration
from .catboost_json import to_catboost_json
from .classes import Classes
from .forest import Forest
from .model import Model
from .network import Network
from .oblivious import ObliviousTrees

if TYPE_CHECKING:
    from ..settings import PathLike


def contents(model: Model) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays."""
    header = {
        **archive.STAMP,
        "feature_names": model.feature_names,
        "feature_set": model.feature_set,
        "notes": model.notes,
    }
    if isinstance(model.trees, Forest):
        header |= {"kind": "forest", "input_type": model.trees.input_type}
        arrays = {"treelite": np.frombuffer(model.trees.treelite.serialize_bytes(), np.uint8)}
    elif isinstance(model.trees, Network):
        header |= {"kind": "network"}
        arrays = prefixed("network", model.trees.arrays())
    else:
        header |= {"kind": "oblivious"}
        arrays = prefixed("trees", vars(model.trees))
    if model.calibration is not None:
        arrays |= prefixed("mu_dll", vars(model.calibration))
    if model.classes is not None:
        header |= {"classes": model.classes.names, "link": model.classes.link}
        arrays |= prefixed("classes", model.classes.arrays())
    return header, arrays


def format_of(path: "PathLike") -> str:
    return {".json": "catboost", ".tl": "treelite", ".treelite": "treelite"}.get(
        Path(path).suffix.lower(), "gputrigger"
    )


def save(model: Model, path: "PathLike", format: str) -> None:
    if format not in ("gputrigger", "catboost", "treelite"):
        raise SettingsError(f"unknown model format '{format}': choose gputrigger, catboost or treelite")
    with replacing(path) as temporary, temporary.open("wb") as file:
        if format == "gputrigger":
            archive.write(file, *contents(model))
        elif format == "catboost":
            file.write(json.dumps(to_catboost_json(model)).encode())
        else:
            file.write(model.to_treelite().serialize_bytes())


def read(data: bytes) -> Model:
    header, arrays = archive.read(data, "oblivious", "forest", "network")
    trees: ObliviousTrees | Forest | Network
    if header["kind"] == "forest":
        trees = Forest.from_bytes(arrays["treelite"].tobytes(), header["input_type"])
    elif header["kind"] == "network":
        trees = Network.from_arrays(group(arrays, "network"))
    else:
        trees = ObliviousTrees(**group(arrays, "trees"))
    names, calibration = header["feature_names"], group(arrays, "mu_dll")
    return Model(
        trees,
        feature_names=None if names is None else tuple(names),
        feature_set=header["feature_set"],
        calibration=Calibration(**calibration) if calibration else None,
        notes=dict(header["notes"]),
        classes=Classes(header["classes"], header["link"], **group(arrays, "classes")) if "classes" in header else None,
    )
