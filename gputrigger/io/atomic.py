"""Outputs that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import GputriggerError, OutputError


def protect_inputs(output: str | os.PathLike[str], inputs: Iterable[object]) -> None:
    """Refuse an output that is one of the inputs, under any name. Items that are no path are passed over."""
    target = Path(output).resolve()
    for path in inputs if target.exists() else ():
        if isinstance(path, str | os.PathLike):
            local = os.fspath(path).removeprefix("@").removeprefix("file://")
            if os.path.exists(local) and target.samefile(local):  # noqa: PTH110
                raise OutputError(f"{output}: the output would replace the input {path}")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden file beside `path`, which takes its name if the block succeeds and is removed otherwise."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OutputError(f"{path}: cannot write: it is not a regular file")
    temporary = target.with_name(f".{target.name[:200]}.{secrets.token_hex(4)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
        yield temporary
        if target.exists():
            temporary.chmod(target.stat().st_mode & 0o777)
        temporary.replace(target)
    except OSError as error:
        if isinstance(error, GputriggerError):
            raise
        raise OutputError(f"{path}: cannot write: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
