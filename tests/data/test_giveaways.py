import csv
import random
from importlib.resources import files

import pytest

from textverdict.data.audit import audit
from textverdict.data.dataset import Aspect, Dataset
from textverdict.data.giveaways import giveaway_columns, giveaway_phrases

_, *ROWS = csv.reader((files("textverdict.data") / "demo" / "messages.csv").read_text("utf-8").splitlines())
TEXTS, LABELS = (list(column) for column in zip(*ROWS, strict=True))


def planted(template, only=None, rows=400):
    """The demo messages, with those of one label or of all put through a template."""
    texts = []
    for text, label in ROWS[:rows]:
        head, tail = text.split(" ", 1)
        changed = template.format(
            text=text, head=head, tail=tail, label=label, stars=len(label) * ord(label[0])
        )
        texts.append(changed if only in (None, label) else text)
    return Dataset("text", texts, LABELS[:rows])


def test_natural_text_raises_no_alarm():
    assert audit(Dataset("text", TEXTS, LABELS)).warnings == ()


@pytest.mark.parametrize(
    ("template", "phrase"),
    [
        ("[FIN] {text}", "[fin]"),
        ("{text}\nForwarded to the finance team", "forwarded to the finance team"),
        ("{head} #money {tail}", "#money"),
        ("{head} xq7 {tail}", "xq7"),
        ("{text} 已转财务", "已转财务"),
    ],
)
def test_a_phrase_that_marks_one_label(template, phrase):
    (warning,) = audit(planted(template, only="billing")).warnings
    first = LABELS.index("billing") + 1
    assert f"'{phrase}' is in 100% of the texts labelled 'billing' (see row {first})" in warning


@pytest.mark.parametrize(
    "template", ["{head} {label} {tail}", "Queue: {label}\n{text}", "{text} code {stars}"]
)
def test_every_label_named_in_its_texts(template):
    (warning,) = giveaway_phrases(planted(template, rows=120))
    assert "and 2 more" in warning


def test_a_telling_word_in_small_data_is_no_giveaway():
    assert giveaway_phrases(planted("{head} billing {tail}", only="billing", rows=120)) == []


def test_a_line_that_every_text_has_is_no_giveaway():
    dataset = planted("{text}\nSent from my phone, please excuse typos")
    assert giveaway_phrases(dataset) == []
    assert giveaway_phrases(Dataset("text", dataset.texts, ["rare"] * 10 + ["common"] * 390)) == []


def test_the_other_tasks():
    texts = planted("{text} [FIN]", only="billing").texts
    sets = [(label, "all") for label in LABELS]
    spans = [(Aspect(0, 1, label),) for label in LABELS]
    for dataset in Dataset("multilabel", texts, sets), Dataset("aspect", texts, spans):
        assert "'[fin]' is in 100% of the texts labelled 'billing'" in giveaway_phrases(dataset)[0]


def test_a_large_sorted_file_is_sampled_and_says_so():
    texts = [f"note {row}" for row in range(11_000)] + [f"note {row} [x]" for row in range(1000)]
    (warning,) = giveaway_phrases(Dataset("text", texts, ["a"] * 11_000 + ["b"] * 1000))
    assert "in a sample of 10,000 rows: '[x]'" in warning


def test_columns_that_determine_the_label():
    rng = random.Random(0)
    labels = ["bad"] * 100 + ["good"] * 200
    columns = {
        "id": [str(row) for row in range(300)],
        "thread": [str(row // 2) for row in range(300)],
        "city": [rng.choice("abcdefgh") for _ in labels],
        "weight": [str(rng.random()) for _ in labels],
        "constant": ["x"] * 300,
        "hint": [label if rng.random() < 0.8 else "?" for label in labels],
        "stars": [rng.choice("12" if label == "bad" else "45") for label in labels],
        "score": [str(rng.random() + (label == "good")) for label in labels],
        "complaint": [f"reason {row}" if label == "bad" else "" for row, label in enumerate(labels)],
    }
    warnings = giveaway_columns(columns, labels)
    assert [warning.split("'")[1] for warning in warnings] == ["stars", "score", "complaint"]
    assert "100% of the rows" in warnings[0]
    assert giveaway_columns(columns, [(label,) for label in labels]) == warnings


def test_no_column_is_blamed_when_one_label_fills_the_file():
    assert giveaway_columns({"constant": ["x"] * 1000}, ["a"] * 990 + ["b"] * 10) == []
    assert giveaway_columns({"empty": []}, []) == []
