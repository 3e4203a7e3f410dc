"""The ready model itself reads what the demo shows."""

import textverdict as tv
from textverdict.data.demo import DEMOS, REVIEWS
from textverdict.report.predictions import describe


def test_the_demos_predictions_are_right_and_show_their_words():
    texts = [*(item.text for item in DEMOS[1].inputs), "It broke after two days."]
    *named, unnamed = predictions = tv.load("ready:reviews").predict(texts)
    assert [[(aspect.term, aspect.label) for aspect in each.aspects] for each in named] == [
        [("screen", "positive"), ("battery", "negative")],
        [("waiter", "negative"), ("soup", "positive")],
    ]
    assert describe(predictions[0]).endswith("%, “awful”)")
    assert describe(unnamed).startswith("“broke") and "”: negative (" in describe(unnamed)


def test_what_was_written_into_the_bundled_reviews_is_found_even_with_no_network():
    found = tv.opinions(data=REVIEWS, group_column="product")
    assert (found.changes[0].theme, found.changes[0].since) == ("battery", "2025-08-01")
    assert found.drivers[0].theme == "battery"
    assert (found.differences[0].group, found.differences[0].theme) == ("Stride", "fit")
    assert found.agreement > found.ratings.baseline
