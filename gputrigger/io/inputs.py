"""From what users type to a list of files: paths, folders, globs, list files and URLs."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import fsspec

from ..errors import InputError, blaming
from ..settings import PathLike

Inputs = PathLike | Iterable[PathLike]
FORMATS = {".root": "root", ".parquet": "parquet", ".pq": "parquet"}
LIST_SUFFIXES = (".txt", ".list", ".lst")


def is_url(name: str) -> bool:
    return "://" in name


def _matches(name: str) -> list[str]:
    if is_url(name):
        if "*" not in name:
            return [name]
        with blaming(InputError, name):
            system, pattern = fsspec.url_to_fs(name)
            return [system.unstrip_protocol(path) for path in sorted(system.glob(pattern))]
    path = Path(name).expanduser()
    if path.is_dir():
        return sorted(str(file) for file in path.iterdir() if file.suffix.lower() in FORMATS)
    if path.exists() or not glob.has_magic(name):
        return [str(path)]
    return sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207


def _listed(list_file: str) -> list[str]:
    """A relative path may start at the list's folder or at the current one, but must not fit both."""
    with blaming(InputError, f"{list_file}: cannot be read"):
        lines = [line.strip().strip("\"'") for line in Path(list_file).read_text(encoding="utf-8-sig").splitlines()]
    files = []
    for line in (line for line in lines if line and not line.startswith("#")):
        here = _matches(line)
        if not is_url(line):
            beside = _matches(str(Path(list_file).parent / Path(line).expanduser()))
            found = [[Path(path).resolve() for path in paths if Path(path).exists()] for paths in (here, beside)]
            if all(found) and found[0] != found[1]:
                raise InputError(f"{list_file}: '{line}' exists both here and beside the list; give its full path")
            here = beside if found[1] else here
        if not here:
            raise InputError(f"{list_file}: no file matches '{line}'")
        files += here
    return files


def as_names(inputs: Inputs) -> list[str]:
    return [os.fspath(name) for name in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]


def expand_inputs(inputs: Inputs) -> list[str]:
    """The files, in the order given; a glob's are sorted. A list file has one entry a line, and # comments."""
    files = []
    for name in as_names(inputs):
        is_list = name.startswith("@") or (name.lower().endswith(LIST_SUFFIXES) and not is_url(name))
        found = _listed(name.removeprefix("@")) if is_list else _matches(name)
        if not found:
            raise InputError(f"{name}: {'lists no file' if is_list else 'no file matches'}")
        files += found
    return files


def absolute(name: str) -> str:
    return name if is_url(name) else str(Path(name).resolve())


def identity(name: str) -> dict[str, Any]:
    """What tells that a file is still the same. `stamp` is None where its server gives no sign of changes."""
    with blaming(InputError, f"{name}: cannot be read"):
        system, path = fsspec.url_to_fs(name)
        info = system.info(path)
    stamps = (info[key] for key in ("mtime", "ETag", "Last-Modified", "LastModified", "modtime") if info.get(key))
    return {"path": absolute(name), "size": info.get("size"), "stamp": next(map(str, stamps), None)}
