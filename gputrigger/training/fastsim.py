"""`train_fastsim`: from a table to a generator's file."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..backends import check_backend, usable_cores
from ..errors import InputError, SettingsError, UnavailableError, optional
from ..fastsim.chain import OUTSIDE
from ..fastsim.recipe import Recipe, Sized
from ..fastsim.transforms import input_curves
from ..io.inputs import as_names
from ..io.tables import Columns, open_table
from ..models.archive import digest_of
from ..models.generator import Generator, Label, Scan, title_of
from ..settings import PathLike, parse
from ..stats.distances import effective_size, weighted_quantiles
from ..version import __version__
from .checkpoint import Checkpoint
from .outputs import check_model_output

MAX_COLUMNS, MAX_SPECIES, MAX_WEIGHTS, FEWEST_ROWS, SCAN_BANDS = 256, 64, 100_000_000, 50, 10
LARGEST_VALUE = 1e30
THREADED_FROM = 4_000_000  # multiplications per layer and batch; below it, threads cost more than they bring


def _check_columns(inputs: Sequence[str], targets: Sequence[str], by: str | None, scan: Sequence[str]) -> None:
    if not (0 < len(inputs) <= MAX_COLUMNS and 0 < len(targets) <= MAX_COLUMNS):
        raise SettingsError(f"a generator has 1 to {MAX_COLUMNS} inputs, and as many targets at most")
    names = [*inputs, *targets, by, OUTSIDE]
    if twice := [name for name in names if names.count(name) > 1]:
        raise SettingsError(f"'{twice[0]}' can be only one of an input, a target, the species and the output's flag")
    if scan and not (len(scan) == len(set(scan) & set(inputs)) == 2):
        raise SettingsError("a scan takes two of the inputs")


def _scan(columns: Columns, inputs: tuple[str, ...], weight: np.ndarray) -> Scan:
    x = np.array([columns[name] for name in inputs], np.float32)
    curves = input_curves(x, weight)
    edges = weighted_quantiles(curves(x).sum(axis=0), np.arange(1, SCAN_BANDS) / SCAN_BANDS, weight)
    return Scan(inputs, curves, edges.astype(np.float32))


def _groups(columns: Columns, by: str | None, used: np.ndarray, weight: np.ndarray) -> dict[Label, np.ndarray]:
    """Each species' rows."""
    groups: dict[Label, np.ndarray] = {None: np.flatnonzero(used)}
    if by is not None:
        if len(labels := np.unique(columns[by])) > MAX_SPECIES:
            raise InputError(f"{by} has {len(labels):,} values, and the limit is {MAX_SPECIES} species")
        groups = {label.item(): np.flatnonzero(used & (columns[by] == label)) for label in labels}
    for label, rows in groups.items():
        if (size := effective_size(weight[rows])) < FEWEST_ROWS:
            which = "the table" if label is None else f"{by} {label!r}"
            raise InputError(f"{which} has the weight of {size:.0f} rows to train on, and needs {FEWEST_ROWS}")
    return groups


@contextmanager
def _torch(device: str, threads: int | None, recipes: Sequence[Sized]) -> Iterator[str]:
    """Yield the device, with PyTorch's threads set for networks of these sizes."""
    torch = optional("torch", "train", "training a generator")
    if device == "cuda" and not torch.cuda.is_available():
        raise UnavailableError("PyTorch finds no GPU to train on")
    if any(own.members * own.layers * own.width * max(own.width, own.batch) > MAX_WEIGHTS for own in recipes):
        raise SettingsError(f"the limit of members x layers x width x (width or batch) is {MAX_WEIGHTS:,}")
    large, before = max(own.batch * own.width**2 for own in recipes) >= THREADED_FROM, torch.get_num_threads()
    torch.set_num_threads(threads or (min(usable_cores(), 8) if large else 1))
    torch.set_flush_denormal(True)  # the gradients of far tails would otherwise slow every product down
    try:
        with torch.enable_grad():
            yield device if device != "auto" else "cuda" if torch.cuda.is_available() else "cpu"
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(False)


def train_fastsim(
    table: Any,
    inputs: Sequence[str],
    targets: Sequence[str],
    output: PathLike | None = None,
    *,
    weight: str | None = None,
    by: str | None = None,
    scan: Sequence[str] = (),
    tree: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    restart: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
    say: Callable[[str], None] = lambda text: None,
    **settings: Any,
) -> Generator:
    """Train a conditional GAN for each value of the column `by`, and write them to `output` if that is given.

    table: a file, a data frame or a dictionary of columns. Inputs and the weight may be expressions.
    weight: sWeights, which may be negative.
    scan: two inputs. Only the half of the rows that lies low in both is trained on, for an extrapolation scan.
    restart: discard `<output>.checkpoint`, from which an interrupted training would go on.
    settings: those of `gputrigger.fastsim.recipe.Recipe`.
    """
    recipe = parse(Recipe, settings, "training")
    inputs, targets, scan = (tuple(as_names(names)) for names in (inputs, targets, scan))
    _check_columns(inputs, targets, by, scan)
    check_backend("cpu", threads)
    if device not in ("auto", "cpu", "cuda"):
        raise SettingsError(f"unknown device '{device}': choose auto, cpu or cuda")
    saved = None if output is None else Path(f"{os.fspath(output)}.checkpoint").expanduser()
    if output is not None:
        check_model_output(output, [saved], [table])
    with open_table(table, tree) as opened:
        if circular := opened.columns_in(*inputs) & set(targets):
            raise SettingsError(f"the target {min(circular)} cannot be part of an input")
        columns = opened.read([*inputs, *targets, *filter(None, [weight])], text=[*filter(None, [by])])
        source = Path(opened.name).name
    weights = np.ones(len(columns[inputs[0]])) if weight is None else columns[weight].astype(np.float64)
    if effective_size(weights) < FEWEST_ROWS:
        raise InputError(f"{source}: it has the weight of {effective_size(weights):.0f} rows, and needs {FEWEST_ROWS}")
    if huge := [name for name in (*inputs, *targets) if float(abs(columns[name]).max()) > LARGEST_VALUE]:
        raise InputError(f"{source}: {huge[0]} has values beyond ±{LARGEST_VALUE:g}")
    bands = _scan(columns, scan, weights) if scan else None
    used = (weights != 0) & (bands is None or bands.band(columns) < bands.trained_bands)
    groups = _groups(columns, by, used, weights)
    recipes = [recipe.sized(effective_size(weights[rows]), len(targets)) for rows in groups.values()]
    notes = {"settings": recipe.model_dump(exclude_defaults=True), "weight": weight, "version": __version__}
    fingerprint = digest_of(notes | {"columns": [inputs, targets, by, scan]}, columns)
    species, trained, total, done = {}, {}, sum(own.all_steps for own in recipes), 0

    with _torch(device, threads, recipes) as device, Checkpoint(saved, fingerprint, restart) as checkpoint:
        from .species import SpeciesTraining

        for i, ((label, rows), own) in enumerate(zip(groups.items(), recipes, strict=True)):
            x, y = (np.array([columns[name][rows] for name in names], np.float32) for names in (inputs, targets))
            training = SpeciesTraining(x, y, weights[rows], own, recipe.seed * MAX_SPECIES + i, device)
            if state := checkpoint.get(f"species{i}"):
                training.gan.restore(state)
            checkpoint.set(f"species{i}", training.gan.state())
            say(
                f"{title_of(label) if by is None else f'{by} {label}'}: {len(rows):,} rows, {own.layers} x {own.width} "
                f"network, {own.all_steps:,} steps on {device}" + f", resumed at {training.gan.step:,}" * bool(state)
            )
            for scored in training.run():
                if scored:
                    checkpoint.set(f"species{i}", training.gan.state())
                progress(done + training.gan.step, total)
            species[label], trained[title_of(label)] = training.result()
            done += own.all_steps
        whole = tuple(name for name in targets if not (columns[name] % 1).any())
        generator = Generator(inputs, targets, species, by, whole, bands, notes | {"table": source, "species": trained})
        if output is not None:
            generator.save(output)
    return generator if output is None else replace(generator, source=os.fspath(output))
