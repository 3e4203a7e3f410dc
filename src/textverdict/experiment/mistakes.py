"""`evaluate --out` lists every example beside the model's two best answers, confident mistakes first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from textverdict.arrays import Flags, Floats
from textverdict.data.dataset import Dataset, Task
from textverdict.data.examples import one_example_per_row
from textverdict.evaluation.calibration import Calibration
from textverdict.evaluation.confidence import rounded_confidence
from textverdict.evaluation.scores import Answers


def mistake_columns(task: Task) -> list[str]:
    aspect = ["aspect", "start", "end"] if task == "aspect" else []
    choices = ["predicted_label", "confidence", "second_label", "second_confidence"]
    return ["row", "text", *aspect, "label", *choices, "right"]


def mistake_rows(
    data: Dataset, answers: Answers, probabilities: Floats, calibration: Calibration
) -> Iterator[list[object]]:
    """Yield the wrong examples from the most confident down, then the right ones from the least up."""
    examples = one_example_per_row(replace(data, places=data.places or range(1, len(data) + 1)))
    first, right = calibration.decide(probabilities), answers.right[0]
    confidence = calibration.confidence(probabilities)
    second, second_confidence = _second_choices(probabilities, first, calibration.multilabel)

    def named(chosen: Flags) -> str:
        return "; ".join(answers.labels[index] for index in np.flatnonzero(chosen))

    for index in np.lexsort((np.where(right, confidence, -confidence), right)).tolist():
        text = examples.texts[index]
        aspect: Sequence[object] = ()
        if data.task == "aspect":
            (span,) = examples.aspects[index]
            aspect = text[span.start : span.end], span.start, span.end
        yield [
            (examples.places or ())[index],
            text,
            *aspect,
            named(answers.gold[index]),
            named(first[index]),
            rounded_confidence(float(confidence[index])),
            named(second[index]),
            rounded_confidence(float(second_confidence[index])),
            bool(right[index]),
        ]


def _second_choices(probabilities: Floats, first: Flags, multilabel: bool) -> tuple[Flags, Floats]:
    """Return the runners-up and their probabilities. For a set, the least certain label is toggled."""
    columns = np.arange(probabilities.shape[1])
    if not multilabel:
        others = np.where(first, -1, probabilities)
        return others.argmax(axis=1)[:, None] == columns, others.max(axis=1)
    certainty = np.where(first, probabilities, 1 - probabilities)
    toggled = certainty.argmin(axis=1)[:, None] == columns
    return first ^ toggled, np.where(toggled, 1 - certainty, certainty).prod(axis=1)
