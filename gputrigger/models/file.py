"""The model file: a NumPy .npz archive of plain arrays, one of which holds a JSON header."""

import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import ModelError, SettingsError
from ..io.atomic import replacing
from .calibration import Calibration
from .catboost_json import to_catboost_json
from .forest import Forest
from .model import Model
from .oblivious import ObliviousTrees

if TYPE_CHECKING:
    from ..settings import PathLike

FORMAT_VERSION = 1
MAX_BYTES = 4 << 30  # unpacked


def contents(model: Model) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays."""
    header = {
        "format": "gputrigger model",
        "version": FORMAT_VERSION,
        "feature_names": model.feature_names,
        "feature_set": model.feature_set,
        "notes": model.notes,
    }
    if isinstance(model.trees, Forest):
        header |= {"kind": "forest", "input_type": model.trees.input_type}
        arrays = {"treelite": np.frombuffer(model.trees.treelite.serialize_bytes(), np.uint8)}
    else:
        header |= {"kind": "oblivious"}
        arrays = {f"trees.{name}": values for name, values in vars(model.trees).items()}
    if model.calibration is not None:
        arrays |= {f"mu_dll.{name}": values for name, values in vars(model.calibration).items()}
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
            header, arrays = contents(model)
            members: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}
            np.savez_compressed(file, **members)
        elif format == "catboost":
            file.write(json.dumps(to_catboost_json(model)).encode())
        else:
            file.write(model.to_treelite().serialize_bytes())


def read(data: bytes) -> Model:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        if "header" not in archive:
            raise ModelError("it is an archive, but no gputrigger model")
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
            raise ModelError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    if header["version"] != FORMAT_VERSION or header["kind"] not in ("oblivious", "forest"):
        raise ModelError(
            f"a '{header.get('kind')}' model of format version {header['version']} needs a newer gputrigger"
        )

    def group(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}

    ordinary, names = header["kind"] == "forest", header["feature_names"]
    return Model(
        Forest.from_bytes(arrays["treelite"].tobytes(), header["input_type"])
        if ordinary
        else ObliviousTrees(**group("trees.")),
        feature_names=None if names is None else tuple(names),
        feature_set=header["feature_set"],
        calibration=Calibration(**group("mu_dll.")) if group("mu_dll.") else None,
        notes=dict(header["notes"]),
    )
