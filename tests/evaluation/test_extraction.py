import pytest

from textverdict.data.dataset import Aspect, Dataset
from textverdict.evaluation.extraction import with_extraction
from textverdict.evaluation.scores import Answers, score


def test_only_exact_spans_count_and_an_unrated_one_has_no_wrong_label():
    marked = (Aspect(0, 1, "good"), Aspect(2, 5, "bad"), Aspect(6, 7), Aspect(8, 9, "bad"))
    data = Dataset("aspect", ["a b c d e", "none"], [marked, ()])
    found = [
        [Aspect(0, 1, "good"), Aspect(2, 3, "bad"), Aspect(6, 7, "bad"), Aspect(8, 9, "good")],
        [Aspect(0, 4, "bad")],
    ]
    scores = with_extraction(score(Answers.blank(data, data.labels)), [(data, found)])
    assert scores.extraction_f1 == pytest.approx(2 * 3 / (5 + 4))
    assert scores.end_to_end_f1 == pytest.approx(2 * 1 / (4 + 3))
