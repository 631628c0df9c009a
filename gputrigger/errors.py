"""Failures that the user can mend. The command line prints their message and no traceback."""

import difflib
import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType


class GputriggerError(Exception):
    """The base of every error that gputrigger raises on purpose."""


class InputError(GputriggerError, ValueError):
    """Events or arrays that cannot be read or cannot be right."""


class SettingsError(GputriggerError, ValueError):
    """A mistake in an option, a menu, a detector description or a column mapping."""


class ModelError(GputriggerError, ValueError):
    """A damaged or unsupported model, or one that does not fit its input."""


class FitError(GputriggerError, RuntimeError):
    """A fit that does not converge, or does not describe its data."""


class OutputError(GputriggerError, OSError):
    """An output that cannot be written."""


class UnavailableError(GputriggerError, RuntimeError):
    """A missing GPU or optional package."""


def suggestion(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append to a message about an unknown name, or nothing."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), by_lower, 1, cutoff)
    return f" Did you mean '{by_lower[close[0]]}'?" if close else ""


def optional(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a package that one of the extras brings."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        install = f'pip install ".[{extra}]"'
        raise UnavailableError(f"{purpose} needs {module}: run {install} in gputrigger's folder") from error


def one_line(error: Exception) -> str:
    text = error.strerror if isinstance(error, OSError) and error.strerror else " ".join(str(error).split())
    return text[:300] or type(error).__name__


@contextmanager
def blaming(kind: type[GputriggerError], subject: str) -> Iterator[None]:
    """Report whatever a library raises on a damaged file as one line about `subject`."""
    try:
        yield
    except (GputriggerError, MemoryError):
        raise
    except Exception as error:
        raise kind(f"{subject}: {one_line(error)}") from error
