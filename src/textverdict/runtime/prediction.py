"""These classes hold what a model predicts for an input."""

from dataclasses import dataclass
from typing import Any

from textverdict.data.dataset import Task
from textverdict.records import to_json


@dataclass(frozen=True, slots=True)
class WordWeight:
    """A word's weight is how much it raises the log-odds of the predicted label. It can be negative."""

    word: str
    start: int
    end: int
    weight: float


@dataclass(frozen=True)
class Stage:
    """A stage lists the edges that one block's attention added or pruned, as [from, to] word indices."""

    block: int
    added: list[list[int]]
    pruned: list[list[int]]


@dataclass(frozen=True)
class Rewiring:
    """This is a sentence's parse as BERT4GCN uses it. `aspect` is a half-open range of word indices."""

    words: list[str]
    aspect: list[int]
    heads: list[int]
    stages: list[Stage]


@dataclass(frozen=True, slots=True)
class AspectPrediction:
    """This is the label predicted for one aspect. `start` and `end` are character offsets in the text."""

    term: str
    start: int
    end: int
    label: str
    confidence: float
    probabilities: dict[str, float]
    accepted: bool | None = None
    explanation: tuple[WordWeight, ...] | None = None
    graph: Rewiring | None = None


@dataclass(frozen=True, slots=True)
class OpinionPrediction:
    """These words judge something. Words that judge two aspects are given once for each."""

    term: str
    start: int
    end: int
    label: str
    confidence: float
    # This is an index into the prediction's `aspects`, or None where the text names no subject.
    aspect: int | None


@dataclass(slots=True)
class Prediction:
    """This is the result for one input.

    The task decides which of `label`, `labels` and `aspects` is set. An input with no text sets none of them.
    """

    label: str | None = None
    labels: tuple[str, ...] | None = None
    aspects: tuple[AspectPrediction, ...] | None = None
    confidence: float | None = None
    probabilities: dict[str, float] | None = None
    truncated: bool = False
    # This is set only if the model was trained with a target precision.
    accepted: bool | None = None
    explanation: tuple[WordWeight, ...] | None = None
    # This is set only if the model has learnt opinion words.
    opinions: tuple[OpinionPrediction, ...] | None = None
    # This is the share of held-out texts that were stranger to the model. Aspect models do not give it.
    familiarity: float | None = None
    unfamiliar: bool | None = None

    def as_json(self, task: Task) -> dict[str, Any]:
        answer: dict[str, Any]
        if task == "text":
            answer = {"label": self.label}
        elif task == "multilabel":
            answer = {"labels": list(self.labels or ())} | ({"label": None} if self.labels is None else {})
        else:
            answer = {"aspects": to_json(self.aspects or ())} | (
                {"label": None} if self.aspects is None else {}
            )
        if self.opinions is not None:
            answer["opinions"] = to_json(self.opinions)
        if task != "aspect":
            answer["confidence"] = self.confidence
            answer["probabilities"] = self.probabilities or {}
        answer["truncated"] = self.truncated
        if self.accepted is not None:
            answer["accepted"] = self.accepted
        if self.familiarity is not None:
            answer |= {"familiarity": self.familiarity, "unfamiliar": self.unfamiliar}
        if self.explanation is not None:
            answer["explanation"] = to_json(self.explanation)
        return answer
