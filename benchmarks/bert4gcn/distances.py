"""Measure how far an aspect is from its opinion words, in the pairs that Fan et al. (2019) labelled."""

import csv
import json
import os
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.machine import RESULTS

_STORED = RESULTS / "bert4gcn" / "distances.json"
_FOLDERS = {"laptop": "14lap", "restaurant": "14res"}


def distance_counts() -> dict[str, list[int]]:
    """Count each data set's opinion phrases by their distance in words from the aspect. 1 is next to it."""
    if not _STORED.exists():
        towe = Path(os.environ.get("TEXTVERDICT_DATASETS", "."), "towe")
        if not towe.is_dir():
            raise SystemExit(f"Put the data folder of github.com/NJUNLP/TOWE at {towe}.")
        counted = {data: Counter(_distances(towe / folder)) for data, folder in _FOLDERS.items()}
        lists = {data: [counts[n] for n in range(max(counts) + 1)] for data, counts in counted.items()}
        _STORED.parent.mkdir(exist_ok=True)
        _STORED.write_text(json.dumps(lists) + "\n")
    return json.loads(_STORED.read_text())


def _distances(folder: Path) -> Iterator[int]:
    for part in ("train.tsv", "test.tsv"):
        with (folder / part).open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                aspect = [place for phrase in _phrases(row["target_tags"]) for place in phrase]
                for opinion in _phrases(row["opinion_words_tags"]):
                    yield min(abs(one - other) for one, other in product(aspect, opinion))


def _phrases(tagged: str) -> list[list[int]]:
    """Return the word positions of each phrase. Every word ends in a backslash and its BIO tag."""
    phrases: list[list[int]] = []
    for place, word in enumerate(tagged.split()):
        if word.endswith("\\B") or (word.endswith("\\I") and not phrases):
            phrases.append([place])
        elif word.endswith("\\I"):
            phrases[-1].append(place)
    return phrases
