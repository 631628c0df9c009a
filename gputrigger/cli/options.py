"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

Inputs = Annotated[
    list[str], Argument(metavar="IN...", help="ROOT or Parquet files, globs, list files (.txt) or URLs.")
]
Backend = Annotated[str, Option(metavar="auto|cuda|cpu|reference", help="auto takes the GPU where there is one.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads.  [default: every usable core]")]
BatchEvents = Annotated[int, Option(min=1, help="Events per batch; the outputs do not depend on it.")]
Model = Annotated[str | None, Option(metavar="FILE|toy", help="A tree model for track_score; toy is the packaged one.")]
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
