import csv
import json
from pathlib import Path

import numpy as np
import pytest
import toy

import textverdict as tv
from textverdict.report.cells import signed
from textverdict.reviews.polarity import polarities
from textverdict.reviews.results import tally
from textverdict.reviews.terms import Joiner, term_key

REVIEWS = [
    ("north", "the screen is superb but the battery is awful"),
    ("north", "the SCREEN is lovely"),
    ("south", ""),
    ("south", "i found this today"),
    ("=south", "I found this today. " * 12 + "The screen is broken"),
]


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_mention_is_counted_listed_and_split_by_group(run, span_model):
    toy.write_csv(Path("reviews.csv"), REVIEWS, ("shop", "review"))
    status, out, _ = run("opinions", span_model, "reviews.csv", "--group-column", "shop", "--json")
    found = json.loads(out)
    assert status == 0
    assert (found["reviews"], found["blank_rows"], found["reviews_without_mentions"]) == (4, 1, 1)
    screen, battery = found["topics"]
    assert (screen["name"], screen["positive"], screen["negative"], screen["net"]) == ("screen", 2, 1, 1 / 3)
    assert {name: group["net"] for name, group in screen["groups"].items()} == {"=south": -1, "north": 1}
    assert (battery["mentions"], battery["net"]) == (1, -1)
    assert screen["examples"][-1] == {
        "row": 6,
        "sentence": "The screen is broken",
        "start": 4,
        "end": 10,
        "polarity": -1,
    }

    mentions = table("reviews-opinions/mentions.csv")
    assert [(m["row"], m["topic"], m["label"]) for m in mentions] == [
        ("2", "screen", "good"),
        ("2", "battery", "bad"),
        ("3", "screen", "good"),
        ("6", "screen", "bad"),
    ]
    assert all(REVIEWS[int(m["row"]) - 2][1][int(m["start"]) : int(m["end"])] == m["term"] for m in mentions)
    assert not mentions[-1]["group"].startswith("=")
    assert len(table("reviews-opinions/topics-by-group.csv")) == 3

    assert "--overwrite" in run("opinions", span_model, "reviews.csv")[2]
    assert (
        "In 25.0% of the reviews nothing was found"
        in run("opinions", span_model, "reviews.csv", "--overwrite")[1]
    )
    assert sorted(path.name for path in Path("reviews-opinions").iterdir()) == [
        "mentions.csv",
        "opinions.html",
        "opinions.xlsx",
        "results.json",
        "themes.csv",
        "topics.csv",
    ]


def test_reviews_with_nothing_in_them_still_give_a_page(span_model, tmp_path):
    found = tv.opinions(span_model, [{"text": "i found this \ud83d today"}], terms="bed", out=tmp_path)
    assert (found.topics, found.reviews_without_mentions) == ((), 1)
    assert "In 100.0% of the reviews" in (tmp_path / "opinions.html").read_text()


def test_a_term_finds_its_plural_in_any_case_and_one_with_no_hits_is_named(span_model):
    reviews = [{"text": "the Batteries are awful, the screen too"}]
    found = tv.opinions(span_model, reviews, terms=["battery", "lid"])
    assert "No text has 'lid'" in found.warnings[0]
    assert [topic.terms for topic in found.topics] == [{"batteries": 1}]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("The screen is superb, but the battery is awful.", "ready:reviews"),
        ("La pantalla es estupenda, pero la batería es horrible.", "ready:reviews-multilingual"),
    ],
)
def test_with_no_model_the_ready_one_for_the_language_is_used(run, span_model, monkeypatch, text, name):
    asked = []
    monkeypatch.setattr(
        "textverdict.runtime.model.ready_folder", lambda name: asked.append(name) or span_model
    )
    toy.write_csv(Path("reviews.csv"), [(text,)], ("review",))
    status, out, err = run("opinions", "reviews.csv", "--json")
    assert (status, json.loads(out)["model"], asked) == (0, name, [name])
    assert f"so {name} reads them" in err
    assert Path("reviews-opinions/opinions.html").exists()
    assert tv.opinions(data="reviews.csv").model == name


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("review\n", "no reviews"),
        ("review,stars\n,4\n ,5\n", "--text-column"),
        ("review\nஇந்த தொலைபேசி மிகவும் நன்றாக உள்ளது ஆனால் விலை அதிகம்\n", "Tamil, which neither ready model knows"),
    ],
)
def test_a_file_that_cannot_be_analysed_gets_one_message(run, content, message):
    Path("reviews.csv").write_text(content, "utf-8")
    status, _, err = run("opinions", "reviews.csv", "--quiet")
    assert (status, err.count("\n"), Path("reviews-opinions").exists()) == (2, 1, False)
    assert message in err


def test_a_model_with_no_data_is_not_taken_for_the_data(run, span_model):
    for arguments in ([], [span_model], ["ready:reviews"]):
        assert "needs a file of reviews" in run("opinions", *arguments)[2]


def test_a_text_model_is_refused_with_the_recipe(run):
    run("train", "data.csv", "--model", "majority")
    status, _, err = run("opinions", "data-train", "data.csv")
    assert (status, "--model span" in err, Path("data-opinions").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("terms", "topics"),
    [
        (["Battery", "batteries", "the battery life", "BATTERY'S"], 1),
        (["Wi-Fi", "wifi", "wi fi"], 1),
        (["dish", "dishes", "knife", "knives", "displays", "screen"], 3),
        (["glass", "glasses", "window", "Windows", "price", "rice", "C", "C++"], 8),
        (["quarto", "quartos", "房间", "服务"], 3),
        (["lid", "cover", "covers"], 1),
    ],
)
def test_terms_are_joined_by_case_plural_and_synonym(terms, topics):
    keys = set(map(term_key, terms))
    assert len(set(map(Joiner(["lid,cover"], keys.__contains__).topic_of, keys))) == topics


@pytest.mark.parametrize(
    ("labels", "signs"),
    [
        ("-1 0 1", [-1, 0, 1]),
        ("0 1", [-1, 1]),
        ("1 2 3 4 5", [-1, -1, 0, 1, 1]),
        ("NEG mixed Positive", [-1, 0, 1]),
    ],
)
def test_labels_are_read_as_praise_or_fault(labels, signs):
    assert list(polarities(labels.split()).values()) == signs


def test_labels_that_say_nothing_must_be_named():
    with pytest.raises(tv.InputError, match="--positive"):
        polarities(["a", "b"])
    assert polarities(["0", "1", "2"], ["1"], ["0"]) == {"0": -1, "1": 1, "2": 0}


@pytest.mark.parametrize(
    ("positive", "negative", "side", "net"),
    [(30, 0, 1, "+100"), (1, 29, -1, "-93"), (15, 15, 0, "0"), (17, 13, 0, "+13")],
)
def test_a_side_is_clear_only_where_the_interval_leaves_out_zero(positive, negative, side, net):
    counted = tally(30, 30, positive, negative, nn=30, ns=positive - negative, ss=30)
    assert (counted.clear_side, signed(counted.net)) == (side, net)


def test_the_interval_holds_its_level_when_reviews_repeat_themselves():
    random, held = np.random.default_rng(0), []
    for _ in range(500):
        sizes, signs = random.integers(1, 6, 30), random.choice([1, 0, -1], 30, p=[0.6, 0.1, 0.3])
        sums = sizes * signs
        low, high = tally(
            30,
            sizes.sum(),
            sizes[signs > 0].sum(),
            sizes[signs < 0].sum(),
            sizes @ sizes,
            sizes @ sums,
            sums @ sums,
        ).interval
        held.append(low <= 0.3 <= high)
    assert 0.92 <= np.mean(held) <= 0.98
