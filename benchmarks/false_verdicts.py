"""Count how often the verdict names a winner where there is none: python -m benchmarks.false_verdicts

First a difference is planted, to show that one can be found: the label is told by one of two made-up words,
which an uncased encoder reads alike and TF-IDF does not. Then the labels of the same tweets are shuffled, so
that neither model can learn them. Last, one network is set against itself with other seeds.
"""

import logging
import random
from collections import Counter
from dataclasses import replace

import numpy as np

import textverdict as tv
from benchmarks.speed.levers import TINY
from textverdict.evaluation.intervals import paired_difference
from textverdict.evaluation.scores import Answers

_RUNS, _ROWS = 100, 1200
# They differ only in an accent.
_PLANTED = ("zórb", "zorb")
_NETWORKS, _TEST_ROWS, _PAIRINGS = 24, 240, 1000


def outcome(texts: list[str], labels: list[str], seed: int) -> str:
    models = ["logistic,c=1,characters=none", f"embedding,encoder={TINY},int8=false"]
    data = tv.Dataset("text", texts, labels)
    return tv.compare(data, models, budget="none", seed=seed, threads=1).verdict.outcome


def between_seeds(train: tv.Dataset, others: tv.Dataset) -> dict[int, float]:
    """Return the share of clear differences, by seeds a side. Each pairing draws networks and test rows."""
    spec, few = f"bert,encoder={TINY},epochs=2,int8=false", others.take(range(8))
    predicted = []
    for seed in range(_NETWORKS):
        model = tv.train(train, spec, validation=few, test=few, seed=seed, threads=1).model
        predicted.append([[p.label == label for label in train.labels] for p in model.predict(others.texts)])
    answers, draw = Answers.blank(others, train.labels), np.random.default_rng(0)

    def clear(seeds: int) -> bool:
        rows = draw.permutation(len(others)) < _TEST_ROWS
        sides = np.split(draw.permutation(predicted)[: 2 * seeds], 2)
        first, second = (replace(answers, predicted=side, seeds=seeds).where(rows) for side in sides)
        return paired_difference(first, second, "accuracy").clear

    return {seeds: float(np.mean([clear(seeds) for _ in range(_PAIRINGS)])) for seeds in (1, 3)}


def main() -> None:
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    tweets = tv.read("dataset:disaster-tweets")
    order = random.Random(0).sample(range(len(tweets)), 2 * _ROWS)
    data = tweets.take(order[:_ROWS])
    texts, labels = list(data.texts), list(data.targets)
    planted = [
        f"{text} {_PLANTED[data.labels.index(label)]}" for text, label in zip(texts, labels, strict=True)
    ]
    print("Planted in favour of TF-IDF:", outcome(planted, labels, 0), flush=True)
    seen = Counter(outcome(texts, random.Random(seed).sample(labels, _ROWS), seed) for seed in range(_RUNS))
    print("Shuffled:", dict(seen), flush=True)
    print("Between seeds:", between_seeds(data.take(range(800)), tweets.take(order[_ROWS:])))


if __name__ == "__main__":
    main()
