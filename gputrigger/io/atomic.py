"""Outputs that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import GputriggerError, OutputError


def _file_id(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    """The same for every name of one file, and None where there is no such file."""
    try:
        status = Path(path).expanduser().stat()
    except (OSError, RuntimeError, ValueError):
        return None
    return status.st_dev, status.st_ino


def protect_inputs(outputs: Iterable[str | os.PathLike[str]], inputs: Iterable[object]) -> None:
    """Refuse an output that is one of the inputs, under any name. Inputs that are no path are passed over."""
    existing = {found: output for output in outputs if (found := _file_id(Path(output).expanduser().resolve()))}
    for path in inputs if existing else ():
        if isinstance(path, str | os.PathLike):
            found = _file_id(os.fspath(path).removeprefix("@").removeprefix("file://"))
            if found is not None and found in existing:
                raise OutputError(f"{existing[found]}: the output would replace the input {path}")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden file beside `path`, which takes its name if the block succeeds and is removed otherwise."""
    target = Path(path).expanduser().resolve()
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


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, and not after a long job, where `replacing` would."""
    with suppress(StopIteration), replacing(path):
        raise StopIteration
