"""The losses of the three kinds of GAN, for each row. The caller weights and averages them.

`critic` maps targets to its outputs, for the batch's inputs. It takes a stack of batches as well.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import softplus

Critic = Callable[[Tensor], Tensor]
REACH = 4.0  # of normal scores


def _length(vectors: Tensor) -> Tensor:
    return (torch.linalg.vecdot(vectors, vectors) + 1e-12).sqrt()  # a plain norm has no second derivative at 0


def _witness(loss: str, judged: Tensor, other: Tensor) -> Tensor:
    """The function that the critic raises on real rows and lowers on generated ones: f, for the Cramér GAN."""
    return _length(judged - other) - _length(judged) if loss == "cramer" else judged[..., 0]


def generator_loss(loss: str, critic: Critic, real: Tensor, generated: Tensor) -> Tensor:
    """`generated` is (2, rows, targets): two independent samples for each row."""
    judged = critic(generated)
    if loss == "classic":
        return softplus(-judged[0, :, 0])  # the form whose gradient does not vanish when the critic wins
    return _witness(loss, critic(real), judged[-1]) - _witness(loss, judged[0], judged[-1])


def critic_loss(loss: str, critic: Critic, real: Tensor, generated: Tensor, share: Tensor) -> tuple[Tensor, Tensor]:
    """The part that takes the rows' weights, and the gradient penalty, which does not.

    The penalty is taken at `share` of the way from each generated row to the real one.
    """
    judged = critic(torch.cat([real[None], generated]))
    if loss == "classic":
        # A negative weight on a cross-entropy has no lower bound, unless the logit has one.
        logits = 8 * torch.tanh(judged[..., 0] / 8)
        return softplus(-logits[0]) + softplus(logits[1]), torch.zeros_like(logits[0])
    between = torch.lerp(generated[0], real, share).requires_grad_()
    (slope,) = torch.autograd.grad(_witness(loss, critic(between), judged[-1]).sum(), between, create_graph=True)
    on_real, on_generated = _witness(loss, judged[:2], judged[-1])
    return on_generated - on_real, (_length(slope) - 1) ** 2


def diversity(critic: Critic, generated: Tensor, ensemble: Tensor) -> Tensor:
    """How far a member's rows lie from the whole ensemble's, as its critic sees them, within the data's range."""
    return _length(critic(generated.clamp(-REACH, REACH)) - critic(ensemble.clamp(-REACH, REACH)))


def stray(generated: Tensor) -> Tensor:
    """A penalty on leaving the data's range. Negative weights and `diversity` both reward running away."""
    return (generated.abs() - REACH).relu().square().sum(dim=-1).mean(dim=0)


def energy_score(real: Tensor, generated: Tensor) -> Tensor:
    """The Cramér distance without a critic, up to a constant: lowest on average for the true distribution.

    `generated` is (draws, rows, targets), with two draws or more. The normal scores are turned into ranks, so that
    background rows far from the signal, whose weights only cancel on average, add little noise.
    """
    real, generated = torch.special.ndtr(real), torch.special.ndtr(generated)
    return _length(generated - real).mean(0) - _length(generated - generated.roll(1, 0)).mean(0) / 2
