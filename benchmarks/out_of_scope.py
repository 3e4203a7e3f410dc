"""Flag CLINC150's out-of-scope texts with compare's choice of model: python -m benchmarks.out_of_scope

compare trains on the 150 intents alone, and gets their validation texts as its test set. A finished run in
`--out` is used again.
"""

import argparse
import gzip
import json
import os
from pathlib import Path

import numpy as np

import textverdict as tv
from benchmarks.machine import cpu_and_cores, machine
from benchmarks.manual import publish
from textverdict.cache import cache_folder
from textverdict.data.public.fetching import FOLDER_VARIABLE
from textverdict.runtime.drift import Drift

_FILES, _SIZES, _OUT_OF_SCOPE = 200, (100, 500), 0.2


def clinc_parts() -> dict[str, list[list[str]]]:
    """`dataset:clinc150` leaves out the other parts of the file that it downloads."""
    tv.read("dataset:clinc150")
    path = next(Path(os.environ.get(FOLDER_VARIABLE) or cache_folder("datasets"), "clinc150").glob("*.json*"))
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def warned(
    model: tv.Model, usual: list[tv.Prediction], strange: list[tv.Prediction], size: int, share: float
) -> int:
    """Count the random files that get either notice."""
    draw, count = np.random.default_rng(0), 0
    for _ in range(_FILES):
        drift = Drift(model)
        for predictions, wanted in ((usual, size - round(size * share)), (strange, round(size * share))):
            drift.add(predictions[row] for row in draw.choice(len(predictions), wanted, replace=False))
        count += any(drift.notices())
    return count


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--out", default="clinc150-compare")
    parser.add_argument("--budget", default="4m")
    parser.add_argument("--part", choices=["val", "test"], default="test", help="val is for trying changes")
    given, parts = parser.parse_args(), clinc_parts()
    train, validation = (
        [{"text": t, "label": label} for t, label in parts[name]] for name in ("train", "val")
    )
    comparison = tv.compare(train, test=validation, budget=given.budget, out=given.out)
    model = comparison.model
    usual, strange = (
        model.predict(text for text, _ in parts[name]) for name in (given.part, f"oos_{given.part}")
    )

    def flagged(predictions: list[tv.Prediction]) -> str:
        share = np.mean([prediction.unfamiliar for prediction in predictions])
        error = (share * (1 - share) / len(predictions)) ** 0.5
        return f"{share:.1%} ±{100 * error:.1f} of {len(predictions):,}"

    rows = [
        [
            f"`{comparison.recommended}`, from {given.budget} on {cpu_and_cores(machine())}",
            "out of scope",
            "in scope",
        ],
        ["Texts flagged", flagged(strange), flagged(usual)],
    ]
    for size in _SIZES:
        counts = (warned(model, usual, strange, size, share) for share in (_OUT_OF_SCOPE, 0))
        name = f"Files of {size} texts with a notice, where a fifth or none is out of scope"
        rows.append([name, *(f"{count} of {_FILES}" for count in counts)])
    if given.part == "test":
        publish("familiarity.md", "out-of-scope", rows)
    else:
        print(*rows, sep="\n")


if __name__ == "__main__":
    main()
