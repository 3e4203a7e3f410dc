"""What a model answers."""

from dataclasses import dataclass
from typing import Any

from textverdict.data.dataset import Task
from textverdict.records import to_json


@dataclass(frozen=True, slots=True)
class WordWeight:
    """How far a word speaks for the predicted label, in log-odds. Below zero it speaks against it."""

    word: str
    start: int
    end: int
    weight: float


@dataclass(frozen=True)
class Stage:
    """The edges, each [from, to] in words, that one block's attention changed."""

    block: int
    added: list[list[int]]
    pruned: list[list[int]]


@dataclass(frozen=True)
class Rewiring:
    """A sentence's parse as BERT4GCN uses it. `aspect` is its first word, and the one after its last."""

    words: list[str]
    aspect: list[int]
    heads: list[int]
    stages: list[Stage]


@dataclass(frozen=True, slots=True)
class AspectPrediction:
    term: str
    start: int
    end: int
    label: str
    confidence: float
    probabilities: dict[str, float]
    accepted: bool | None = None
    explanation: tuple[WordWeight, ...] | None = None
    graph: Rewiring | None = None


@dataclass(slots=True)
class Prediction:
    """One per input. The task decides which of `label`, `labels` and `aspects` is set; no text sets none."""

    label: str | None = None
    labels: tuple[str, ...] | None = None
    aspects: tuple[AspectPrediction, ...] | None = None
    confidence: float | None = None
    probabilities: dict[str, float] | None = None
    truncated: bool = False
    # Set where the model was trained with a precision to reach.
    accepted: bool | None = None
    explanation: tuple[WordWeight, ...] | None = None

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
        if task != "aspect":
            answer["confidence"] = self.confidence
            answer["probabilities"] = self.probabilities or {}
        answer["truncated"] = self.truncated
        if self.accepted is not None:
            answer["accepted"] = self.accepted
        if self.explanation is not None:
            answer["explanation"] = to_json(self.explanation)
        return answer
