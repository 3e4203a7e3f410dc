import csv
import json
from collections import Counter
from importlib.resources import files
from itertools import pairwise

from textverdict.data.dataset import text_key
from textverdict.language.words import occurrences

DEMO = files("textverdict.data") / "demo"
MESSAGES = list(csv.DictReader((DEMO / "messages.csv").read_text("utf-8").splitlines()))
REVIEWS = [json.loads(line) for line in (DEMO / "reviews.jsonl").read_text("utf-8").splitlines()]


def test_messages_are_balanced_and_shuffled():
    assert all(list(row) == ["text", "label"] for row in MESSAGES)
    intents = ["account", "billing", "delivery", "product", "returns"]
    assert Counter(row["label"] for row in MESSAGES) == dict.fromkeys(intents, 80)
    assert {row["label"] for row in MESSAGES[:40]} == set(intents)


def test_no_text_repeats():
    keys = [text_key(row["text"]) for row in MESSAGES + REVIEWS]
    assert len(set(keys)) == len(keys)


def test_spans_select_whole_words_in_order():
    for review in REVIEWS:
        for aspect in review["aspects"]:
            assert (aspect["start"], aspect["end"]) in occurrences(review["text"], aspect["term"])
        assert all(first["end"] <= second["start"] for first, second in pairwise(review["aspects"]))


def test_reviews_hold_every_kind_of_sentence():
    labels = [[aspect["label"] for aspect in review["aspects"]] for review in REVIEWS]
    counts = Counter(label for row in labels for label in row)
    assert set(counts) == {"positive", "negative", "neutral"}
    assert min(counts.values()) >= 100
    assert sum({"positive", "negative"} <= set(row) for row in labels) >= 60
    assert labels.count([]) >= 10
