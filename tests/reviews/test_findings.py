import numpy as np
import pytest

from textverdict.reviews.results import Timeline
from textverdict.reviews.shares import find_changes

MONTHS = tuple(f"2024-{month:02}-01" for month in range(1, 13))
TIMELINE = Timeline("date", "month", MONTHS, (250,) * 12)


def test_changes_are_seldom_called_out_by_chance():
    random = np.random.default_rng(0)
    files = [{str(theme): random.binomial(250, 0.05, 12) for theme in range(8)} for _ in range(60)]
    assert sum(bool(find_changes(TIMELINE, faulted)) for faulted in files) <= 3


def test_a_fault_that_came_and_went_is_two_changes():
    ended, began = find_changes(TIMELINE, {"steady": [20] * 12, "lid": [5] * 4 + [50] * 3 + [5] * 5})
    assert (began.theme, began.since, began.until, began.before, began.after) == (
        *("lid", MONTHS[4], MONTHS[7]),
        *(0.02, 0.2),
    )
    assert (ended.since, ended.until, ended.after) == (MONTHS[7], None, 0.02)
    assert began.interval == pytest.approx((0.15, 0.21), abs=0.001)


def planted(count=600):
    """Battery complaints rise in July and cost two stars. Price ones, mostly in the south, cost half."""
    random, reviews = np.random.default_rng(0), []
    for number in range(count):
        month, shop = number % 12 + 1, random.choice(["north", "south"])
        battery = random.random() < (0.4 if month >= 7 else 0.05)
        price = random.random() < (0.4 if shop == "south" else 0.1)
        text = ["the courier is lovely"] * (number % 5 == 0) + ["the price is awful"] * price
        text += ["the battery is awful. junk"] * battery
        stars = round(4.4 - 2 * battery - 0.5 * price + random.uniform(-0.5, 0.5), 1)
        reviews.append(
            {"text": ". ".join(text) or "ok", "date": f"2024-{month:02}-15", "stars": stars, "shop": shop}
        )
    return reviews


def test_a_planted_change_cost_and_difference_lead_the_summary(analyse):
    reviews = planted()
    reviews[0] |= {"date": None, "stars": None}
    found = analyse(reviews, group_column="shop")
    assert [(change.theme, change.since) for change in found.changes] == [
        ("battery", "2024-07-01"),
        ("overall", "2024-07-01"),
    ]
    assert all(quote.date >= "2024-07-01" for quote in found.changes[0].examples)
    assert [driver.theme for driver in found.drivers] == ["battery", "price"]
    assert [(each.group, each.theme, each.side) for each in found.differences] == [
        ("south", "price", "complaints")
    ]
    quoted = {(quote.group, quote.sentence[:18]) for quote in found.differences[0].examples}
    assert quoted == {("south", "the price is awful")}
    assert (found.reviews, found.ratings.reviews, sum(found.timeline.reviews)) == (600, 599, 599)
    assert len(found.summary) == 5
    for sentence, part in zip(
        found.summary[1:4], ("starting in July 2024", "2.0 fewer stars", "“south”"), strict=True
    ):
        assert part in sentence

    rated = reviews[1:]
    design = np.array(
        [[w in r["text"] for w in ("battery", "price", "courier", "")] for r in rated], dtype=float
    )
    effects = np.linalg.lstsq(design, [review["stars"] for review in rated])[0]
    for driver, effect, cost, faulted in zip(found.drivers, effects, (2, 0.5), design.T, strict=False):
        assert (driver.stars, driver.share) == pytest.approx((-effect, faulted.mean()))
        assert driver.interval[0] < cost < driver.interval[1] < cost + 0.15


def test_a_rare_theme_that_nearly_all_dislike_is_named_once_enough_raise_it(analyse):
    common = ["the price is awful"] * 20 + ["the price is lovely"] * 20
    few, enough = (analyse([*common, *["the battery is awful"] * count]).summary for count in (9, 10))
    assert set(enough[1:-1]) - set(few) == {
        "The sorest point is “battery”: of the 10 reviews that bring it up, 100% complain."
    }
    assert len(few) == 2


def test_complaints_that_only_come_together_get_no_cost(analyse):
    both, neither = "the battery is awful. the price is awful", "ok"
    reviews = [{"text": (both, neither)[n % 2], "stars": 1 + 3 * (n % 2) + (n % 3 == 0)} for n in range(40)]
    assert analyse(reviews).drivers == ()


def test_agreement_compares_only_reviews_that_take_a_side(analyse):
    good, bad = "the price is lovely", "the price is awful"
    pairs = [(good, 5), (good, 4), (bad, 1), (bad, 5), (bad, 3), ("ok", 5), (f"{good}. {bad}", 1)]
    found = analyse([{"text": text, "stars": stars} for text, stars in pairs])
    assert (found.agreement, found.ratings.compared, found.ratings.baseline) == (0.75, 4, 0.75)
    assert found.to_frame("agreement").row(0) == (5, 1, 1, 1)
    assert [(quote.sentence, quote.rating) for quote in found.ratings.disagreements] == [(bad, 5)]
    assert [example.sentence for example in found.examples_without_mentions] == ["ok"]


def test_without_examples_no_finding_quotes_a_review(analyse, tmp_path):
    reviews = [
        review | {"text": review["text"].replace("awful", "awful zebra") + " zebra"} for review in planted()
    ]
    for examples in (True, False):
        analyse(reviews, group_column="shop", examples=examples, out=tmp_path, overwrite=True)
        for name in ("opinions.html", "results.json"):
            assert ("zebra" in (tmp_path / name).read_text("utf-8")) == examples


@pytest.mark.parametrize("columns", [(), ("stars",), ("date", "stars", "shop")])
def test_the_page_fits_a_phone_and_each_link_leads_to_sentences(analyse, browser, tmp_path, columns):
    markup = "<img/src=x>" + "w" * 60
    reviews = [
        {"text": review["text"].replace("battery", markup)} | {name: review[name] for name in columns}
        for review in planted(300)
    ]
    analyse(reviews, group_column="shop" if "shop" in columns else None, out=tmp_path)
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto((tmp_path / "opinions.html").as_uri())
    headings = page.locator("h2").all_inner_texts()
    questions = {
        "date": "What is changing?",
        "stars": "What costs stars?",
        "shop": "Where do the groups differ?",
    }
    assert tuple(name for name, question in questions.items() if question in headings) == columns
    page.locator(".summary a", has_text=markup).first.click()
    assert f"the {markup} is awful" in page.locator("details[open] blockquote").first.inner_text()
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("img, script").count() == 0
