"""A GPU-first emulator of LHCb's muon trigger.

Names are imported on first use, so that a command loads only the libraries that it needs.
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import FitError, GputriggerError, InputError, ModelError, OutputError, SettingsError, UnavailableError
from .version import __version__

if TYPE_CHECKING:
    from . import stats, training
    from .detector import Detector
    from .events import EventBatch
    from .fastsim.quality import fastsim_report
    from .fastsim.sampling import sample, sample_table
    from .io.events import iterate_events, read_events
    from .io.tables import read_table, write_table
    from .io.writers import write_events
    from .jobs.efficiency import EfficiencyTable
    from .jobs.evaluate import evaluate
    from .jobs.predict import predict_table
    from .jobs.run import run_files
    from .jobs.sweights import add_sweights
    from .menu.lines import Menu
    from .models.generator import Generator, load_generator
    from .models.load import load_model
    from .models.model import Model
    from .report.build import make_report
    from .result import Result
    from .simulation.generator import simulate
    from .simulation.pid_table import pid_table
    from .simulation.rich import rich_table
    from .training import reweight_table, train_global_pid, train_muon_id
    from .training.fastsim import train_fastsim
    from .trigger import Trigger
    from .validation import validate

# Python started in a clone imports this folder and not the installed one, and there kernels/ lies beside it.
if not (Path(__file__).parent / "kernels").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

_HOMES = {
    "Detector": "detector",
    "EfficiencyTable": "jobs.efficiency",
    "EventBatch": "events",
    "Generator": "models.generator",
    "Menu": "menu.lines",
    "Model": "models.model",
    "Result": "result",
    "Trigger": "trigger",
    "add_sweights": "jobs.sweights",
    "evaluate": "jobs.evaluate",
    "fastsim_report": "fastsim.quality",
    "iterate_events": "io.events",
    "load_generator": "models.generator",
    "load_model": "models.load",
    "make_report": "report.build",
    "pid_table": "simulation.pid_table",
    "predict_table": "jobs.predict",
    "read_events": "io.events",
    "read_table": "io.tables",
    "reweight_table": "training",
    "rich_table": "simulation.rich",
    "run_files": "jobs.run",
    "sample": "fastsim.sampling",
    "sample_table": "fastsim.sampling",
    "simulate": "simulation.generator",
    "train_fastsim": "training.fastsim",
    "train_global_pid": "training",
    "train_muon_id": "training",
    "validate": "validation",
    "write_events": "io.writers",
    "write_table": "io.tables",
}

__all__ = [
    "Detector",
    "EfficiencyTable",
    "EventBatch",
    "FitError",
    "Generator",
    "GputriggerError",
    "InputError",
    "Menu",
    "Model",
    "ModelError",
    "OutputError",
    "Result",
    "SettingsError",
    "Trigger",
    "UnavailableError",
    "__version__",
    "add_sweights",
    "evaluate",
    "fastsim_report",
    "iterate_events",
    "load_generator",
    "load_model",
    "make_report",
    "pid_table",
    "predict_table",
    "read_events",
    "read_table",
    "reweight_table",
    "rich_table",
    "run_files",
    "sample",
    "sample_table",
    "simulate",
    "stats",
    "train_fastsim",
    "train_global_pid",
    "train_muon_id",
    "training",
    "validate",
    "write_events",
    "write_table",
]


def __getattr__(name: str) -> Any:
    if name in ("stats", "training"):
        return importlib.import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
