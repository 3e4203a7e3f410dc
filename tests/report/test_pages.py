"""The pages, in a real browser."""

import random
from dataclasses import replace

import pytest
import toy

import textverdict as tv
from textverdict.data.dataset import Dataset

MARKUP = "<img src=x onerror=alert(1)></textarea>{{7*7}}"


@pytest.fixture(scope="module")
def many_labels():
    draw, labels = random.Random(0), [f"{'a_long_label_' * 4}{number}" for number in range(76)] + [MARKUP]
    rows = [
        (f"w{draw.choice([n, n, n + 1])} zebra {MARKUP} {draw.random()}", label)
        for n, label in enumerate(labels)
        for _ in range(8)
    ]
    return Dataset("text", *map(list, zip(*rows, strict=True)))


@pytest.fixture(scope="module")
def pages(many_labels, tiny_encoder, span_model, tmp_path_factory):
    out = tmp_path_factory.mktemp("pages")
    common = {"folds": 1, "threads": 1, "budget": "none"}
    tv.compare(many_labels, "naive-bayes", out=out / "text", **common)
    data = toy.contrasts(120)
    data = replace(data, texts=[f"{text} {MARKUP}" for text in data.texts])
    noisy = [
        tuple(replace(a, label="good") for a in row) if n % 3 == 0 else row
        for n, row in enumerate(data.targets)
    ]
    data = replace(data, targets=noisy)
    tv.compare(
        data,
        ["aspect-tfidf", toy.quick_spec("bert4gcn", tiny_encoder, epochs=2, parser="none")],
        out=out / "aspect",
        **common,
    )
    reviews = [{"text": text, "shop": MARKUP * (number % 3)} for number, text in enumerate(data.texts)]
    tv.opinions(span_model, reviews, group_column="shop", out=out / "opinions")
    return {
        "text": out / "text/report.html",
        "aspect": out / "aspect/report.html",
        "opinions": out / "opinions/opinions.html",
    }


@pytest.mark.parametrize("name", ["text", "aspect", "opinions"])
def test_a_page_is_one_file_that_fits_a_phone_in_both_themes_and_keeps_text_as_text(browser, pages, name):
    page, events, backgrounds = browser.new_page(viewport={"width": 360, "height": 700}), [], []
    for event in ("request", "console", "pageerror", "dialog"):
        page.on(event, lambda happened: events.append(getattr(happened, "url", happened)))
    page.goto(pages[name].as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert MARKUP in page.inner_text("body")
    assert page.locator("img, script").count() == 0
    assert events == [pages[name].as_uri()]
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds == ["rgb(255, 255, 255)", "rgb(18, 22, 30)"]


def test_the_report_has_every_part(pages):
    text, aspect = (pages[name].read_text() for name in ("text", "aspect"))
    for part in (
        "95% interval",
        "commonest confusions",
        "The other 65 labels",
        "share automated",
        "<mark",
        "Going from half",
        "textverdict compare",
    ):
        assert part in text
    for part in (
        "extraction F1",
        "What it takes for what",
        "training loss",
        "rewires a parse",
        '<path class="kept"',
    ):
        assert part in aspect


def test_no_examples_leaves_the_texts_out_without_training_again(many_labels, span_model, tmp_path):
    for examples in (True, False):
        tv.compare(many_labels, "naive-bayes", folds=1, out=tmp_path / "run", examples=examples)
        tv.opinions(
            span_model,
            [{"text": "the bed is awful zebra"}],
            out=tmp_path / "said",
            examples=examples,
            overwrite=True,
        )
        for page in ("run/report.html", "said/opinions.html"):
            assert ("zebra" in (tmp_path / page).read_text()) == examples


def test_explained_predictions_go_to_the_terminal_a_table_and_a_page(run, tmp_path):
    run("train", "data.csv", "--model", "logistic", "--folds", 1)
    command = ["predict", "data-train", "--input", "the <b>bed is awful", "--explain"]
    assert ", for awful" in run(*command)[1]
    assert run(*command, "--out", "a.csv")[0] == run(*command, "--out", "a.html")[0] == 0
    header, row = (tmp_path / "a.csv").read_text().splitlines()
    assert row.split(",")[header.split(",").index("explanation")].split()[0] == "awful"
    page = (tmp_path / "a.html").read_text()
    assert ">awful</mark>" in page
    assert "<b>bed" not in page


def test_a_few_complaints_are_shown_as_uncertain_and_no_folder_is_in_the_title(run, span_model, tmp_path):
    toy.write_csv(tmp_path / "few.csv", [("the battery is awful",)], ("review",))
    run("opinions", span_model, tmp_path / "few.csv")
    page = (tmp_path / "few-opinions/opinions.html").read_text("utf-8")
    assert "1 of 1 mentions, too few to be sure" in page.partition("Most faulted")[2]
    assert "<h1>What people say in few.csv</h1>" in page
