"""The settings of a generator's training."""

import math
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ..models.network import MAX_LAYERS, MAX_WIDTH
from ..models.sampler import MAX_LATENT
from ..settings import Settings

MAX_MEMBERS = 64
WARM_UP = 0.3  # an ensemble's first phase, as a share of the steps
THESIS = {"layers": 10, "width": 128, "latent": 64, "critic_outputs": 256, "slope": 0.0, "learning_rate": 5e-4}


class Recipe(Settings):
    """What is left as None comes from the preset, which by default follows the size of the data."""

    preset: Literal["auto", "thesis"] = "auto"
    loss: Literal["cramer", "wgan", "classic"] = "cramer"
    layers: int | None = Field(None, ge=1, lt=MAX_LAYERS)
    width: int | None = Field(None, ge=1, le=MAX_WIDTH)
    latent: int | None = Field(None, ge=1, le=MAX_LATENT)
    critic_outputs: int | None = Field(None, ge=1, le=MAX_WIDTH)
    slope: float | None = Field(None, ge=0, lt=1)
    steps: int | None = Field(None, ge=1, le=100_000_000)
    batch: int = Field(512, ge=2, le=1_000_000)
    critic_steps: int = Field(1, ge=1, le=100)
    learning_rate: float | None = Field(None, gt=0, le=1)
    decay: float = Field(0.03, gt=0, le=1)  # the last step's share of the learning rate
    penalty: float = Field(0.1, ge=0)
    anchor: float | None = Field(None, ge=0)  # the weight of the energy score in the generator's loss
    holdout: float = Field(0.1, gt=0, le=0.5)
    uncertainty: Literal["none", "ensemble", "dropout", "structured-dropout"] = "none"
    members: int | None = Field(None, ge=2, le=MAX_MEMBERS)
    alpha: float = Field(10, ge=0)
    dropout: float = Field(0.05, gt=0, lt=1)
    dropout_block: int = Field(4, ge=1, le=MAX_WIDTH)
    seed: int = Field(0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _members_need_a_method(self) -> Self:
        if self.members and self.uncertainty == "none":
            raise ValueError("members need an uncertainty: ensemble, dropout or structured-dropout")
        return self

    def sized(self, effective_rows: float, n_targets: int) -> "Sized":
        """With every setting decided, for a sample as precise as this many unweighted rows."""
        information = effective_rows * n_targets
        steps = min(100 * math.sqrt(effective_rows), 20_000 if information < 1_000_000 else 40_000)
        chosen: dict[str, Any] = {
            "layers": 3 if information < 100_000 else 4 if information < 2_000_000 else 5,
            "width": 32 if information < 3000 else 64 if information < 1_000_000 else 128,
            "latent": 2 * n_targets - 1,
            "critic_outputs": 32,
            "slope": 0.1,
            "learning_rate": 5e-3,
            "anchor": max(1000 / n_targets**3, 10),  # it sees all of one target, and little of how several go together
            "steps": int(round(steps / (2 if self.uncertainty == "ensemble" else 1), -2)),
            "members": {"none": 1, "ensemble": 5}.get(self.uncertainty, 16),
        }
        chosen |= THESIS if self.preset == "thesis" else {}
        return Sized.model_construct(**chosen | self.model_dump(exclude_none=True))


class Sized(Recipe):
    layers: int
    width: int
    latent: int
    critic_outputs: int
    slope: float
    anchor: float
    steps: int
    learning_rate: float
    members: int

    @property
    def all_steps(self) -> int:
        return self.steps + math.ceil(WARM_UP * self.steps) * (self.uncertainty == "ensemble")
