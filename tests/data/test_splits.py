import random
from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest
import toy
from hypothesis import given, reject
from hypothesis import strategies as st

from textverdict.data.dataset import Aspect, Dataset, text_key
from textverdict.data.splits import plan_splits
from textverdict.errors import InputError


def numbered(labels, **more):
    return Dataset(
        "text", [f"text {row}" for row in range(len(labels))], labels, places=range(len(labels)), **more
    )


@given(
    st.lists(
        st.tuples(st.integers(0, 60), st.booleans(), st.sampled_from("aabc"), st.integers(0, 200)),
        min_size=2,
        max_size=80,
    ),
    st.sampled_from([None, 1, 2, 5]),
    st.integers(0, 9),
)
def test_every_row_has_one_job_and_equal_texts_and_groups_stay_together(rows, folds, seed):
    texts = [f"TEXT  {number}" if shouted else f"text {number}" for number, shouted, _, _ in rows]
    data = Dataset(
        "text", texts, [row[2] for row in rows], places=range(len(rows)), groups=[str(row[3]) for row in rows]
    )
    try:
        plan = plan_splits(data, folds=folds, seed=seed)
    except InputError:
        reject()
    for split in plan.splits:
        parts = (split.train, split.validation, split.test)
        assert sorted(place for part in parts for place in part.places) == list(data.places)
        assert len(split.train) and len(split.test)
        for one, other in combinations(parts, 2):
            assert not set(map(text_key, one.texts)) & set(map(text_key, other.texts))
            assert not set(one.groups) & set(other.groups)
    tested, validated = (
        Counter(place for split in plan.splits for place in getattr(split, job).places)
        for job in ("test", "validation")
    )
    assert max(validated.values(), default=1) == 1
    assert plan.design == "holdout" or tested == Counter(data.places)


def test_a_holdout_is_stratified_seeded_and_shuffled():
    data = numbered(["a"] * 2400 + ["b"] * 599 + ["rare"])
    (split,) = plan_splits(data).splits
    assert split.test.label_counts == pytest.approx({"a": 480, "b": 120}, abs=1)
    assert split.validation.label_counts == pytest.approx({"a": 240, "b": 60}, abs=1)
    assert "rare" in split.train.targets
    assert 5 < split.train.targets[:100].count("b") < 35
    assert (
        plan_splits(data).splits[0].test.places
        == split.test.places
        != plan_splits(data, seed=1).splits[0].test.places
    )


@pytest.mark.parametrize(("rows", "design"), [(999, "out-of-fold"), (1000, "holdout")])
def test_small_data_is_cross_validated(rows, design):
    assert plan_splits(numbered((["a", "b"] * 500)[:rows])).design == design


def test_with_a_test_set_it_stays_whole_and_each_fold_validates_once():
    data, test = numbered(["a", "b"] * 30), numbered(["a", "b"])
    assert plan_splits(data, test=test).design == "holdout"
    plan = plan_splits(data, test=test, folds=3)
    assert all(split.test is test and len(split.train) == 40 for split in plan.splits)
    assert sorted(place for split in plan.splits for place in split.validation.places) == list(range(60))


def test_the_newest_rows_validate_and_test():
    data = numbered(["a", "b"] * 50, times=[row * 37 % 100 for row in range(100)])
    (split,) = plan_splits(data).splits
    assert [sorted(part.times) for part in (split.validation, split.test)] == [
        list(range(60, 80)),
        list(range(80, 100)),
    ]
    with pytest.raises(InputError, match="--folds and --time-column"):
        plan_splits(data, folds=3)


def test_only_the_papers_protocol_parts_a_sentences_aspects():
    data = toy.dataset("aspect", toy.FRAMES)
    data = replace(data, targets=[(*row, Aspect(0, 1, "good")) for row in data.targets])
    grouped, paper = (
        plan_splits(data, test=data, folds=folds, protocol=name)
        for name, folds in (("grouped", 10), ("paper", None))
    )
    assert not any(set(split.train.texts) & set(split.validation.texts) for split in grouped.splits)
    assert all(set(split.train.texts) & set(split.validation.texts) for split in paper.splits)
    assert sorted(split.validation.examples for split in paper.splits) == [19] * 8 + [20] * 2


@pytest.mark.parametrize(("rows", "labels"), [(1200, 2), (3000, 10), (10_000, 77)])
def test_nearly_every_row_stays_on_its_side_when_the_file_grows_and_is_sorted(rows, labels):
    draw = random.Random(0)
    grown = numbered([str(draw.randrange(labels)) for _ in range(int(rows * 1.05))])

    def sides(data):
        (split,) = plan_splits(data).splits
        return {(place, side) for side, part in vars(split).items() for place in part.places}

    before, after = sides(grown.take(range(rows))), sides(grown.take(reversed(range(len(grown)))))
    assert len(before & after) >= 0.98 * rows


def test_no_label_goes_wholly_to_the_test_set():
    data = Dataset("text", ["yes", "no"] * 20, ["a", "b"] * 20)
    with pytest.raises(InputError, match="only one text for each label"):
        plan_splits(data)
    (split,) = plan_splits(replace(data, texts=["yes", "no", "yes", "never"] * 10), folds=1).splits
    assert (split.train.labels, split.test.labels) == (("a", "b"), ("b",))
