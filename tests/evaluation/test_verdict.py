from dataclasses import replace

import numpy as np
import pytest

from textverdict.evaluation.intervals import beats_chance, paired_difference
from textverdict.evaluation.recommendation import Candidate, recommend
from textverdict.evaluation.scores import Answers
from textverdict.evaluation.verdict import Entrant, reach_verdict

ROWS = 1000
GOLD = np.eye(2, dtype=bool)[np.arange(ROWS) % 2]


def wrong_on(rows, groups=None, repeats=1):
    predicted = GOLD.copy()
    predicted[rows] ^= True
    return Answers(
        ("no", "yes"),
        GOLD,
        np.stack([predicted] * repeats),
        np.arange(ROWS) if groups is None else groups,
        False,
    )


MAJORITY = Entrant("majority", "majority", wrong_on(slice(1, None, 2)), 1e6)


def verdict(bert, tfidf, recommended="bert", **more):
    entrants = {
        "bert": Entrant("bert", "fine-tuned MiniLM", bert, 100, **more) if bert else None,
        "logistic": Entrant("logistic", "TF-IDF", tfidf, 4030),
        "majority": MAJORITY,
    }
    return reach_verdict(
        transformer=entrants["bert"],
        tfidf=entrants["logistic"],
        recommended=entrants[recommended],
        majority=MAJORITY,
        others=[],
        metric="accuracy",
    )


def test_the_interval_matches_the_paired_standard_error():
    gap = paired_difference(wrong_on(slice(0, 100)), wrong_on(slice(70, 220)), "accuracy")
    error = np.std([-1] * 70 + [1] * 120 + [0] * 810) / ROWS**0.5
    assert gap.difference == pytest.approx(0.05)
    assert gap.interval == pytest.approx((0.05 - 1.96 * error, 0.05 + 1.96 * error), abs=0.003)


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
def test_rows_of_a_group_and_repeated_scorings_count_once(metric):
    def error(**how):
        return paired_difference(
            wrong_on(slice(0, 100), **how), wrong_on(slice(60, 220), **how), metric
        ).standard_error

    assert error(repeats=5) == pytest.approx(error())
    assert error(groups=np.arange(ROWS) // 4) == pytest.approx(2 * error(), rel=0.1)


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
@pytest.mark.parametrize(("wins", "clear"), [(0, False), (4, False), (5, False), (7, True)])
def test_a_few_wins_to_none_are_clear_only_where_a_sign_test_says_so(metric, wins, clear):
    assert paired_difference(wrong_on(slice(wins, 100)), wrong_on(slice(0, 100)), metric).clear == clear


def test_equally_good_models_are_seldom_told_apart():
    random = np.random.default_rng(0)
    pairs = ((wrong_on(random.random(ROWS) < 0.3), wrong_on(random.random(ROWS) < 0.3)) for _ in range(60))
    assert sum(paired_difference(*pair, "accuracy").clear for pair in pairs) <= 7


def test_a_better_transformer_is_named_with_its_price():
    found = verdict(wrong_on(slice(0, 100)), wrong_on(slice(0, 150)), cut_short=True)
    assert (found.outcome, found.difference) == ("transformer", pytest.approx(0.05))
    assert found.text.startswith("Fine-tuned MiniLM is 5.0 points more accurate than TF-IDF (95% interval 3.")
    assert "and 40 times slower to run." in found.text
    assert "The budget cut the training of bert short" in found.text
    assert "disagree" not in found.text


def test_a_better_tfidf_is_named_and_so_is_the_disagreement():
    found = verdict(wrong_on(slice(0, 150)), wrong_on(slice(0, 100)))
    assert found.outcome == "tfidf"
    assert found.interval[1] < 0
    assert "TF-IDF is 5.0 points more accurate than fine-tuned MiniLM" in found.text
    assert "40 times faster" in found.text
    assert "The test scores disagree with that choice: logistic" in found.text


def test_an_interval_across_zero_never_calls_them_equal():
    found = verdict(wrong_on(slice(0, 100)), wrong_on(slice(100, 205)))
    assert found.outcome == "unclear"
    assert "cannot tell" in found.text
    assert "equal" not in found.text


def test_failing_to_beat_the_floor_is_said_first_and_unpredicted_labels_are_named():
    found = verdict(wrong_on(slice(0, 490)), wrong_on(slice(500, 995)), "majority")
    assert found.text.startswith("No model clearly beats")
    assert found.text.endswith("never predicts 'yes'.")


def test_one_side_alone_is_not_compared():
    found = verdict(None, wrong_on(slice(0, 100)), "logistic")
    assert (found.outcome, found.difference, found.interval) == ("not-compared", None, None)


@pytest.mark.parametrize(
    ("cheap_mistakes", "cheap_speed", "tolerance", "expected"),
    [
        (slice(0, 104), 1000, None, "cheap"),  # within half a point
        (slice(0, 110), 1000, None, "best"),  # a point behind, on the same rows
        (slice(200, 310), 1000, None, "cheap"),  # a point behind, within the noise of different rows
        (slice(0, 104), 190, None, "best"),  # speeds tie
        (slice(0, 101), 1000, 0, "best"),
        (slice(0, 130), 1000, 0.03, "cheap"),
    ],
)
def test_the_cheapest_of_the_good_enough_is_recommended(cheap_mistakes, cheap_speed, tolerance, expected):
    candidates = [
        Candidate("cheap", wrong_on(cheap_mistakes), cheap_speed),
        Candidate("best", wrong_on(slice(0, 100)), 100),
    ]
    assert recommend(candidates, "accuracy", tolerance) == expected


def test_a_model_that_does_not_beat_the_floor_wins_nothing():
    found = verdict(wrong_on(slice(0, 500)), wrong_on(slice(0, 580)))
    assert (found.outcome, found.interval[0] > 0) == ("unclear", True)


def test_guessing_is_not_learning_though_it_lifts_macro_f1():
    guessing, learning = wrong_on(slice(0, 500)), wrong_on(slice(0, 350))
    assert paired_difference(guessing, MAJORITY.test, "macro_f1").clear
    assert [beats_chance(model, MAJORITY.test, "macro_f1") for model in (guessing, learning)] == [False, True]


def test_seeds_widen_the_interval_by_students_t():
    def seeded(*mistakes):
        predicted = np.concatenate([wrong_on(slice(0, count)).predicted for count in mistakes])
        return replace(wrong_on([]), predicted=predicted, seeds=len(mistakes))

    steady, unsteady = (
        paired_difference(seeded(*m), seeded(150, 150, 150), "accuracy") for m in ([100] * 3, [40, 100, 160])
    )
    assert steady.difference == pytest.approx(unsteady.difference) == 0.05
    assert steady.clear
    assert np.ptp(unsteady.interval) / 2 == pytest.approx(4.30 * 0.06 / 3**0.5, rel=0.15)
