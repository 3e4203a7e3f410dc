"""Save a results folder and a pickled `TextClassifier`, for later releases to open.

    python tests/released/save_results.py FOLDER

Run it with a release's own code, into a new folder. The older folders are never written again.
"""

import json
import os
import pickle
import sys
from pathlib import Path

import textverdict as tv

TEXTS = ["The soup is AWFUL 😀", "our screen was lovely 很好", "the camera is usual"]
WORDS = {1: ("awful", "poor"), 2: ("usual", "plain"), 10: ("lovely", "superb")}


def main(folder):
    Path(folder).mkdir()
    os.chdir(folder)
    rows = [
        (f"the {thing} is {word}", stars)
        for thing in ("soup", "screen", "camera", "bed", "room")
        for stars, words in WORDS.items()
        for word in words
    ]
    Path("data.csv").write_text("text,label\n" + "".join(f"{text},{stars}\n" for text, stars in rows))
    model = tv.compare("data.csv", ["logistic", "naive-bayes"], budget="1m", threads=1, out="results").model
    classifier = tv.TextClassifier("logistic", threads=1).fit(*zip(*rows, strict=True))
    Path("classifier.pickle").write_bytes(pickle.dumps(classifier))
    expected = {
        "texts": TEXTS,
        "results": [prediction.probabilities for prediction in model.predict(TEXTS)],
        "classes": classifier.predict(TEXTS).tolist(),
        "probabilities": classifier.predict_proba(TEXTS).tolist(),
    }
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
