"""Options that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option

from ..errors import SettingsError

Inputs = Annotated[
    list[str], Argument(metavar="IN...", help="ROOT or Parquet files, globs, list files (.txt) or URLs.")
]
Backend = Annotated[str, Option(metavar="auto|cuda|cpu|reference", help="auto takes the GPU where there is one.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads.  [default: every usable core]")]
BatchEvents = Annotated[int, Option(min=1, help="Events per batch; the outputs do not depend on it.")]
Model = Annotated[str | None, Option(metavar="FILE|toy", help="A model for track_score; toy is the packaged one.")]
Features = Annotated[
    str | None,
    Option(
        metavar="run2|run3", help="The feature set of a model that names none. Without a model, write these features."
    ),
]
Menu = Annotated[str, Option(metavar="TOML|default|none", help="The trigger lines.")]
Detector = Annotated[str | None, Option(metavar="TOML", help="Changes to the detector description.")]
Columns = Annotated[str | None, Option(metavar="TOML", help="Event columns as expressions over the file's branches.")]
Tree = Annotated[str | None, Option(metavar="NAME", help="The tree to read, where a file has several candidates.")]
SkipBadEvents = Annotated[
    bool, Option("--skip-bad-events", help="Keep events with impossible values, with event_valid false, and go on.")
]
Table = Annotated[str, Argument(metavar="TABLE", help="A flat ROOT, Parquet or CSV file.")]
TableOutput = Annotated[str, Option("--output", "-o", metavar="TABLE", help="A .root, .parquet, .csv or .tsv file.")]
ModelOutput = Annotated[str, Option("--output", "-o", metavar="MODEL", help="The .gtm file to write.")]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="Each row's weight, of either sign, or an expression.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="Of every random choice.")]
Peak = Annotated[str, Option(metavar="auto|gauss|double-gauss|crystal-ball", help="The mass peak's shape.")]
Background = Annotated[str, Option(metavar="auto|exponential|linear|quadratic|cubic", help="The shape below it.")]


def names(*texts: str) -> list[str]:
    """Columns or expressions, split at the commas outside brackets."""
    parts: list[str] = []
    for text in texts:
        depth = 0
        for piece in text.split(","):
            parts.append(f"{parts.pop()},{piece}" if depth > 0 else piece)
            depth += piece.count("(") - piece.count(")")
    return [part.strip() for part in parts if part.strip()]


def numbers(text: str, option: str) -> Any:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise SettingsError(f"{option} takes numbers with commas between them, not '{text}'") from None


def pairs(texts: list[str], option: str) -> dict[str, str]:
    parts = [text.partition("=") for text in names(*texts)]
    if not all(key and value for key, _, value in parts):
        raise SettingsError(f"{option} takes NAME=VALUE")
    return {key.strip(): value.strip() for key, _, value in parts}
