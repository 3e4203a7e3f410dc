"""This module runs a stack or cascade, which is a model made of other models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from textverdict.arrays import Flags, Floats
from textverdict.data.dataset import Item
from textverdict.evaluation.calibration import Calibration, to_logits
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import Model, manifest_of, run
from textverdict.runtime.scorers import Output
from textverdict.storage.manifest import Manifest, read_manifest


def member_folder(folder: Path, index: int) -> Path:
    return folder / "members" / str(index)


def unsure(config: dict[str, Any], first: Floats) -> Flags:
    """Flag the texts that go on past the first member. In a stack, all of them do."""
    if config["ask_below"] is None:
        return np.ones(len(first), dtype=bool)
    return np.asarray(Calibration(config["multilabel"]).confidence(first) < config["ask_below"])


def combine(config: dict[str, Any], members: Sequence[Floats]) -> Floats:
    """Pool the members' probabilities, each with the shape (texts, labels), into logits."""
    logits = [to_logits(probabilities, config["multilabel"]) for probabilities in members]
    pooled = sum(weight * member for weight, member in zip(config["weights"], logits, strict=True))
    return np.where(unsure(config, members[0])[:, None], pooled, logits[0])


def judge_among(members: Sequence[Manifest]) -> int:
    """Return the member that says how familiar a text is: the first with an encoder, or else the first."""
    return next((index for index, member in enumerate(members) if member.encoder), 0)


class CombinedScorer:
    def __init__(self, folder: Path, config: dict[str, Any], hardware: Hardware) -> None:
        folders = (member_folder(folder, index) for index in range(len(config["weights"])))
        self._members = [Model(path, read_manifest(path), hardware) for path in folders]
        self._config, self._judge = config, judge_among(list(map(manifest_of, self._members)))

    def score(self, items: Sequence[Item]) -> Output:
        first, *rest = self._members
        output = run(first, items)
        answers, truncated = (
            [manifest_of(first).calibration.probabilities(output.logits)],
            output.truncated.copy(),
        )
        asked = np.flatnonzero(unsure(self._config, answers[0]))
        # A text that a cascade does not pass on keeps the first member's familiarity.
        familiarity = output.familiarity
        for index, member in enumerate(rest, 1):
            output = run(member, [items[row] for row in asked.tolist()])
            answers.append(answers[0].copy())
            answers[-1][asked] = manifest_of(member).calibration.probabilities(output.logits)
            truncated[asked] |= output.truncated
            if index == self._judge and familiarity is not None and output.familiarity is not None:
                familiarity[asked] = output.familiarity
        return Output(combine(self._config, answers), truncated, familiarity=familiarity)
