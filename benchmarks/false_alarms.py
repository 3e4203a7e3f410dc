"""Count false alarms of familiarity from models of few labels: python -m benchmarks.false_alarms

Each draw trains on a small sample of a public training file, and predicts other rows of that file.
"""

import argparse
import logging
from collections import Counter

import numpy as np

import textverdict as tv
from benchmarks.manual import publish
from textverdict.runtime.drift import Drift

_UNSEEN, _UNLABELLED, _COMMONEST = 500, 1500, 20
_FEW_SHOT = "few-shot,encoder=sentence-transformers/all-MiniLM-L6-v2"
# Each case has its data, its model, and its labelled and unlabelled rows.
_CASES = [
    ("tweets", "linear-svc", 300, 0),
    ("Banking77, 20 labels", "linear-svc", 300, 0),
    ("Banking77, 20 labels", _FEW_SHOT, 150, 0),
    ("Banking77, 20 labels", _FEW_SHOT, 0, _UNLABELLED),
]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--draws", type=int, default=3)
    draws = parser.parse_args().draws
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    banking = tv.read("dataset:banking77")
    commonest = dict(Counter(banking.targets).most_common(_COMMONEST))
    pools = {
        "tweets": tv.read("dataset:disaster-tweets"),
        "Banking77, 20 labels": banking.take(
            r for r, label in enumerate(banking.targets) if label in commonest
        ),
    }
    rows = [
        ["data", "model", "labelled and unlabelled rows", "flagged: mean and range", "files with a notice"]
    ]
    for name, spec, labelled, unlabelled in _CASES:
        pool, shares, notices = pools[name], [], 0
        for draw in range(draws):
            data = pool.take(np.random.default_rng(draw).permutation(len(pool)))
            table = {
                "text": data.texts[: labelled + unlabelled],
                "label": data.targets[:labelled] + [None] * unlabelled,
            }
            model = tv.train(table, spec, labels=pool.labels if unlabelled else None).model
            predictions, drift = model.predict(data.texts[-_UNSEEN:]), Drift(model)
            drift.add(predictions)
            shares.append(np.mean([prediction.unfamiliar for prediction in predictions]))
            notices += any(drift.notices())
        spread = f"{np.mean(shares):.1%}, {min(shares):.1%} to {max(shares):.1%}"
        rows.append(
            [
                name,
                f"`{spec.partition(',')[0]}`",
                f"{labelled}, {unlabelled:,}",
                spread,
                f"{notices} of {draws}",
            ]
        )
    publish("familiarity.md", "false-alarms", rows)


if __name__ == "__main__":
    main()
