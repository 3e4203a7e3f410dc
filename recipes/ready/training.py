"""Training goes by stages. Each is seeded and saved, so that a run can resume, or branch to try an idea."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from recipes.ready.reviews import Review, dataset_of, joined, unpunctuated, with_swapped_aspects
from recipes.ready.sources import training_reviews
from textverdict.models.neural.aspects.opinion_examples import OpinionExample, opinion_examples
from textverdict.models.neural.aspects.opinion_network import OpinionNetwork
from textverdict.models.neural.encoder.network import Encoder
from textverdict.runtime.tokens import EncoderTokenizer

LABELS = ("negative", "neutral", "positive")
MAX_PIECES = 128
_BATCH_TOKENS, _WARM_UP_STEPS = 400, 60
_HEAD_RATE, _RATE_DECAY_PER_LAYER = 1.2e-3, 0.9
_AVERAGED_STEPS = 300


@dataclass(frozen=True)
class Draw:
    """This says how much of a source a stage reads, and how it is varied."""

    source: str
    passes: float
    swap: float = 0.0  # the share of aspects that give way to others of the same source
    most_joined: int = 1  # up to this many sentences are joined into one review


@dataclass(frozen=True)
class Stage:
    name: str
    draws: tuple[Draw, ...]
    # The learning rate goes in a line between these shares of its peak.
    rates: tuple[float, float]
    hide: float = 0.0  # the share of aspect words that are masked


@dataclass(frozen=True)
class Design:
    name: str
    encoder: str  # with its revision
    language: str
    trainer: Callable[[], "Trainer"]
    stages: tuple[Stage, ...]
    # Both were chosen on the dev sets, after training.
    eagerness: float
    against_neutral: float


class Trainer:
    def __init__(self, encoder: Encoder, tokenizer: EncoderTokenizer, rate: float) -> None:
        """Train the heads and the encoder's unfrozen weights. `rate` is the peak for its top layer."""
        self.tokenizer = tokenizer
        self.network = OpinionNetwork(encoder, len(LABELS), dropout=0.1, hide=0.0, mask=tokenizer.mask)
        self._weights = {name: w for name, w in self.network.named_parameters() if w.requires_grad}
        self._average = {name: weight.detach().clone() for name, weight in self._weights.items()}
        heads = [weight for name, weight in self._weights.items() if not name.startswith("encoder.")]
        groups = [{"params": heads, "peak": _HEAD_RATE}] + [
            {
                "params": [weight for weight in layer.parameters() if weight.requires_grad],
                "peak": rate * _RATE_DECAY_PER_LAYER**below_top,
            }
            for below_top, layer in enumerate(reversed(encoder.model.encoder.layer))
        ]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.05, fused=True)
        self._steps = 0

    def run(self, stage: Stage) -> None:
        chance = random.Random(stage.name)
        torch.manual_seed(chance.getrandbits(32))
        examples = [example for draw in stage.draws for example in self._examples(draw, chance)]
        chance.shuffle(examples)
        batches, started = list(_batches(examples)), time.process_time()
        self.network.hide = stage.hide
        self.network.train()
        losses = []
        for number, share in enumerate(np.linspace(*stage.rates, len(batches)), 1):
            losses.append(self._step(batches[number - 1], share))
            if number % 100 == 0 or number == len(batches):
                seconds, loss = time.process_time() - started, np.mean(losses[-100:])
                print(f"{stage.name}: step {number} of {len(batches)}, loss {loss:.3f}, {seconds:.0f} s")
        print(f"{stage.name}: {sum(map(len, examples))} tokens")

    def use_average(self) -> None:
        """Replace the weights with their moving average. Training cannot go on after this."""
        self.network.load_state_dict(self._average, strict=False)

    def favour_polar_labels(self, logit: float) -> None:
        """Lower the odds that an aspect is neutral. Near half of MAMS's are, unlike most reviews'."""
        with torch.no_grad():
            self.network.split(self.network.head.bias[None]).aspect_label[0, LABELS.index("neutral")] -= logit

    def save(self, path: Path) -> None:
        torch.save([self._weights, self._average, self._optimiser.state_dict(), self._steps], path)

    def load(self, path: Path) -> None:
        weights, self._average, optimiser, self._steps = torch.load(path)
        self.network.load_state_dict(weights, strict=False)
        self._optimiser.load_state_dict(optimiser)

    def _examples(self, draw: Draw, chance: random.Random) -> Iterator[OpinionExample]:
        for kind in training_reviews(draw.source):
            terms = [term for review in kind for term in review.terms]
            whole, part = divmod(round(draw.passes * len(kind)), len(kind))
            # Each pass is cut into examples by itself, since rows that repeat a text would share one.
            for count in filter(None, [len(kind)] * whole + [part]):
                drawn = [
                    with_swapped_aspects(r, terms, draw.swap, chance) for r in chance.sample(kind, count)
                ]
                reviews = drawn if draw.most_joined == 1 else list(_grouped(drawn, draw.most_joined, chance))
                yield from opinion_examples(dataset_of(reviews), LABELS, self.tokenizer, MAX_PIECES)

    def _step(self, batch: Sequence[OpinionExample], share: float) -> float:
        self._steps += 1
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * float(share) * min(self._steps / _WARM_UP_STEPS, 1)
        loss = self.network.summed_loss(batch) / _BATCH_TOKENS
        loss.backward()
        nn.utils.clip_grad_norm_(self._weights.values(), 1.0)
        self._optimiser.step()
        self._optimiser.zero_grad()
        for name, weight in self._weights.items():
            self._average[name].lerp_(weight.detach(), max(1 / _AVERAGED_STEPS, 5 / (4 + self._steps)))
        return loss.item()


def trained(design: Design, stages: Sequence[Stage], work: Path) -> Trainer:
    """Run those of the `stages` that have no checkpoint in `work` yet."""
    trainer = design.trainer()
    work.mkdir(parents=True, exist_ok=True)
    for stage in stages:
        if (checkpoint := work / f"{stage.name}.pt").exists():
            trainer.load(checkpoint)
        else:
            trainer.run(stage)
            trainer.save(checkpoint)
    return trainer


def _grouped(sentences: list[Review], most: int, chance: random.Random) -> Iterator[Review]:
    """Leave most groups a single sentence, and join the others into reviews."""
    while sentences:
        size = 1 if chance.random() < 0.7 else chance.randint(2, most)
        review, sentences = joined(sentences[:size]), sentences[size:]
        yield unpunctuated(review) if chance.random() < 0.25 else review


def _batches(examples: Sequence[OpinionExample]) -> Iterator[list[OpinionExample]]:
    batch: list[OpinionExample] = []
    for example in examples:
        batch.append(example)
        if sum(map(len, batch)) >= _BATCH_TOKENS:
            yield batch
            batch = []
