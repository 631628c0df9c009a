"""From calibration events to a model that the trigger runs."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ..detector import Detector
from ..errors import FitError, InputError, SettingsError
from ..features import FEATURE_SETS, feature_columns
from ..io.mapping import Columns
from ..jobs.evaluate import evaluate
from ..models.calibration import Calibration
from ..models.model import Model
from ..reference.muons import mu_dll
from ..settings import PathLike, Settings, parse
from ..stats.massfit import MassFit, fit_mass
from ..trigger import Trigger
from ..version import __version__
from .boosting import BoostedTrees, sized_rate
from .folds import assign_folds, out_of_fold
from .muon_tracks import Tracks, batches_of, event_groups, find_samples, gather_tracks
from .progress import Progress, Steps
from .reweighting import balanced, density_ratio
from .subtraction import check_sweights, signal_probability

FEWEST_TRACKS = 100  # of each class
FIRST_STAGE_TREES = 200
MOST_GAIN = 10  # of a background track's weight in the reweighting; beyond it, the muons are weighed down
LOW_MOMENTUM = 10_000
CHI2 = "chi2_corr_ndof"


class MuonIdSettings(Settings):
    """See `train_muon_id`."""

    labels: str = "auto"
    loss: Literal["constrained_mse", "likelihood", "ignore"] = "constrained_mse"
    peak: str = "auto"
    background: str = "auto"
    reweight: tuple[Literal["p", "pt", "n_hits", "n_tracks"], ...] = ("p", "pt")
    features: Literal["run2", "run3"] = "run3"
    chi2: bool = True
    trees: int = Field(default=570, ge=1, le=100_000)
    depth: int = Field(default=6, ge=1, le=12)
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    folds: int = Field(default=5, ge=2, le=100)
    seed: int = Field(default=0, ge=0, lt=2**31)


@dataclass(frozen=True, eq=False)
class MuonId:
    """A trained model, each track's weights and out-of-fold scores, `evaluate`'s numbers on those, and the fits."""

    model: Model
    tracks: Tracks
    evaluation: dict[str, Any]
    fits: dict[str, MassFit]


def _fit_masses(tracks: Tracks, samples: dict[str, np.ndarray], settings: MuonIdSettings) -> dict[str, MassFit]:
    fits = {}
    for name, rows in samples.items() if "mass" in tracks else ():
        try:
            fits[name] = fit_mass(tracks["mass"][rows], settings.peak, settings.background)
        except FitError as error:
            raise FitError(f"the {len(rows):,} IsMuon tracks of the sample '{name}': {error}") from None
        tracks["sweight"][rows] = fits[name].sweights
    return fits


def _spectrum_weights(tracks: Tracks, weight: np.ndarray, settings: MuonIdSettings, **options: Any) -> np.ndarray:
    """Factors that give both classes one spectrum: the muons', wherever the background can fill it."""
    columns = [tracks[name] for name in settings.reweight]
    columns += [tracks["pt"] / tracks["p"]] * ({"p", "pt"} <= set(settings.reweight))  # the acceptance ends in it
    ratio = density_ratio(np.transpose(columns), tracks["label"], weight, tracks["fold"], settings.seed, **options)
    return np.where(tracks["label"], np.minimum(1, MOST_GAIN / ratio), np.minimum(ratio, MOST_GAIN))


def _calibration(tracks: Tracks, weight: np.ndarray, rows: np.ndarray | slice) -> Calibration:
    d2, region, p, label = (tracks[name][rows] for name in ("d2", "region", "p", "label"))
    return Calibration.fit(d2, region, p, label, weight[rows])


def _held_out_mu_dll(tracks: Tracks, weight: np.ndarray) -> np.ndarray:
    values = np.empty(len(weight), np.float32)
    for held in (tracks["fold"] == fold for fold in np.unique(tracks["fold"])):
        values[held] = mu_dll(
            _calibration(tracks, weight, ~held), *(tracks[name][held] for name in ("region", "p", "d2"))
        )
    return values


def _check_classes(tracks: Tracks) -> None:
    for name, members in (("muons", tracks["label"]), ("other tracks", ~tracks["label"])):
        if members.sum() < FEWEST_TRACKS or not tracks["sweight"][members] @ tracks["event_weight"][members] > 0:
            raise InputError(
                f"{members.sum()} labelled {name} pass IsMuon; training needs {FEWEST_TRACKS}, of positive total weight"
            )


def _metrics(evaluation: dict[str, Any]) -> dict[str, Any]:
    return {
        "all" if entry["range"] is None else "below_10_gev": {
            name: {key: round(score[key], 5) for key in ("auc", "rejection")} for name, score in entry["scores"].items()
        }
        for entry in evaluation["comparisons"]
    }


def train_muon_id(
    events: Any,
    *,
    compare: bool = False,
    backend: str = "auto",
    threads: int | None = None,
    detector: Detector | PathLike | None = None,
    columns: Columns = None,
    tree: str | None = None,
    skip_bad_events: bool = False,
    progress: Progress = lambda stage, done, total: None,
    **options: Any,
) -> MuonId:
    """Train on the IsMuon tracks of a batch, event files, or a list of either.

    labels: 'sweights' (track_label and track_weight), 'mass' (track_label, and track_parent_mass to fit with the
        shapes `peak` and `background`), 'labels' (track_label alone), 'truth' (track_pid), or 'auto'.
    loss: the first stage's: 'constrained_mse', or 'likelihood', which needs masses. 'ignore' has no first stage.
    reweight: the variables in which both classes get one distribution, of p, pt, n_hits and n_tracks.
    features, chi2: the feature set, and whether its chi2 is an input.
    trees, depth, learning_rate, folds, seed: the learning rate is by default sized to the sample.
    compare: also cross-validate a model without the chi2.
    """
    settings = parse(MuonIdSettings, options, "train muon-id")
    labels = "mass" if settings.loss == "likelihood" and settings.labels == "auto" else settings.labels
    if settings.loss == "likelihood" and labels != "mass":
        raise SettingsError("the likelihood needs masses to fit; with sWeights alone, use constrained_mse")
    trigger = Trigger(None, settings.features, backend, threads, None, detector, skip_bad_events)
    progress("Finding the muon candidates", 0, None)
    tracks, labels, sources = gather_tracks(
        batches_of(events, tree=tree, columns=columns, detector=detector, strict=False), trigger, labels
    )
    _check_classes(tracks)
    tracks["fold"] = assign_folds(len(tracks["p"]), settings.folds, settings.seed, event_groups(tracks))
    samples = find_samples(tracks)
    fits = _fit_masses(tracks, samples, settings)
    for rows in samples.values() if "sweights" in labels else ():
        check_sweights(tracks["sweight"][rows], tracks["event_weight"][rows])

    names = FEATURE_SETS[settings.features]
    x = np.array([tracks[name] for name in feature_columns(settings.features)]).T
    plain = [i for i, name in enumerate(names) if name != CHI2]
    inputs = {"score": list(range(len(names))) if settings.chi2 else plain}
    inputs |= {"score_no_chi2": plain} if compare and inputs["score"] != plain else {}
    mixed = {
        name: rows for name, rows in samples.items() if tracks["sweight"][rows].min() < 0 and settings.loss != "ignore"
    }
    steps = Steps(progress, settings.folds * (len(mixed) + bool(settings.reweight) + len(inputs)) + 1)
    common: dict[str, Any] = {"depth": settings.depth, "random_state": settings.seed, "n_jobs": threads}

    subtracted = tracks["sweight"] * tracks["event_weight"]
    share = tracks["signal_probability"] = (
        np.ones(len(x)) if settings.loss == "ignore" else tracks["sweight"].astype(float)
    )
    first = BoostedTrees(settings.loss, FIRST_STAGE_TREES, **common)
    for name, rows in mixed.items():
        target = fits[name].densities if settings.loss == "likelihood" else tracks["sweight"][rows]
        tick = steps.begin(f"Separating the sample '{name}' from its background")
        share[rows] = signal_probability(
            first, x[rows], target, tracks["event_weight"][rows], tracks["fold"][rows], tick
        )
    weight, tracks["kin_weight"] = share * tracks["event_weight"], np.ones(len(x))
    if settings.reweight:
        tick = steps.begin(f"Reweighting in {', '.join(settings.reweight)}")
        tracks["kin_weight"] = _spectrum_weights(tracks, weight, settings, threads=threads, tick=tick)
    weight, tracks["weight"] = (
        balanced(weight * tracks["kin_weight"], tracks["label"]),
        subtracted * tracks["kin_weight"],
    )

    rate = settings.learning_rate or sized_rate(weight, settings.trees)
    classifier = BoostedTrees("labels", settings.trees, learning_rate=rate, **common)
    for name, chosen in inputs.items():
        tick = steps.begin(f"Cross-validating {name}")
        tracks[name] = out_of_fold(classifier, x[:, chosen], tracks["label"], weight, tracks["fold"], tick)
    tick = steps.begin("Training on all tracks")
    model = classifier.fit(x[:, inputs["score"]], tracks["label"], weight).to_model()
    tick()

    tracks["mu_dll"] = _held_out_mu_dll(tracks, subtracted)
    tracks["species"] = np.empty(len(x), np.array(list(samples)).dtype)
    for name, rows in samples.items():
        tracks["species"][rows] = name
    evaluation = evaluate(tracks, "label", [*inputs, "-chi2_ndof", "mu_dll"], "weight", bins={"p": [0, LOW_MOMENTUM]})
    notes = {
        "trained_by": f"gputrigger {__version__} train muon-id",
        "inputs": [Path(source).name for source in sources],
        "settings": settings.model_dump(mode="json") | {"labels": labels, "learning_rate": rate},
        "detector": "default" if trigger.detector == Detector() else trigger.detector.model_dump(mode="json"),
        "tracks": {name: len(rows) for name, rows in samples.items()},
        "fits": {name: fit.summary() for name, fit in fits.items()},
        "cross_validation": _metrics(evaluation),
    }
    model = replace(model, feature_names=tuple(names[i] for i in inputs["score"]), feature_set=settings.features)
    calibration = _calibration(tracks, subtracted, slice(None))
    return MuonId(replace(model, calibration=calibration, notes=notes, source="muon-id"), tracks, evaluation, fits)
