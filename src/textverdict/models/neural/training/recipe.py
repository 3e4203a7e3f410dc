"""A `Recipe` holds the training loop's settings, which describe its optimiser and schedule."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, TypeVar

import torch
from torch import nn

from textverdict.errors import InputError
from textverdict.models.neural.encoder.network import Encoder
from textverdict.models.settings import Settings, setting

R = TypeVar("R", bound="Recipe")
_BASE_WIDTH = 768


@dataclass(frozen=True)
class Recipe(Settings):
    # With adamw, biases and the encoder's own LayerNorms are never decayed.
    decays_new_norms: ClassVar[bool] = True

    epochs: int | None = setting(None, "passes over the training rows", low=1)
    steps: int | None = setting(
        None, "the length of the schedule, in place of epochs; a budget sets it", low=1
    )
    stop_after: int | None = setting(
        None, "the step to stop at, where time ran out before the schedule did", low=1
    )
    batch_size: int | None = setting(32, "examples per step", low=1, search=[16, 32])
    rate: float = setting(1e-3, "peak learning rate of the new layers", low=0, search=(1e-4, 5e-3))
    optimiser: Literal["adamw", "adam", "adamax"] = setting(
        "adamw", "adamw decays the weights; adam and adamax add L2 to the gradient"
    )
    weight_decay: float = setting(0.01, "strength of the decay", low=0)
    epsilon: float = setting(1e-8, "the optimiser's guard against division by zero", low=0)
    schedule: Literal["linear", "constant"] = setting("linear", "linear falls to zero at the last step")
    warmup: float = setting(0.1, "share of a linear schedule spent rising", low=0, high=1)
    clip: float = setting(1.0, "largest norm of the gradient; 0 for none", low=0)
    patience: int = setting(0, "stop after this many epochs without a gain; 0 for never", low=0)
    least_gain: float = setting(0.0, "what counts as a gain in validation score", low=0, high=1)
    checkpoint: Literal["last", "best", "final"] = setting(
        "last",
        "last keeps the end of training, unless an earlier epoch validates clearly better; final always does",
    )
    save_every: float = setting(60.0, "seconds between the saves that a killed run resumes from", low=0)
    class_weights: bool | None = setting(
        None, "weigh rare labels more; auto does where the metric is macro_f1"
    )


@dataclass(frozen=True)
class EncoderRecipe(Recipe):
    encoder: str | None = setting(None, "a Hugging Face id or a folder; auto goes by language and budget")
    encoder_rate: float | None = setting(
        None, "peak learning rate of the encoder; auto is higher for narrow ones", low=0, search=(1e-5, 2e-4)
    )
    freeze: int = setting(0, "how many of the encoder's lowest layers stay as they are", low=0)
    adversary: float | None = setting(
        None,
        "adversarial training's push on the tokens' vectors; 0 for none; auto is 0.4 with time to spare",
        low=0,
    )

    def __post_init__(self) -> None:
        if self.adversary and self.freeze:
            raise InputError("adversary moves the embeddings, which freeze fixes. Leave one of them out.")

    @property
    def budget_may_add_adversary(self) -> bool:
        return self.adversary is None and not (self.encoder or self.freeze or self.steps)


def usual_encoder_rate(width: int, base_rate: float = 2e-5) -> float:
    """Scale up the learning rate for encoders narrower than BERT-base, which need larger steps."""
    return float(f"{base_rate * min(max(_BASE_WIDTH / width, 1) ** 2, 15):.2g}")


def make_optimiser(network: nn.Module, encoder: Encoder | None, recipe: Recipe) -> torch.optim.Optimizer:
    pretrained = set(encoder.parameters()) if encoder else set()
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, weights in network.named_parameters():
        if weights.requires_grad:
            is_encoder = weights in pretrained
            rate = getattr(recipe, "encoder_rate", None) if is_encoder else recipe.rate
            spared_norm = weights.ndim == 1 and (is_encoder or not recipe.decays_new_norms)
            exempt = recipe.optimiser == "adamw" and ("bias" in name or spared_norm)
            groups.setdefault((rate or 0.0, 0.0 if exempt else recipe.weight_decay), []).append(weights)
    options = [
        {"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()
    ]
    if recipe.optimiser == "adamax":
        return torch.optim.Adamax(options, eps=recipe.epsilon)
    kind = torch.optim.AdamW if recipe.optimiser == "adamw" else torch.optim.Adam
    return kind(options, eps=recipe.epsilon, fused=True)


def warmup_steps(recipe: Recipe, steps: int) -> int:
    return int(recipe.warmup * steps)


def with_warmup_steps(recipe: R, steps: int, warmup: int) -> R:
    """Return `recipe` with a warm-up share that gives exactly `warmup` of `steps`, in few digits."""
    if recipe.schedule == "constant" or warmup_steps(recipe, steps) == warmup:
        return recipe
    return replace(recipe, warmup=round((warmup + 0.5) / steps, len(str(steps)) + 1))


def rate_factor(recipe: Recipe, step: int, steps: int) -> float:
    """Return the learning rate's multiplier after `step` finished steps. It is never zero."""
    if recipe.schedule == "constant":
        return 1.0
    warmup = warmup_steps(recipe, steps)
    return (step + 1) / (warmup + 1) if step < warmup else (steps - step) / max(steps - warmup, 1)
