"""Parse a foreign file in a child process, because a damaged one can crash the native parsers or hang them."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..errors import GputriggerError, ModelError, UnavailableError, one_line
from . import file, foreign
from .model import Model

_REFUSED, _UNAVAILABLE = 3, 4
_START = f"import json, sys; sys.path[:] = json.loads(sys.argv[1]); from {__name__} import child; child(*sys.argv[2:])"


def read_isolated(reader: Callable[[bytes], Model], data: bytes) -> Model:
    """`reader` is a function of `foreign`. The model comes back as a checked file of our own."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "model"
        command = [sys.executable, "-c", _START, json.dumps(list(map(str, sys.path))), reader.__name__, str(output)]
        try:
            # Thread pools reserve memory for every core, which the child's limit would count.
            quiet = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            code = subprocess.run(
                command, input=data, capture_output=True, env=quiet, timeout=120 + len(data) / 1e5
            ).returncode
        except subprocess.TimeoutExpired:
            raise ModelError("it is damaged: its library's parser does not finish") from None
        if code in (_REFUSED, _UNAVAILABLE):
            raise (ModelError if code == _REFUSED else UnavailableError)(output.read_text(encoding="utf-8"))
        if code:
            raise ModelError("it is damaged: its library's parser crashes on it")
        return file.read(output.read_bytes())


def _limit_memory(size: int) -> None:
    """A tree that loops makes a parser allocate without end."""
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        soft = held + (2 << 30) + 200 * size
        resource.setrlimit(resource.RLIMIT_DATA, (soft if hard < 0 else min(soft, hard), hard))


def child(reader: str, output: str) -> None:
    data = sys.stdin.buffer.read()
    try:
        _limit_memory(len(data))
        getattr(foreign, reader)(data).save(output, "gputrigger")
    except Exception as error:
        message = str(error) if isinstance(error, GputriggerError) else f"it is damaged: {one_line(error)}"
        Path(output).write_text(message, encoding="utf-8")
        sys.exit(_UNAVAILABLE if isinstance(error, UnavailableError) else _REFUSED)
