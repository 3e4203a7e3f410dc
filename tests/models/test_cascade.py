"""A cascade passes on as many texts as it must, and no more."""

from dataclasses import replace

import numpy as np
import pytest
import toy

import textverdict as tv
from textverdict.evaluation.scores import Answers
from textverdict.models import catalogue
from textverdict.models.catalogue import learner_for, parse_spec

ROWS = 200
GOLD = Answers(
    ("no", "yes"), np.tile([False, True], (ROWS, 1)), np.zeros((1, ROWS, 2), bool), np.arange(ROWS), False
)


def routing(spec, wrong):
    """The first member gets its `wrong` least certain rows wrong, and the second gets none wrong."""
    confidence = np.linspace(0.51, 0.9, ROWS)
    first = np.where(np.arange(ROWS) < wrong, 1 - confidence, confidence)
    answers = np.array([np.column_stack([1 - yes, yes]) for yes in (first, np.full(ROWS, 0.99))])
    return learner_for(parse_spec(spec)).routing(answers, [0.5, 0.5], GOLD, "accuracy")


@pytest.mark.parametrize(("wrong", "share"), [(0, 0), (16, 0.1), (70, 0.4), (190, 1)])
def test_the_share_is_the_least_that_loses_nothing(wrong, share):
    assert routing("cascade", wrong)["share"] == share


def test_a_given_share_stands():
    assert routing("cascade,share=0.25", 190) == {"share": 0.25, "ask_below": pytest.approx(0.6075)}


def test_one_that_buys_nothing_is_dropped_unless_it_was_named(tiny_encoder, monkeypatch):
    for name, entry in catalogue.CATALOGUE.items():
        settings = {"encoder": str(tiny_encoder)} if name == "embedding" else {}
        default = name in ("logistic", "embedding", "cascade")
        monkeypatch.setitem(
            catalogue.CATALOGUE, name, replace(entry, default=default, default_settings=settings)
        )
    data = toy.dataset("text", toy.FRAMES)
    unasked, named = (
        tv.compare(data, models, validation=data, test=data, threads=1).models[-1]
        for models in ((), ["logistic", f"embedding,encoder={tiny_encoder}", "cascade"])
    )
    assert (unasked.name, unasked.status) == ("cascade", "skipped")
    assert unasked.reason == "its TF-IDF member does as well alone"
    assert (named.name, named.status, named.test.accuracy) == ("cascade", "done", 1)
