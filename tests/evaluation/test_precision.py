import numpy as np
import pytest

from textverdict.evaluation.precision import HeldOut


def drawn(examples, seed=0):
    """A calibrated model with even confidences from a half: from a threshold t, (1 + t) / 2 are right."""
    random = np.random.default_rng(seed)
    confidence = random.uniform(0.5, 1, examples)
    return HeldOut(confidence, random.random(examples) < confidence, np.arange(examples))


@pytest.mark.parametrize(("examples", "precision"), [(80, 0.8), (300, 0.9), (4000, 0.9), (4000, 0.95)])
def test_the_promise_holds_in_19_runs_of_20_and_is_often_made(examples, precision):
    thresholds = [drawn(examples, seed).threshold(precision) for seed in range(200)]
    made = [threshold for threshold in thresholds if threshold is not None]
    assert sum((1 + threshold) / 2 < precision for threshold in made) <= 10
    assert len(made) > 50


def test_with_many_examples_the_threshold_is_near_the_ideal_one():
    threshold, new = drawn(4000).threshold(0.9), drawn(4000, seed=1)
    accepted = new.confidence >= threshold
    assert new.right[accepted].mean() == pytest.approx(0.9, abs=0.025)
    assert 0.2 < accepted.mean() < 0.7


def test_a_precision_out_of_reach_accepts_nothing():
    blind = HeldOut(drawn(300).confidence, drawn(300, seed=1).right, np.arange(300))
    assert blind.threshold(0.99) is drawn(4000).threshold(1.0) is drawn(0).threshold(0.5) is None


@pytest.mark.parametrize(("texts", "proven"), [(28, False), (29, True)])
def test_29_distinct_texts_without_a_mistake_are_the_fewest_that_prove_90_percent(texts, proven):
    flawless = HeldOut(np.full(2 * texts, 0.97), np.ones(2 * texts, dtype=bool), np.arange(2 * texts) // 2)
    assert flawless.threshold(0.9) == (0.97 if proven else None)


def test_too_few_examples_say_how_many_it_would_take():
    few = HeldOut(np.linspace(0.9, 1, 40), np.ones(40, dtype=bool), np.arange(40))
    assert few.threshold(0.99) is None
    assert 299 <= few.examples_needed(0.99) <= 450
    assert HeldOut(few.confidence, np.arange(40) % 2 > 0, few.texts).examples_needed(0.99) is None
