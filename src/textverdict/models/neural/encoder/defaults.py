"""The default encoder is chosen by the language, the length of the texts and the time available."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace

import numpy as np
import torch

from textverdict.models.contract import Context, Problem
from textverdict.models.default_encoders import (
    E5_SMALL,
    MINILM,
    MULTILINGUAL_MINILM,
    guess_tokens,
    has_long_texts,
)
from textverdict.models.neural.machine import Machine

# A whole forward pass reaches at least this share of a plain matrix product's speed.
_EFFICIENCY = 0.65
# Matrix units such as AMX speed up the products alone, and then the rest of a pass sets the pace.
_SHARE_OF_MATRIX_UNITS, _MOST_GAIN_OF_AMX = 0.6, 2.0
_ROWS_ALWAYS_READ = 10_000


@dataclass(frozen=True)
class EncoderSize:
    name: str
    depth: int
    width: int

    def forward_seconds(self, tokens: float, machine: Machine) -> float:
        """Estimate one text's forward pass. A layer has 12 * width**2 weights, and attention adds to that."""
        operations = 2 * self.depth * tokens * (12 * self.width**2 + 2 * tokens * self.width)
        rate = machine.product_rate() * (_SHARE_OF_MATRIX_UNITS if machine.uses_matrix_units else 1)
        if machine.uses_matrix_units and machine.device.type == "cpu":
            rate = min(rate, _MOST_GAIN_OF_AMX * replace(machine, bfloat16=False).product_rate())
        return operations / (rate * _EFFICIENCY)

    def scoring_seconds(self, tokens: float, threads: int) -> float:
        """Estimate the time that a saved model takes for one text, in float32 on the CPU."""
        return self.forward_seconds(tokens, Machine(torch.device("cpu"), False, threads))

    def mean_scoring_seconds(self, inputs: Sequence[Sized], threads: int) -> float:
        return self.scoring_seconds(float(np.mean([len(tokens) for tokens in inputs])), threads)

    @property
    def saving_seconds(self) -> float:
        return 1.5 + 1.6e-7 * 12 * self.depth * self.width**2


_MINILM = EncoderSize(MINILM, 6, 384)
_E5_SMALL = EncoderSize(E5_SMALL, 12, 384)
_MULTILINGUAL_MINILM = EncoderSize(MULTILINGUAL_MINILM, 12, 384)
# Each list starts with the smallest encoder.
_ENGLISH = (_MINILM, _E5_SMALL, EncoderSize("google-bert/bert-base-uncased", 12, 768))
# A tagger gains from seeing capitals.
_ENGLISH_TAGGERS = (*_ENGLISH[:-1], EncoderSize("FacebookAI/roberta-base", 12, 768))
_CHINESE = (_MULTILINGUAL_MINILM, EncoderSize("google-bert/bert-base-chinese", 12, 768))
_OTHER = (_MULTILINGUAL_MINILM, EncoderSize("google-bert/bert-base-multilingual-cased", 12, 768))


def rows_worth_tokenising(problem: Problem, context: Context, size: EncoderSize, limit: int) -> int | None:
    """Return about three times the rows that can be trained on in time, to avoid tokenising more."""
    if not context.time_limit.limited or problem.train.examples <= _ROWS_ALWAYS_READ:
        return None
    forward = size.forward_seconds(guess_tokens(problem, limit), Machine.of(context.hardware))
    return max(_ROWS_ALWAYS_READ, int(context.time_limit.seconds_left() / forward))


def encoder_to_fine_tune(
    problem: Problem, context: Context, epochs: float, limit: int, *, for_tagging: bool = False
) -> str:
    """Choose the largest encoder that can be trained for `epochs` in the time limit, or else the smallest."""
    english: Sequence[EncoderSize] = _ENGLISH_TAGGERS if for_tagging else _ENGLISH
    if problem.train.task != "aspect" and has_long_texts(problem):
        english = [size for size in english if size != _MINILM]
    sizes: Sequence[EncoderSize] = (
        english if problem.language.english else _CHINESE if problem.language.code == "zh" else _OTHER
    )
    if not context.time_limit.limited:
        return sizes[-1].name
    fitting = (size for size in reversed(sizes) if _fits(size, problem, context, epochs, limit, for_tagging))
    return next(fitting, sizes[0]).name


def has_time_for(
    encoder: str, problem: Problem, context: Context, epochs: float, limit: int, *, for_tagging: bool = False
) -> bool:
    """Tell whether one of the default encoders can be trained for `epochs` in the time limit."""
    size = next(size for size in (*_ENGLISH, *_ENGLISH_TAGGERS, *_CHINESE, *_OTHER) if size.name == encoder)
    return _fits(size, problem, context, epochs, limit, for_tagging)


def _fits(
    size: EncoderSize, problem: Problem, context: Context, epochs: float, limit: int, for_tagging: bool
) -> bool:
    machine, tokens = Machine.of(context.hardware), guess_tokens(problem, limit, each_text_once=for_tagging)
    # A tagger's one pass over a text serves all of its aspects.
    inputs_per_example = len(problem.train) / problem.train.examples if for_tagging else 1
    scoring = inputs_per_example * size.scoring_seconds(tokens, machine.threads)
    passes = epochs * inputs_per_example * (3 * problem.train.examples + problem.validation.examples)
    training = passes * size.forward_seconds(tokens, machine)
    afterwards = size.saving_seconds + problem.validation.examples * scoring
    return training + afterwards <= context.time_limit.seconds_left(scoring)
