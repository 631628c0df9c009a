"""The .gtm file: a NumPy .npz archive of plain arrays, one of which holds a JSON header."""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, TypeVar

import numpy as np

from ..errors import ModelError, blaming

STAMP = {"format": "gputrigger model", "version": 1}
MAX_BYTES = 4 << 30  # unpacked
KINDS = {
    "oblivious": "a tree model, for `predict` or `run`",
    "forest": "a tree model, for `predict` or `run`",
    "network": "a plain network, for `predict` or `run`",
    "generator": "a generator, for `fastsim` or `load_generator`",
    "checkpoint": "the checkpoint of an unfinished training, which the same command resumes",
}
Arrays = dict[str, np.ndarray]
Value = TypeVar("Value")


def prefixed(prefix: str, arrays: Mapping[str, Value]) -> dict[str, Value]:
    return {f"{prefix}.{name}": values for name, values in arrays.items()}


def group(arrays: Mapping[str, Value], prefix: str) -> dict[str, Value]:
    """The inverse of `prefixed`."""
    return {name[len(prefix) + 1 :]: values for name, values in arrays.items() if name.startswith(f"{prefix}.")}


def digest_of(header: dict[str, Any], arrays: Arrays) -> str:
    """A hash of everything but the notes."""
    digest = hashlib.sha256(json.dumps(header | {"notes": None}).encode())
    for array in arrays.values():
        digest.update(array.tobytes())
    return digest.hexdigest()


def write(file: IO[bytes], header: dict[str, Any], arrays: Arrays) -> None:
    members: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}
    np.savez_compressed(file, **members)


def read(data: bytes, *kinds: str) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays of a file of one of these kinds."""
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        if "header" not in archive:
            raise ModelError("it is an archive, but no gputrigger model")
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
            raise ModelError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes())
    if header["version"] != STAMP["version"] or header["kind"] not in KINDS:
        raise ModelError(
            f"a '{header.get('kind')}' model of format version {header['version']} needs a newer gputrigger"
        )
    if header["kind"] not in kinds:
        raise ModelError(f"it is {KINDS[header['kind']]}")
    return header, arrays


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Report whatever goes wrong as one line that names the file."""
    with blaming(ModelError, f"{name}: cannot load the model"):
        try:
            yield
        except ModelError as error:
            raise ModelError(f"{name}: cannot load the model: {error}") from None
        except KeyError as error:
            raise ModelError(f"{name}: cannot load the model: it has no entry {error}") from None
