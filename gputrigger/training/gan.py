"""The training of one species' GANs, a step at a time, with a state that can be saved at any step."""

import copy
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..fastsim.recipe import Sized
from ..models.archive import Arrays, group, prefixed
from ..models.network import Network
from . import gan_losses
from .layers import perceptron, to_network

AVERAGING = 0.1  # the generator that is kept averages its weights over this share of the steps
ALPHA_ENDS = 0.5  # the share of the second phase after which the members train undisturbed
SCORE_DRAWS = 8


class Rows(NamedTuple):
    """Normal scores, and weights that average 1."""

    inputs: Tensor
    targets: Tensor
    weight: Tensor


class Member(nn.Module):
    def __init__(self, recipe: Sized, n_inputs: int, n_targets: int, n_held_out: int) -> None:
        super().__init__()
        hidden = [recipe.width] * recipe.layers
        activation = partial(nn.LeakyReLU, recipe.slope) if recipe.slope else nn.ReLU
        judgements = recipe.critic_outputs if recipe.loss == "cramer" else 1
        self.generator = perceptron([n_inputs + recipe.latent, *hidden, n_targets], activation)
        self.critic = perceptron([n_inputs + n_targets, *hidden, judgements], activation)
        self.average, self.best = (copy.deepcopy(self.generator).requires_grad_(False) for _ in range(2))
        self.lowest_scores, self.best_step = nn.Buffer(torch.full([n_held_out], np.inf)), nn.Buffer(torch.tensor(0))

    def offer(self, scores: Tensor, step: int) -> None:
        """Keep the averaged generator, unless its held-out rows' scores are worse than the lowest so far.

        A difference within two standard errors is a tie, which goes to the generator that has trained for longer.
        """
        excess = scores - self.lowest_scores
        if lowest := scores.mean() < self.lowest_scores.mean():
            self.lowest_scores.copy_(scores)
        if lowest or excess.mean() < 2 * excess.std() / len(excess) ** 0.5:
            self.best.load_state_dict(self.average.state_dict())
            self.best_step.fill_(step)


def _joined(inputs: Tensor, values: Tensor) -> Tensor:
    return torch.cat([inputs.expand(*values.shape[:-1], -1), values], -1)


class Gan:
    """One GAN, or the members of an adversarial ensemble. A step's random numbers follow from the seed and the step."""

    def __init__(self, recipe: Sized, train: Rows, held_out: Rows, seed: int) -> None:
        self.recipe, self.train, self.held_out, self.seed, self.step = recipe, train, held_out, seed, 0
        self.device = train.inputs.device
        self.rng = torch.Generator(self.device)
        ensemble = recipe.uncertainty == "ensemble"
        self.restart, self.steps = recipe.all_steps - recipe.steps, recipe.all_steps
        with torch.random.fork_rng([]):
            shape = recipe, train.inputs.shape[1], train.targets.shape[1], len(held_out.weight)
            self.members = [Member(*shape).to(self.device) for _ in range(recipe.members if ensemble else 1)]
        self.optimisers = {part: self._optimiser(part) for part in ("generator", "critic")}
        self._reseed(-1)
        self._initialise("generator", "critic")
        self.fixed_masks = self._masks(recipe.members)

    def _reseed(self, step: int) -> None:
        self.rng.manual_seed(int(np.random.SeedSequence([self.seed, step + 2]).generate_state(1, np.uint64)[0]))

    def _optimiser(self, part: str) -> torch.optim.Adam:
        weights = [weight for member in self.members for weight in getattr(member, part).parameters()]
        return torch.optim.Adam(weights, betas=(0.5, 0.9), fused=True)

    @torch.no_grad()
    def _initialise(self, *parts: str) -> None:
        for part in parts:
            for weight in self.optimisers[part].param_groups[0]["params"]:
                if weight.ndim == 2:
                    nn.init.kaiming_uniform_(weight, self.recipe.slope, generator=self.rng)
                else:
                    weight.zero_()
            self.optimisers[part].state.clear()
        for member in self.members:
            member.generator[-1].weight.mul_(0.5)  # type: ignore[operator]

    def _masks(self, n: int) -> Tensor | None:
        """Dropout's factors, (layers, n, width). The structured kind drops runs of neighbouring neurons."""
        recipe = self.recipe
        if "dropout" not in recipe.uncertainty:
            return None
        block = min(recipe.dropout_block, recipe.width) if recipe.uncertainty == "structured-dropout" else 1
        chance = torch.rand(recipe.layers, n, recipe.width, generator=self.rng, device=self.device)
        spared = chance < (1 - recipe.dropout) ** (1 / block)
        return torch.stack([spared.roll(k, -1) for k in range(block)]).all(0) / (1 - recipe.dropout)

    def _generate(self, generator: nn.Sequential, inputs: Tensor, draws: int) -> Tensor:
        """(draws, rows, targets). A row's draws share their dropout, so each mask must give the whole spread."""
        latent = torch.randn(draws, len(inputs), self.recipe.latent, generator=self.rng, device=self.device)
        values, masks = _joined(inputs, latent), self._masks(len(inputs))
        for i, module in enumerate(generator):
            values = module(values) * masks[i // 2] if i % 2 and masks is not None else module(values)
        return values

    def _batch(self, member: Member) -> tuple[Rows, gan_losses.Critic]:
        index = torch.randint(len(self.train.weight), (self.recipe.batch,), generator=self.rng, device=self.device)
        rows = Rows(*(values.index_select(0, index) for values in self.train))
        return rows, lambda targets: member.critic(_joined(rows.inputs, targets))

    def _critic_loss(self, member: Member) -> Tensor:
        (rows, critic), loss = self._batch(member), self.recipe.loss
        with torch.no_grad():
            generated = self._generate(member.generator, rows.inputs, 2 if loss == "cramer" else 1)
        share = torch.rand(len(rows.weight), 1, generator=self.rng, device=self.device)
        separation, penalty = gan_losses.critic_loss(loss, critic, rows.targets, generated, share)
        return (rows.weight * separation + self.recipe.penalty * penalty).mean()

    def _generator_loss(self, member: Member, alpha: float) -> Tensor:
        (rows, critic), loss = self._batch(member), self.recipe.loss
        generated = self._generate(member.generator, rows.inputs, 2)
        losses = gan_losses.generator_loss(loss, critic, rows.targets, generated)
        if self.recipe.anchor:
            losses = losses + self.recipe.anchor * gan_losses.energy_score(rows.targets, generated)
        if alpha:
            with torch.no_grad():  # the rows come in no order, so equal parts of them make a fair mixture
                parts = zip(self.members, rows.inputs.tensor_split(len(self.members)), strict=True)
                ensemble = torch.cat([self._generate(other.generator, inputs, 1)[0] for other, inputs in parts])
            losses = losses - alpha * gan_losses.diversity(critic, generated[0], ensemble)
        return (rows.weight * losses + gan_losses.stray(generated)).mean()

    def schedule(self) -> tuple[float, float]:
        """The next step's learning rate, and its weight of the ensemble's diversity."""
        recipe = self.recipe
        if self.step < self.restart:
            return recipe.learning_rate, 0.0
        done = (self.step - self.restart) / recipe.steps
        alpha = recipe.alpha * max(1 - done / ALPHA_ENDS, 0) ** 4 if self.restart else 0.0
        return recipe.learning_rate * recipe.decay**done, alpha

    def _descend(self, part: str, losses: list[Tensor], rate: float) -> None:
        optimiser = self.optimisers[part]
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        torch.autograd.backward(losses, inputs=optimiser.param_groups[0]["params"])
        optimiser.step()

    def advance(self) -> None:
        self._reseed(self.step)
        if self.restart and self.step == self.restart:
            self._initialise("generator")
        rate, alpha = self.schedule()
        for _ in range(self.recipe.critic_steps):
            self._descend("critic", [self._critic_loss(member) for member in self.members], rate)
        self._descend("generator", [self._generator_loss(member, alpha) for member in self.members], rate)
        self.step += 1
        if (age := self.step - self.restart) > 0:
            share = min(max(5 / age, 1 / (AVERAGING * self.recipe.steps)), 1)
            for member in self.members:
                for mean, weight in zip(member.average.parameters(), member.generator.parameters(), strict=True):
                    mean.lerp_(weight.detach(), share)

    def keep_best(self) -> None:
        """Score the averaged generators on the held-out rows, with the same random numbers each time."""
        if self.step <= self.restart or self.schedule()[1]:
            return
        for member in self.members:
            self._reseed(-2)
            scores = [
                weight * gan_losses.energy_score(targets, self._generate(member.average, inputs, SCORE_DRAWS))
                for inputs, targets, weight in zip(*(values.split(1024) for values in self.held_out), strict=True)
            ]
            member.offer(torch.cat(scores), self.step)

    def networks(self) -> list[Network]:
        """Each member's best generator. With dropout, a member is one mask, folded into the weights."""
        networks = [to_network(member.best) for member in self.members]
        if self.fixed_masks is None:
            return networks
        shift, scale, (first, *later) = networks[0].shift, networks[0].scale, networks[0].layers
        return [
            Network(
                shift, scale, (first, *(x._replace(weight=x.weight * m) for x, m in zip(later, masks, strict=True)))
            )
            for masks in self.fixed_masks.transpose(0, 1).cpu().numpy()
        ]

    def state(self) -> Arrays:
        tensors = {"step": torch.tensor(self.step), **prefixed("members", nn.ModuleList(self.members).state_dict())}
        for part, optimiser in self.optimisers.items():
            for index, moments in optimiser.state_dict()["state"].items():
                tensors |= prefixed(f"{part}.{index}", moments)
        return {name: values.cpu().numpy().copy() for name, values in tensors.items()}

    def restore(self, arrays: Arrays) -> None:
        tensors = {name: torch.tensor(values) for name, values in arrays.items()}
        self.step = int(tensors["step"])
        nn.ModuleList(self.members).load_state_dict(group(tensors, "members"))
        for part, optimiser in self.optimisers.items():
            saved = optimiser.state_dict()
            moments = {index: group(tensors, f"{part}.{index}") for index in saved["param_groups"][0]["params"]}
            optimiser.load_state_dict(saved | {"state": {index: own for index, own in moments.items() if own}})
