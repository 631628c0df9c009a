"""The file from which an interrupted training goes on."""

import math
import time
from pathlib import Path
from types import TracebackType
from typing import Self

from ..errors import SettingsError
from ..io.atomic import replacing
from ..models import archive
from ..models.archive import Arrays, group, prefixed

SECONDS_BETWEEN_WRITES = 15


class Checkpoint:
    """Named groups of arrays, written now and then, and when an exception leaves the `with` block.

    `fingerprint` stands for the data and the settings. Without a path nothing is written.
    """

    def __init__(self, path: Path | None, fingerprint: str, restart: bool) -> None:
        self.path, self.fingerprint, self._written = path, fingerprint, -math.inf
        self._arrays: Arrays = {}
        if path and path.exists() and not restart:
            with archive.loading(str(path)):
                header, self._arrays = archive.read(path.read_bytes(), "checkpoint")
            if header.get("fingerprint") != fingerprint:
                raise SettingsError(
                    f"{path}: it belongs to an unfinished training with other data or settings; repeat that "
                    "training's command to go on with it, or give --restart to discard it"
                )

    def get(self, name: str) -> Arrays:
        return group(self._arrays, name)

    def set(self, name: str, arrays: Arrays) -> None:
        self._arrays |= prefixed(name, arrays)
        if time.monotonic() - self._written > SECONDS_BETWEEN_WRITES:
            self._write()

    def _write(self) -> None:
        if self.path and self._arrays:
            with replacing(self.path) as temporary, temporary.open("wb") as file:
                header = {**archive.STAMP, "kind": "checkpoint", "fingerprint": self.fingerprint}
                archive.write(file, header, self._arrays)
        self._written = time.monotonic()

    def discard(self) -> None:
        self._arrays = {}
        if self.path:
            self.path.unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None) -> None:
        if kind is None:
            self.discard()
        else:
            self._write()
