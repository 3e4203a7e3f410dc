"""What an earlier release saved opens in this one, and answers as it did."""

import json
from pathlib import Path

import pytest

import textverdict as tv
from textverdict.runtime.model import manifest_of
from textverdict.runtime.scorer_names import SCORERS

# A release that adds kinds of model, and keeps the format, saves those in a folder of its own.
SAVED = sorted(
    path.with_suffix("")
    for folders in ("format-*", "added-in-*")
    for path in Path(__file__).parent.glob(f"{folders}/*.json")
)


def nearly(value):
    if isinstance(value, dict):
        return {key: nearly(member) for key, member in value.items()}
    if isinstance(value, list):
        return [nearly(member) for member in value]
    return pytest.approx(value, abs=0.005) if isinstance(value, float) else value


@pytest.mark.parametrize("folder", SAVED, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_released_model_answers_as_it_did(folder):
    model, stored = tv.load(folder, threads=1), json.loads(folder.with_suffix(".json").read_text())
    assert [p.as_json(model.task) for p in model.predict(stored["inputs"])] == nearly(stored["predictions"])


def test_every_scorer_has_a_released_model():
    assert {manifest_of(tv.load(folder)).scorer for folder in SAVED} == set(SCORERS)
