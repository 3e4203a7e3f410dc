import csv
import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toy
from scipy.spatial.distance import cdist

import textverdict as tv
from textverdict.evaluation.familiarity import Familiarity
from textverdict.runtime.centres import Centres
from textverdict.runtime.model import folder_of, manifest_of

SYLLABLES = [a + b for a in "bdfgklmnprst" for b in "aeiou"]


def remarks(count, seed, labels=("good", "bad")):
    """Toy sentences that end in rare words, so that a text's own words seem familiar once it is learnt."""
    draw, rows = random.Random(seed), [row for row in toy.sentences(toy.FRAMES) if row[2] in labels]
    chosen = draw.choices(rows, k=count)
    texts = [f"{text} {''.join(draw.choices(SYLLABLES, k=draw.randrange(1, 5)))}" for text, _, _ in chosen]
    return tv.Dataset("text", texts, [label for _, _, label in chosen])


def strange(count):
    draw = random.Random(0)
    return [" ".join(str(draw.randrange(10**6)) + "?" for _ in range(6)) for _ in range(count)]


def flagged(model, texts):
    return np.mean([prediction.unfamiliar for prediction in model.predict(texts)])


@pytest.mark.parametrize(("held_out", "expected"), [(10, 0), (30, 1 / 31), (3000, 0.0475)])
def test_no_more_than_about_one_ordinary_text_in_twenty_is_unfamiliar(held_out, expected):
    draw, shares = np.random.default_rng(0), []
    for _ in range(200):
        fitted = Familiarity.fit(
            draw.normal(size=(held_out, 2)), np.ones((held_out, 9), bool), multilabel=False
        )
        shares.append(np.mean(fitted.of(draw.normal(size=(200, 2))) < 0.05))
    assert np.mean(shares) == pytest.approx(expected, abs=0.01)


def test_the_distance_is_mahalanobis_to_the_nearest_centre():
    draw, labels = np.random.default_rng(0), np.arange(60) % 3
    vectors = draw.normal(size=(70, 5)) * [1, 2, 3, 4, 5] + 9
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    train, new = vectors[:60], vectors[60:]
    centres = np.array([train[labels == label].mean(axis=0) for label in range(3)])
    covariance = np.cov((train - centres[labels]).T, bias=True)
    inverse = np.linalg.inv(covariance + np.eye(5) * np.trace(covariance) / 5)
    # The fourth label has no row, and so no centre.
    found = Centres.fit(train, np.eye(4, dtype=bool)[labels]).distances(new)
    assert found == pytest.approx(cdist(new, centres, "mahalanobis", VI=inverse).min(axis=1) ** 2, rel=1e-3)


@pytest.mark.parametrize("name", ["logistic", "boosting", "bert", "stack", "few-shot"])
def test_strange_texts_are_unfamiliar_and_never_accepted(name, tiny_encoder):
    spec = toy.quick_spec(name, tiny_encoder, epochs=3, int8="false")
    test = remarks(200, 1)
    result = tv.train(remarks(300, 0), spec, validation=remarks(200, 2), test=test, precision=0.55, threads=1)
    assert flagged(result.model, strange(50)) > 0.8
    predictions = result.model.predict(test.texts)
    assert np.mean([p.unfamiliar for p in predictions]) < 0.12
    assert 0.4 < np.mean([p.familiarity for p in predictions]) < 0.7
    assert not any(p.accepted and p.unfamiliar for p in predictions)
    coverage = np.mean([p.accepted for p in predictions])
    assert result.test.accepted.coverage == tv.evaluate(result.model, test).accepted.coverage == coverage
    stored = b"".join(path.read_bytes() for path in folder_of(result.model).rglob("*") if path.is_file())
    assert not any(text.encode() in stored for text in remarks(200, 2).texts)


def test_a_refit_is_measured_on_texts_that_were_held_out():
    data = remarks(400, 0)
    model = tv.train(data, "logistic", threads=1).model
    assert (manifest_of(model).origin.examples, manifest_of(model).familiarity.texts) == (400, 400)
    assert 0.01 < flagged(model, remarks(1000, 1).texts) < 0.08
    estimator = tv.TextClassifier("logistic").fit(data.texts, data.targets)
    assert flagged(estimator.model_, remarks(1000, 1).texts) < 0.1 < flagged(estimator.model_, strange(20))


def test_with_no_labels_unlabelled_texts_are_held_out(tiny_encoder):
    rows = [{"text": text} for text in remarks(700, 0).texts]
    model = tv.train(rows, f"few-shot,encoder={tiny_encoder}", labels=["great", "awful"], threads=1).model
    assert manifest_of(model).familiarity.texts > 100
    assert flagged(model, remarks(300, 1).texts) < 0.12 < 0.8 < flagged(model, strange(50))


def test_predict_gives_the_columns_and_ends_with_the_notices(run):
    tv.train(remarks(1500, 0), "logistic", out="model", threads=1)
    usual = remarks(300, 1).texts

    def notices(texts, *flags):
        toy.write_csv(Path("new.csv"), [(text,) for text in texts], ("text",))
        _, out, err = run("predict", "model", "new.csv", *flags)
        return out, ["are unfamiliar" in err, "mix of labels" in err]

    assert notices(usual)[1] == notices(strange(5))[1] == [False, False]
    assert notices(remarks(300, 1, ["good"]).texts)[1] == [False, True]
    out, said = notices([*usual[:240], *strange(60)], "--json", "--out", "out.csv")
    last = json.loads(out.splitlines()[-1])
    assert said[0] and last["unfamiliar"] is True and last["familiarity"] < 0.05
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        row = list(csv.DictReader(file))[-1]
    assert (float(row["familiarity"]), row["unfamiliar"]) == (round(last["familiarity"], 4), "true")


def test_sets_of_labels_have_familiarity_and_aspects_do_not():
    data = remarks(300, 0)
    sets = replace(data, task="multilabel", targets=[(label,) * (label == "good") for label in data.targets])
    assert flagged(tv.train(sets, "logistic", folds=1).model, strange(20)) == 1
    model = tv.train(toy.dataset("aspect", toy.FRAMES), "aspect-tfidf", folds=1).model
    assert "familiarity" not in model.predict(["the bed is poor"])[0].as_json("aspect")
