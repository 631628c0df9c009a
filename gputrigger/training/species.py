"""One species, from its rows to its trained generators."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from ..errors import ModelError
from ..fastsim.draws import repeated_draws
from ..fastsim.recipe import Sized
from ..fastsim.transforms import input_curves, normal_scores, target_curves
from ..models.generator import Species
from ..models.network import Network
from ..models.sampler import Curves, Sampler
from .gan import SCORE_DRAWS, Gan, Rows
from .gan_losses import energy_score
from .width import fit_width

MAX_HELD_OUT, CALIBRATION_DRAWS = 20_000, 500_000
SCORES, MAX_STEPS_BETWEEN_SCORES = 25, 1000


class SpeciesTraining:
    """`x` and `y` are float32 (columns, rows)."""

    def __init__(self, x: np.ndarray, y: np.ndarray, weight: np.ndarray, recipe: Sized, seed: int, device: str) -> None:
        self.x, self.y, self.weight, self.recipe, self.seed = x, y, weight / weight.mean(), recipe, seed
        self.curves, rng = input_curves(x, weight), np.random.default_rng(seed)
        order = rng.permutation(len(weight))
        self.held_out, self.kept = np.split(order, [min(max(int(recipe.holdout * len(order)), 2), MAX_HELD_OUT)])
        columns = self.curves(x).T.astype(np.float32), normal_scores(y, weight, rng).T, self.weight.astype(np.float32)
        train, held_out = (
            Rows(*(torch.from_numpy(values[index]).contiguous().to(device) for values in columns))
            for index in (self.kept, self.held_out)
        )
        self.gan = Gan(recipe, train, held_out, seed)

    def run(self) -> Iterator[bool]:
        """Train to the end. After each step, yield whether the generators were scored: the time for a checkpoint."""
        gan, every = self.gan, min(max(self.recipe.steps // SCORES, 10), MAX_STEPS_BETWEEN_SCORES)
        while gan.step < gan.steps:
            gan.advance()
            if scored := (gan.steps - gan.step) % every == 0:
                gan.keep_best()
            yield scored

    def _calibrated(self, network: Network) -> tuple[float, Sampler]:
        """The held-out score, and the network between its transforms."""
        unchanged = np.tile([-64.0, 64.0], (len(self.y), 1))
        raw, held_out = Sampler(self.curves, network, Curves(unchanged, unchanged)), self.gan.held_out
        drawn = torch.from_numpy(repeated_draws(raw, self.x[:, self.held_out], SCORE_DRAWS)).mT
        score = float((held_out.weight.cpu() * energy_score(held_out.targets.cpu(), drawn)).mean())
        index = np.concatenate([self.kept, self.held_out])[:CALIBRATION_DRAWS]
        draws = min(CALIBRATION_DRAWS // len(index), 64)
        drawn_rows = np.hstack(list(repeated_draws(raw, self.x[:, index], draws)))
        targets = target_curves(self.y, self.weight, drawn_rows, np.tile(self.weight[index], draws))
        return score, Sampler(self.curves, network, targets)

    def result(self) -> tuple[Species, dict[str, Any]]:
        """The generators, with the best first, and notes on their training."""
        if not all(member.best_step for member in self.gan.members):
            raise ModelError("the training diverged: lower --learning-rate, and give --restart")
        scores, members = zip(*sorted(map(self._calibrated, self.gan.networks()), key=lambda own: own[0]), strict=True)
        width = fit_width(members, self.x, self.seed) if len(members) > 1 else None
        notes = {
            "rows": len(self.weight),
            "steps": self.gan.steps,
            "kept_steps": [int(member.best_step) for member in self.gan.members],
            "held_out_score": round(scores[0], 5),
        }
        return Species(members, width, np.array([self.x.min(axis=1), self.x.max(axis=1)])), notes
