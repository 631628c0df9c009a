"""The training table of the muon identification: labelled IsMuon tracks, with the trigger's own features."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..arrays import owners_at
from ..columns import require
from ..errors import InputError, SettingsError
from ..events import EventBatch
from ..features import feature_columns
from ..io.events import iterate_events
from ..io.inputs import expand_inputs
from ..simulation.particles import MUON, SPECIES_NAMES
from ..trigger import Trigger

Tracks = dict[str, np.ndarray]
# The columns of each source of labels.
LABELS = {
    "sweights": ("track_label", "track_weight"),
    "mass": ("track_label", "track_parent_mass"),
    "labels": ("track_label",),
    "truth": ("track_pid",),
}


def batches_of(events: Any, **options: Any) -> Iterator[EventBatch]:
    """From a batch, files, or a list of either."""
    for item in events if isinstance(events, Iterable) and not isinstance(events, str) else [events]:
        if isinstance(item, EventBatch):
            yield item.to_host()
        else:
            for path in expand_inputs(item):
                yield from iterate_events(path, **options)


def _offered(batch: EventBatch) -> str:
    if "track_label" not in batch:
        if "track_pid" not in batch:
            raise InputError(f"{batch.source}: training needs the column track_label, or the truth in track_pid")
        return "truth"
    unit = "track_weight" not in batch or (batch["track_weight"][batch["track_label"] >= 0] == 1).all()
    return "mass" if "track_parent_mass" in batch and unit else "sweights" if "track_weight" in batch else "labels"


def _labelled(batch: EventBatch, trigger: Trigger, labels: str) -> Tracks:
    require(LABELS[labels], batch.columns, batch.source, f"training on {labels}")
    marks = [LABELS[labels][0], "event_weight", "track_probe"]
    if not trigger.skip_bad_events:
        batch.check(marks)
    result = trigger.run(batch).to_host()
    label = abs(batch["track_pid"]) == MUON if labels == "truth" else batch["track_label"]
    owner = owners_at(batch.track_offsets, result.muon_tracks)
    kept = np.flatnonzero((label[result.muon_tracks] >= 0) & batch.valid_events(marks)[owner])
    track, muons = result.muon_tracks[kept], {name: values[kept] for name, values in result.muons.items()}
    event, species = owner[kept], "track_pid" if labels == "truth" else "track_probe"
    tracks = {name: result[name][event] for name in ("run", "event", "n_hits", "n_tracks") if name in result}
    tracks |= {"entry": event, "event_weight": result["event_weight"][event], "label": label[track] == 1}
    tracks["species"] = abs(batch[species][track]) if species in batch else np.where(tracks["label"], MUON, -1)
    tracks |= {"p": batch["track_p"][track], "pt": batch["track_pt"][track], "d2": muons["track_d2"]}
    tracks["chi2_ndof"] = muons["track_chi2_corr"] / (2 * muons["track_chi2_hits"])
    tracks["region"] = batch["hit_region"][batch.hit_offsets[event] + muons["track_hit_m2"]]
    tracks["sweight"] = batch["track_weight"][track] if labels == "sweights" else np.ones(len(track), np.float32)
    tracks |= {"mass": batch["track_parent_mass"][track]} if labels == "mass" else {}
    for column, wrong, wanted in (
        (LABELS[labels][-1], ~np.isfinite(tracks.get("mass", tracks["sweight"])), "finite for a probe"),
        ("event_weight", tracks["event_weight"] < 0, "0 or more for training; an sWeight belongs in track_weight"),
    ):
        if wrong.any():
            raise InputError(f"{batch.source}: entry {batch.first_entry + event[wrong][0]}: {column} must be {wanted}")
    return tracks | {name: muons[name] for name in feature_columns(trigger.features or "")}


def gather_tracks(batches: Iterable[EventBatch], trigger: Trigger, labels: str) -> tuple[Tracks, str, list[str]]:
    """The tracks, where their labels came from, and the inputs. `entry` numbers the events through all inputs."""
    if labels != "auto" and labels not in LABELS:
        raise SettingsError(f"unknown labels '{labels}': choose auto, {', '.join(LABELS)}")
    parts, kinds, sources, entries = [], dict[str, str](), list[str](), 0
    for batch in batches:
        kind = _offered(batch) if labels == "auto" else labels
        tracks = _labelled(batch, trigger, kind)
        if len(tracks["p"]):
            tracks["entry"] += entries
            parts.append(tracks)
            kinds.setdefault(kind, batch.source)
        entries += len(batch)
        sources += [batch.source] * (batch.source not in sources[-1:])
        if "mass" in kinds and len(kinds) > 1:
            others = next(source for kind, source in kinds.items() if kind != "mass")
            raise InputError(f"{kinds['mass']} has masses to fit, but {others} has not; choose for all with --labels")
    if not parts:
        raise InputError("no labelled track passes IsMuon")
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in shared}, ", ".join(kinds), sources


def event_groups(tracks: Tracks) -> np.ndarray:
    """One number per event. Entries with one run and event number are one event, unless those are plainly not real."""
    if "event" in tracks:
        groups = tracks["event"] * np.uint64(0x9E3779B97F4A7C15) + tracks.get("run", np.uint32(0))
        if len(np.unique(groups)) > len(np.unique(tracks["entry"])) / 50:
            return groups
    return tracks["entry"]


def _windows(mass: np.ndarray) -> np.ndarray:
    """Numbers the mass windows of different decays, which wide empty gaps keep apart."""
    ordered = np.sort(mass)
    gaps = np.flatnonzero(np.diff(ordered) > 0.1 * (ordered[-1] - ordered[0]))
    return np.searchsorted(ordered[gaps[(gaps >= 50) & (gaps < len(mass) - 50)]], mass)


def find_samples(tracks: Tracks) -> dict[str, np.ndarray]:
    """The rows of each calibration sample, by name: one for each label, species and mass window."""
    samples = {}
    for label in (True, False):
        for code in np.unique(tracks["species"][tracks["label"] == label]).tolist():
            rows = np.flatnonzero((tracks["label"] == label) & (tracks["species"] == code))
            name = "muon" if label and code == MUON else "other" if code < 0 else SPECIES_NAMES.get(code, str(code))
            name += f", label {label:d}" * (label != (code == MUON))
            window = _windows(tracks["mass"][rows]) if "mass" in tracks else np.zeros(len(rows), int)
            for i in range(window.max() + 1):
                samples[name + f" {i + 1}" * bool(window.any())] = rows[window == i]
    return samples
