"""The pipeline: events in, decisions out."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .arrays import Array, namespace
from .backends import choose_backend
from .backends.base import Muons
from .detector import Detector, as_detector
from .errors import ModelError, SettingsError
from .events import EventBatch
from .features import check_feature_set, feature_columns, match_features
from .menu.decide import Candidates, Decision, decide, marked, prescaled
from .menu.lines import Menu, as_menu
from .models.forest import Forest
from .models.load import load_model
from .plan import Plan, make_plan
from .result import Result
from .settings import PathLike
from .version import __version__


class Trigger:
    """The muon identification and a menu of lines, on one back end.

    model: a file, 'toy', or anything else that `load_model` takes. Without one there is no `track_score`.
    features: 'run2' or 'run3'; needed for a model that does not name its features. Without a model,
        or with `keep_features`, the result holds these features.
    backend: 'auto', 'cuda', 'cpu' or 'reference'.
    threads: for the CPU; by default every usable core.
    menu: a TOML file, a `Menu`, 'default', or None for no lines.
    detector: a TOML file or a `Detector`; by default LHCb's.
    skip_bad_events: mark events with impossible values by `event_valid`, in place of raising.
    """

    def __init__(
        self,
        model: Any = None,
        features: str | None = None,
        backend: str = "auto",
        threads: int | None = None,
        menu: Menu | Mapping[str, Any] | PathLike | None = "default",
        detector: Detector | PathLike | None = None,
        skip_bad_events: bool = False,
        keep_features: bool = False,
    ) -> None:
        check_feature_set(features)
        self.menu, self.detector, self.skip_bad_events = as_menu(menu), as_detector(detector), skip_bad_events
        self.model = None if model is None else load_model(model)
        self.features, self.feature_order = features, list[int]()
        if self.model is not None:
            names, count, source = self.model.feature_names, self.model.n_features, self.model.source
            self.features, self.feature_order = match_features(names, count, self.model.feature_set, features, source)
            two_probabilities = isinstance(self.model.trees, Forest) and self.model.trees.gives_probabilities
            if self.model.n_outputs > (2 if two_probabilities else 1):
                raise ModelError(f"{source}: the trigger needs one score, but the model has {self.model.n_outputs}")
        if keep_features and self.features is None:
            raise SettingsError("keep_features needs a model or a feature set")
        self.keep_features = self.features is not None and (keep_features or self.model is None)
        self.backend, self.threads = choose_backend(backend, threads), threads
        self._calibration = self.model.calibration if self.model else None
        self._identify = self.backend.identifier(self.detector, self.features, self._calibration)
        self._plans: dict[frozenset[str], Plan] = {}

    def options(self) -> dict[str, Any]:
        """The arguments that make the same trigger, on any back end and in any process."""
        names = ("model", "features", "menu", "detector", "skip_bad_events", "keep_features")
        return {name: getattr(self, name) for name in names}

    def describe(self) -> dict[str, Any]:
        """Everything that decides the outputs, as JSON."""
        return {
            "version": __version__,
            "backend": self.backend.name,
            "detector": self.detector.model_dump(mode="json"),
            "menu": self.menu.model_dump(mode="json", exclude_none=True),
            "model": self.model and self.model.info(),
            "features": self.features,
            "skip_bad_events": self.skip_bad_events,
        }

    def plan(self, available: Collection[str], source: str) -> Plan:
        """Which columns to read and which lines to run, for an input that has these columns."""
        if (key := frozenset(available)) not in self._plans:
            outputs = feature_columns(self.features) if self.features and self.keep_features else []
            outputs += ["track_score"] * (self.model is not None) + ["track_mu_dll"] * (self._calibration is not None)
            self._plans[key] = make_plan(self.menu, key, source, outputs)
        return self._plans[key]

    def run(self, batch: EventBatch) -> Result:
        """Trigger a batch. The result is on the GPU if the batch is and the back end is `cuda`."""
        plan, xp = self.plan(batch.columns, batch.source), namespace(batch["track_p"])
        if not self.skip_bad_events:
            batch.check(plan.columns)
        valid = xp.asarray(batch.valid_events(plan.columns)) if batch.faults else xp.ones(len(batch), bool)
        inputs = {name: batch[name] for name in plan.inputs}
        if batch.faults:  # tracks with no momentum are never searched
            alive = np.repeat(batch.valid_events(plan.columns), np.diff(batch.to_host().track_offsets))
            inputs["track_p"] = xp.where(xp.asarray(alive), batch["track_p"], np.float32(0))
        result = self.backend.run(partial(self._run_piece, plan), batch.replaced(inputs))

        carried = {name: batch[name] for name in plan.carried} | _event_columns(batch) | {"event_valid": valid}
        result = replace(result, columns=carried | result.columns, left_out=dict(plan.left_out))
        return result if self.backend.name == "cuda" else result.to_host()

    def _run_piece(self, plan: Plan, batch: EventBatch) -> Result:
        muons = self._identify(batch)
        columns = {"track_is_muon": muons.is_muon, "track_is_muon_loose": muons.is_muon_loose}
        columns["n_muons"] = _counts(muons.offsets)
        result = Result({"track": batch.track_offsets}, columns, dict(muons.columns), muons.track)
        partners = None
        if any(line.pair is not None for line in plan.lines.values()):
            pairs = self.backend.pair(batch, muons, self.detector.muon_mass)
            partners, result.offsets["pair"] = (pairs.muon1, pairs.muon2), pairs.offsets
            columns |= pairs.columns | {"n_pairs": _counts(pairs.offsets)}
        result.muons |= self._scores(muons)  # after the pairs' read-back, so that a GPU is busy while cuts are queued
        readable = batch.columns | columns
        if any(line.event is not None for line in plan.lines.values()):
            readable |= _event_columns(batch)
        candidates = Candidates(len(batch), muons.track, muons.event, readable, result.muons, partners)
        try:
            decisions = decide(plan.lines, candidates)
        except SettingsError as error:
            raise SettingsError(f"{self.menu.source}: {error}") from None
        for name, decision in decisions.items():
            if plan.lines[name].prescale < 1:
                _record(result, f"unprescaled_{name}", decision)
                decision = prescaled(name, plan.lines[name], decision, candidates)
            _record(result, f"line_{name}", decision)
        return result

    def _scores(self, muons: Muons) -> dict[str, Array]:
        x, columns = muons.features, {}
        if self.features and self.keep_features:
            columns = dict(zip(feature_columns(self.features), x.T, strict=True))
        if self.model is not None:
            columns["track_score"] = self.score(x)
        return columns

    def score(self, features: Array) -> Array:
        """The model's score from the (muons, features) of its whole set; of two classes, the second's."""
        assert self.model is not None
        if self.feature_order != list(range(features.shape[1])):
            features = namespace(features).stack([features[:, i] for i in self.feature_order]).T
        scores = self.model.evaluator(self.backend.name, self.threads)(features)
        return scores if scores.ndim == 1 else scores[:, 1].copy()


def _counts(offsets: Array) -> Array:
    return (offsets[1:] - offsets[:-1]).astype(np.int32)


def _event_columns(batch: EventBatch) -> dict[str, Array]:
    weight = batch["event_weight"] if "event_weight" in batch else namespace(batch["track_p"]).ones(len(batch))
    return {"event_weight": weight, "n_hits": _counts(batch.hit_offsets), "n_tracks": _counts(batch.track_offsets)}


def _record(result: Result, name: str, decision: Decision) -> None:
    result.columns[name], result.muons[f"track_{name}"] = decision.events, decision.muons
    if decision.pairs is not None:
        result.columns[f"pair_{name}"] = marked(namespace(decision.pairs), len(result["pair_mass"]), decision.pairs)
