"""Train the packaged toy model: `python -m gputrigger.training.toy gputrigger/data/toy.gtm`."""

import sys
from dataclasses import replace

import numpy as np

from ..arrays import owners
from ..errors import optional
from ..features import FEATURE_SETS, feature_columns
from ..models.calibration import Calibration
from ..models.load import load_model
from ..models.model import Model
from ..simulation.generator import SAMPLES, simulate_batches
from ..simulation.particles import MUON
from ..trigger import Trigger

MUON_SHARE = 0.04  # about as many muons as other tracks pass IsMuon
SEED = 1_000_003  # far from the seeds that people type, so that their events are not the training sample


def _ismuon_tracks(n_events: int) -> dict[str, np.ndarray]:
    trigger, parts = Trigger(features="run3", backend="cpu", menu=None), []
    for sample in SAMPLES:
        for batch in simulate_batches(n_events // 2, "run3", sample, SEED, muon_share=MUON_SHARE):
            result = trigger.run(batch)
            m2_hit = batch.hit_offsets[owners(batch.track_offsets)[result.muon_tracks]] + result.muons["track_hit_m2"]
            is_muon = abs(batch["track_pid"][result.muon_tracks]) == MUON
            parts.append(result.muons | {"is_muon": is_muon, "region": batch["hit_region"][m2_hit]})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _spectrum_weights(p: np.ndarray, pt: np.ndarray, is_muon: np.ndarray, bins: int = 24) -> np.ndarray:
    """Give both classes one spectrum, or the trees would learn it. Weighing the commoner down keeps weights below 1."""
    p_bin, pt_bin = (np.digitize(x, np.quantile(x, np.linspace(0, 1, bins + 1)[1:-1])) for x in (p, pt))
    cell = p_bin * bins + pt_bin
    muons, others = (np.bincount(cell[members], minlength=bins**2)[cell] for members in (is_muon, ~is_muon))
    return np.minimum(muons, others) / np.where(is_muon, muons, others)


def train_toy(n_events: int = 80_000, n_trees: int = 570) -> Model:
    catboost = optional("catboost", "train", "training")
    tracks = _ismuon_tracks(n_events)
    x = np.column_stack([tracks[name] for name in feature_columns("run3")])
    p, is_muon = tracks["track_run3_p"], tracks["is_muon"]
    settings = {"iterations": n_trees, "depth": 6, "learning_rate": 0.06, "border_count": 127, "random_seed": SEED}
    classifier = catboost.CatBoostClassifier(**settings, verbose=False, allow_writing_files=False)
    classifier.fit(x, is_muon.astype(int), sample_weight=_spectrum_weights(p, tracks["track_run3_pt"], is_muon))
    return replace(
        load_model(classifier),
        feature_names=FEATURE_SETS["run3"],
        feature_set="run3",
        calibration=Calibration.fit(tracks["track_d2"], tracks["region"], p, is_muon),
        notes={"trained_on": f"{n_events} toy events; not for real data", "tracks": len(p), "catboost": settings},
    )


if __name__ == "__main__":
    train_toy().save(sys.argv[1])
