"""Check that the words which --explain names matter to the prediction.

    python -m benchmarks.explanations MODEL DATA

The three words most in favour of each prediction are removed, and then three others at random.
"""

import random
import sys
from statistics import mean

import textverdict as tv
from textverdict.data.dataset import Aspect, Item
from textverdict.language.words import word_spans
from textverdict.runtime.explaining import without

_EXAMPLES, _WORDS = 60, 3


def main(folder: str, source: str) -> None:
    model, data, draw = tv.load(folder), tv.read(source), random.Random(0)
    items = [
        Item(item.text, item.aspects and item.aspects[:1])
        for item in (data.test or data).items()
        if item.aspects != ()
    ]
    confidences = []
    for item in draw.sample(items, _EXAMPLES):
        (prediction,) = model.predict([item], explain=True)
        rated = prediction.aspects[0] if prediction.aspects else prediction
        named = [(word.start, word.end) for word in rated.explanation if word.weight > 0][:_WORDS]
        own = item.aspects[0] if item.aspects else Aspect(0, 0)
        others = [span for span in word_spans(item.text) if span[1] <= own.start or span[0] >= own.end]
        row = [rated.confidence]
        for spans in (named, draw.sample(others, min(len(named), len(others)))):
            shorter = item
            for span in sorted(spans, reverse=True):
                shorter = without(shorter, span)
            (again,) = model.predict([shorter])
            chances = (again.aspects[0] if again.aspects else again).probabilities
            row.append(chances[rated.label] if chances else 1 / len(model.labels))
        confidences.append(row)
    for name, column in zip(
        ("whole", "without the named words", "without random ones"),
        zip(*confidences, strict=True),
        strict=True,
    ):
        print(f"{name}: mean confidence {mean(column):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
