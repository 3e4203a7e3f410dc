"""Check the labelling page's interval by simulation: python -m benchmarks.labelling_score

Each run labels a random sample of a public training file through the page's own session and TF-IDF learner,
with the file's labels as the answers. The final model's true accuracy is that on other rows of the file.
"""

import argparse
import logging
import tempfile
from dataclasses import replace

import numpy as np

import textverdict as tv
from benchmarks.manual import publish
from textverdict.labelling.folder import open_session
from textverdict.labelling.learner import Learner
from textverdict.labelling.messages import Setup
from textverdict.labelling.record import key_of
from textverdict.options.labelling import LabelOptions

_DATA = {"Banking77": "dataset:banking77", "tweets": "dataset:disaster-tweets"}
_FILE_ROWS, _UNSEEN_ROWS, _LABELS, _ANSWERS_PER_FIT = 1200, 3000, (100, 500), 40


def run_once(truth: dict[str, str], run: int) -> dict[str, float]:
    draw = np.random.default_rng(run)
    texts = draw.permutation(list(truth)).tolist()
    unseen, names = texts[_FILE_ROWS : _FILE_ROWS + _UNSEEN_ROWS], sorted(set(truth.values()))
    with (
        tempfile.TemporaryDirectory() as out,
        open_session(LabelOptions({"text": texts[:_FILE_ROWS]}, labels=names, out=out, seed=run)) as session,
    ):
        learner = Learner(Setup(session.texts.texts, session.texts.reserved, False, "none", 1))
        for answered in range(draw.integers(*_LABELS)):
            if answered % _ANSWERS_PER_FIT == 0:
                # The score on the way changes nothing, so it is not worked out.
                session.advice = learner.advise(replace(session.lesson(), test=[]))
            (shown,) = session.card("tab").texts
            session.answer("tab", shown.id, [truth[shown.text]])
        lesson = session.lesson()
    score, vectors = learner.advise(lesson).score, learner.vectors([])

    def accuracy(labels_given: int) -> float:
        head = learner.fit(vectors, lesson, int(np.searchsorted(lesson.given_before, labels_given)))
        guessed = np.array(names)[head(vectors.of(unseen)).argmax(axis=1)]
        return float(np.mean(guessed == [truth[text] for text in unseen]))

    shown, true = score.curve[-1], accuracy(score.curve[-1].labels)
    return {
        "covered": shown.interval[0] <= true <= shown.interval[1],
        "error": shown.accuracy - true,
        "width": shown.interval[1] - shown.interval[0],
        "gain": true - accuracy(score.level_since.labels) if score.level_since else np.nan,
    }


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--runs", type=int, default=50, help="for each data set")
    runs = parser.parse_args().runs
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    rows = [["data", "runs", "interval holds the truth", "its mean width", "score less the truth"]]
    rows[0] += ['said "stopped helping"', "true gain then"]
    for name, source in _DATA.items():
        data = tv.read(source)
        truth = dict(
            {
                key_of(text): (text, label) for text, label in zip(data.texts, data.targets, strict=True)
            }.values()
        )
        results = [run_once(truth, run) for run in range(runs)]
        covered, errors, widths, gains = (np.array([result[key] for result in results]) for key in results[0])
        gains = 100 * gains[~np.isnan(gains)]
        rows.append(
            [
                name,
                str(runs),
                str(covered.sum()),
                f"{100 * widths.mean():.0f}",
                f"{100 * errors.mean():+.1f} ±{100 * errors.std() / runs**0.5:.1f}",
                str(len(gains)),
                f"{gains.mean():+.1f}, at most {gains.max():+.1f}" if len(gains) else "",
            ]
        )
    publish("labelling.md", "interval", rows)


if __name__ == "__main__":
    main()
