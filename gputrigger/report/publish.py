"""Writing a page with its numbers beside it."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import OutputError
from ..io.atomic import protect_inputs, replacing
from ..settings import PathLike


def plain(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def check_page(output: PathLike, inputs: Iterable[object]) -> None:
    """Refuse, before any work, a page that `publish` could not write without a loss."""
    page, record = Path(output), Path(output).expanduser().with_suffix(".json")
    if page.suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"{output}: a report's name must end in .html")
    protect_inputs([page, record], inputs)
    if record.is_file() and b'"report_version"' not in record.read_bytes()[:100]:
        raise OutputError(f"{record}: the report's numbers would replace this file, which is no earlier report")


def publish(output: PathLike, html: str, numbers: dict[str, Any]) -> None:
    """`numbers` must start with the key report_version."""
    with replacing(output) as page, replacing(Path(output).with_suffix(".json")) as record:
        page.write_text(html, encoding="utf-8", errors="replace")
        record.write_text(json.dumps(numbers, indent=1))
