import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from textverdict.data.dataset import Dataset
from textverdict.evaluation.calibration import calibrate, softmax, unbiased_decisions
from textverdict.evaluation.scores import Answers, default_metric, score

LABELS = ("a", "b", "c", "d")


def texts(count):
    return [f"text {number}" for number in range(count)]


@given(
    st.lists(
        st.tuples(st.sampled_from([*LABELS, "unseen"]), st.sampled_from(LABELS)), min_size=1, max_size=40
    )
)
@pytest.mark.filterwarnings("ignore")
def test_single_label_scores_equal_scikit_learns(pairs):
    gold, predicted = (list(side) for side in zip(*pairs, strict=True))
    answers = Answers.blank(Dataset("text", texts(len(gold)), gold), LABELS)
    scores = score(answers.answered(np.array(predicted)[:, None] == np.array(LABELS)))
    labels = list(scores.confusion.labels)
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(gold, predicted))
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(gold, predicted, average="macro"))
    assert scores.confusion.matrix == metrics.confusion_matrix(gold, predicted, labels=labels).tolist()
    expected = metrics.precision_recall_fscore_support(gold, predicted, labels=labels, zero_division=0)
    ours = [[row.precision, row.recall, row.f1, row.support] for row in scores.per_label.values()]
    np.testing.assert_allclose(ours, np.transpose(expected))


def test_multilabel_scores_equal_scikit_learns():
    gold, predicted = np.random.default_rng(0).random((2, 60, 4)) < 0.3
    data = Dataset("multilabel", texts(60), [tuple(np.array(LABELS)[row].tolist()) for row in gold])
    scores = score(Answers.blank(data, LABELS).answered(predicted))
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(gold, predicted))
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(gold, predicted, average="macro"))
    assert scores.micro_f1 == pytest.approx(metrics.f1_score(gold, predicted, average="micro"))
    assert scores.confusion.matrix == metrics.multilabel_confusion_matrix(gold, predicted).tolist()


def test_several_models_on_one_test_set_are_averaged_and_add_no_rows():
    answers = Answers.blank(Dataset("text", texts(4), list("aabb")), "ab")
    scores = score(answers.answered(answers.gold, answers.gold[[0, 2, 0, 3]]), np.array([0, 1, 1, 0], bool))
    assert (scores.examples, scores.accuracy) == (4, 0.75)
    assert scores.confusion.matrix == [[1.5, 0.5], [0.5, 1.5]]
    assert (scores.without_overlap.examples, scores.without_overlap.accuracy) == (2, 1.0)


@pytest.mark.parametrize(("common", "metric"), [(19, "accuracy"), (20, "macro_f1")])
def test_the_metric_turns_to_macro_f1_at_ten_to_one(common, metric):
    assert default_metric(Dataset("text", texts(common + 2), ["a"] * common + ["b"] * 2)) == metric


def drawn(count, seed=0):
    """True logits, and labels drawn from them."""
    random = np.random.default_rng(seed)
    logits = random.normal(0, 2, (count, 3))
    return logits, np.array([random.multinomial(1, row) for row in softmax(logits)], dtype=bool)


def test_calibration_undoes_overconfidence():
    logits, gold = drawn(4000)
    assert calibrate(5 * logits, gold, multilabel=False, metric="accuracy").scale == pytest.approx(
        0.2, rel=0.07
    )


def test_a_flawless_validation_set_does_not_make_a_model_certain():
    gold = np.eye(2, dtype=bool).repeat(10, axis=0)
    calibration = calibrate(gold * 1.0, gold, multilabel=False, metric="accuracy")
    assert 0.95 < calibration.probabilities(gold * 1.0).max() < 0.99


def test_a_rows_own_labels_do_not_set_the_thresholds_that_judge_it():
    random = np.random.default_rng(0)
    logits, groups = random.normal(size=(200, 3)), np.arange(200)
    gold = logits + random.normal(size=logits.shape) > 0.5
    calibration = calibrate(logits, gold, multilabel=True, metric="macro_f1")
    own = groups % 5 == 0
    before, after = (
        unbiased_decisions(calibration, calibration.probabilities(logits), labels, groups, "macro_f1")
        for labels in (gold, gold ^ own[:, None])
    )
    assert (before[own] == after[own]).all()
    assert (before[~own] != after[~own]).any()
