"""Check the recommendation's score and `--precision` against unseen rows: python -m benchmarks.promises

Each draw runs compare's own steps on a random sample of a public training file, and then scores what was
saved on other rows of that file. Draws are stored as they end, and the next run carries on from them.
"""

import argparse
import csv
import logging
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import textverdict as tv
from benchmarks.machine import RESULTS
from benchmarks.manual import publish
from textverdict.experiment.budget import Budget
from textverdict.experiment.design import Experiment
from textverdict.experiment.reading import RunData
from textverdict.experiment.runner import Runner
from textverdict.experiment.saving import save_models
from textverdict.experiment.schedule import Schedule
from textverdict.experiment.scoring import Scoring
from textverdict.language.detect import Language, detect_language
from textverdict.models.catalogue import parse_spec
from textverdict.options.training import CompareOptions
from textverdict.runtime.model import Model, probabilities

STORED = RESULTS / "promises.csv"
_SIZES, _UNSEEN, _PRECISIONS = (300, 3000), 2500, (0.8, 0.9, 0.95)
_COLUMNS = ["data", "size", "draw", "given", "scored", "saved", *(f"at {p}" for p in _PRECISIONS)]
_MODELS = ("linear-svc,characters=none,c=0.5", "naive-bayes,characters=none", "nb-svm,characters=none,c=0.5")


def pools() -> dict[str, tv.Dataset]:
    imdb, emotions = tv.read("dataset:imdb"), tv.read("dataset:goemotions")
    single = [
        (text, row[0]) for text, row in zip(emotions.texts, emotions.row_labels, strict=True) if len(row) == 1
    ]
    commonest = dict(Counter(label for _, label in single).most_common(5)[1:])
    return {
        "tweets": tv.read("dataset:disaster-tweets"),
        "IMDB, last 200 characters": tv.Dataset("text", [text[-200:] for text in imdb.texts], imdb.targets),
        "GoEmotions, four labels": tv.Dataset(
            "text", *zip(*(row for row in single if row[1] in commonest), strict=True)
        ),
    }


def run_draw(pool: tv.Dataset, language: Language, size: int, draw: int) -> list[Any]:
    order = np.random.default_rng([size, draw]).permutation(len(pool))
    data, unseen = pool.take(order[:size]), pool.take(order[size : size + _UNSEEN])
    experiment = Experiment(RunData(data, None, None, language), CompareOptions(data, seed=draw, threads=1))

    def on_unseen(model: Model) -> tuple[Any, Any]:
        chances = probabilities(model, unseen.items())
        return chances.max(axis=1), np.array(model.labels)[chances.argmax(axis=1)] == np.array(unseen.targets)

    with tempfile.TemporaryDirectory() as scratch:
        schedule = Schedule(Runner(experiment, Path(scratch)), Budget(np.inf), list(map(parse_spec, _MODELS)))
        schedule.run()
        scoring = Scoring(experiment, schedule.done)
        best = scoring.recommended(None)
        trials = [choice.trials[fold] for fold, choice in enumerate(scoring.choices(best, None))]
        given = scoring.test_scores(trials)
        save_models(schedule, scoring, best, given, Path(scratch), "model")
        confidence, right = on_unseen(tv.load(Path(scratch, "model")))
        scored = (
            np.mean([on_unseen(trial.trained.model)[1].mean() for trial in trials])
            if len(trials) > 1
            else right.mean()
        )
    accepted = (confidence >= (scoring.held_out(best.trials).threshold(p) or np.inf) for p in _PRECISIONS)
    reached = [right[rows].mean() if rows.any() else None for rows in accepted]
    return [value and round(float(value), 4) for value in (given.accuracy, scored, right.mean(), *reached)]


def table(draws: list[dict[str, str]]) -> list[list[str]]:
    rows = [
        [
            "data",
            "examples",
            "draws",
            "score given, less that of the scored models",
            "less that of the saved model",
        ]
    ]
    rows[0] += [f"{p:.0%} promised, broken" for p in _PRECISIONS]
    for name, size in dict.fromkeys((draw["data"], draw["size"]) for draw in draws):
        own = [draw for draw in draws if (draw["data"], draw["size"]) == (name, size)]
        rows.append([name, size, str(len(own))])
        for truth in ("scored", "saved"):
            gaps = 100 * np.array([float(draw["given"]) - float(draw[truth]) for draw in own])
            rows[-1].append(f"{gaps.mean():+.1f} ±{gaps.std() / len(own) ** 0.5:.1f}")
        for precision in _PRECISIONS:
            reached = [float(value) for draw in own if (value := draw[f"at {precision}"])]
            rows[-1].append(f"{len(reached)}, {sum(value < precision for value in reached)}")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    wanted = parser.parse_args().draws
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    data = {name: (pool, detect_language(pool.texts)) for name, pool in pools().items()}
    with STORED.open("a+", newline="") as file:
        file.seek(0)
        stored, writer = {tuple(row[:3]) for row in csv.reader(file)}, csv.writer(file, lineterminator="\n")
        writer.writerows([] if stored else [_COLUMNS])
        for draw, name, size in product(range(wanted), data, _SIZES):
            if (name, str(size), str(draw)) not in stored:
                writer.writerow([name, size, draw, *run_draw(*data[name], size, draw)])
                file.flush()
        file.seek(0)
        publish("accuracy.md", "promises", table(list(csv.DictReader(file))))


if __name__ == "__main__":
    main()
