"""Triplet files, and rows with `opinions`."""

import json

import pytest
import toy_opinions
from data.readers.samples import skipped

from textverdict.data.dataset import Aspect, Dataset, Opinion
from textverdict.data.readers import align_labels, example_rows, open_inputs, read_dataset

TEXT = "Fine green tea , but far too dear"
TEA = (5, 14)
WANTED = (Opinion(0, 4, "positive", TEA), Opinion(21, 33, "negative", None))


@pytest.mark.parametrize(
    "marks",
    [
        "[([1, 2], [0], 'POS'), ([-1], [5, 7], 'NEG')]####Grocery",
        "[([1, 2], [0], 'POS'), ([], [5, 6, 7], 'NEG')]",
    ],
)
def test_both_kinds_of_triplet_file(write, marks):
    data = read_dataset(write(f"{TEXT}####{marks}\r\n" * 2, "train.txt"))
    assert (data.source.format, data.texts) == ("triplets", [TEXT] * 2)
    assert (data.targets[0], data.opinions[0]) == ((Aspect(*TEA, "positive"),), WANTED)


def test_an_aspect_whose_opinions_disagree_has_no_label_and_reads_back(write):
    line = f"{TEXT}####[([1, 2], [0], 'POS'), ([1, 2], [7], 'NEG'), ([4], [5], 'NEU')]\n"
    data = read_dataset(write(line, "train.txt"))
    assert data.targets[0] == (Aspect(*TEA), Aspect(17, 20, "neutral"))
    again = read_dataset(write("".join(json.dumps(row) + "\n" for row in example_rows(data)), "rows.jsonl"))
    assert (again.targets, again.opinions) == (data.targets, data.opinions)


def test_a_bad_line_is_listed_and_still_gets_a_prediction(write):
    good = f"{TEXT}####[([1, 2], [0], 'POS')]\n"
    path = write(f"{good}short####[([9], [0], 'POS')]\n{good}", "train.txt")
    data = read_dataset(path)
    assert len(data) == 2
    assert "outside the text" in str(skipped(data))
    assert [item.text for chunk in open_inputs(path).chunks() for item in chunk.items] == [
        TEXT,
        "short",
        TEXT,
    ]


def test_opinions_typed_without_offsets():
    opinions = [
        {"term": "Fine", "aspect": "green tea"},
        {"term": "far too dear", "label": "Negative"},
        {"term": "dear", "aspect": "coffee"},
    ]
    rows = [
        {"text": TEXT, "opinions": opinions, "aspects": [{"term": "green tea", "label": "positive"}]},
        {"text": "Bad soup", "opinions": [], "aspects": [{"term": "soup", "label": "negative"}]},
    ]
    data = read_dataset(rows)
    assert data.opinions == [WANTED, ()]
    assert "not among the aspects" in str(skipped(data))


def test_rows_read_back_equal():
    data = toy_opinions.reviews(12)
    assert list(map(set, read_dataset(list(example_rows(data))).opinions)) == list(map(set, data.opinions))


def test_polarities_are_spelt_as_the_model_spells_them():
    aspects = (Aspect(*TEA, "positive"), Aspect(29, 33, "negative"))
    data = align_labels(Dataset("aspect", [TEXT], [aspects], opinions=[WANTED]), ["-1", "0", "1"])
    assert [mark.label for mark in (*data.targets[0], *data.opinions[0])] == ["1", "-1", "1", "-1"]
