import numpy as np
import pytest
from scipy.stats import binomtest

from textverdict.labelling.score import running_score


def right(hits, texts):
    return np.arange(texts) < hits


@pytest.mark.parametrize("hits", [0, 1, 13, 20])
def test_the_interval_is_the_exact_binomial_one(hits):
    point = running_score([100], [right(hits, 20)]).curve[0]
    assert point.interval == pytest.approx(tuple(binomtest(hits, 20).proportion_ci()))


@pytest.mark.parametrize(
    ("at_half", "now", "is_level"),
    [
        (right(80, 100), right(80, 100), True),
        (right(70, 100), right(80, 100), False),
        (right(16, 20), right(16, 20), False),
        # The same score, but on other texts, leaves room for a large gain.
        (right(80, 100)[::-1], right(80, 100), False),
    ],
)
def test_labels_have_stopped_helping_only_where_the_texts_show_it(at_half, now, is_level):
    score = running_score([0, 240, 500], [now & False, at_half, now])
    assert score.level_since == (score.curve[1] if is_level else None)
