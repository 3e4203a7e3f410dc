"""`opinion_f1` and `triplet_f1`."""

import json

import toy_opinions

import textverdict as tv
from textverdict.data.dataset import Dataset, Opinion
from textverdict.evaluation.extraction import Matches, opinion_matches


def test_a_triplet_needs_its_words_its_aspect_and_its_label():
    marked = (Opinion(0, 1, "good", (2, 3)), Opinion(4, 5, "bad"), Opinion(6, 7, "bad"), Opinion(8, 9))
    found = [marked[0], Opinion(4, 5, "bad", (2, 3)), Opinion(6, 7, "good"), Opinion(8, 9, "bad")]
    data = Dataset("aspect", ["a b c d e f"], [()], opinions=[marked])
    assert opinion_matches(data, [[*found, Opinion(10, 11, "bad")]]) == (Matches(4, 5, 4), Matches(1, 4, 3))


def test_train_and_evaluate_agree_and_score_only_what_can_be(opinion_model, span_model):
    data = toy_opinions.reviews().take(range(24))
    scores, stored = (
        tv.evaluate(opinion_model, data),
        json.loads((opinion_model / "results.json").read_bytes()),
    )
    assert (scores.opinion_f1, scores.triplet_f1) == (
        stored["test"]["opinion_f1"],
        stored["test"]["triplet_f1"],
    )
    assert scores.triplet_f1 > 0.8
    assert tv.evaluate(span_model, data).triplet_f1 is None
    assert tv.evaluate(opinion_model, Dataset("aspect", data.texts, data.targets)).triplet_f1 is None
