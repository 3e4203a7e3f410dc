"""How often the verdict names a winner where there is none: python -m benchmarks.false_verdicts

The labels of 1,200 tweets are shuffled, so neither model can learn them. Then a difference is planted:
the label is told by one of two made-up words, which an uncased encoder reads alike and TF-IDF does not.
"""

import logging
import random
from collections import Counter

import textverdict as tv
from benchmarks.speed.levers import TINY

_SEEDS, _ROWS = 100, 1200
# They differ only in an accent.
_PLANTED = ("zórb", "zorb")


def outcome(texts: list[str], labels: list[str], seed: int) -> str:
    models = ["logistic,c=1", f"embedding,encoder={TINY},int8=false"]
    data = tv.Dataset("text", texts, labels)
    return tv.compare(data, models, budget="none", seed=seed, threads=1).verdict.outcome


def main() -> None:
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    data = tv.read("dataset:disaster-tweets")
    data = data.take(random.Random(0).sample(range(len(data)), _ROWS))
    texts, labels = list(data.texts), list(data.targets)
    planted = [
        f"{text} {_PLANTED[data.labels.index(label)]}" for text, label in zip(texts, labels, strict=True)
    ]
    print("Planted in favour of TF-IDF:", outcome(planted, labels, 0), flush=True)
    seen = Counter(outcome(texts, random.Random(seed).sample(labels, _ROWS), seed) for seed in range(_SEEDS))
    print("Shuffled:", dict(seen))


if __name__ == "__main__":
    main()
