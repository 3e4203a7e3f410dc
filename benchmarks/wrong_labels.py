"""Count how many of the first 100 disputed rows really have a wrong label.

    python -m benchmarks.wrong_labels

One in twenty of Banking77's training labels is changed to another at random.
"""

import csv
import tempfile
from pathlib import Path

import numpy as np

import textverdict as tv


def main() -> None:
    data, random = tv.read("dataset:banking77"), np.random.default_rng(0)
    labels = list(data.targets)
    changed = set(random.choice(len(data), len(data) // 20, replace=False).tolist())
    for row in changed:
        labels[row] = str(random.choice([label for label in data.labels if label != labels[row]]))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "disputed.csv")
        tv.inspect(tv.Dataset("text", data.texts, labels), disputed=path)
        with path.open(encoding="utf-8-sig", newline="") as file:
            hits = [int(row["row"]) - 1 in changed for row in csv.DictReader(file)]
    print(
        f"{sum(hits[:100])} of the first 100; {sum(hits)} of all {len(hits)} disputed; "
        f"{len(changed)} were changed"
    )


if __name__ == "__main__":
    main()
