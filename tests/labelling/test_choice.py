import numpy as np

from textverdict.labelling.choice import choose_rows


def test_chosen_rows_are_doubtful_and_one_of_each_kind():
    random = np.random.default_rng(0)
    kinds = np.repeat(np.arange(6), 30)
    vectors = np.eye(6)[kinds] + 0.02 * random.normal(size=(180, 6))
    first = np.where(kinds < 4, random.uniform(0.5, 0.6, 180), 0.99)
    chosen = choose_rows(np.column_stack([first, 1 - first]), vectors, 4)
    assert sorted(kinds[chosen]) == [0, 1, 2, 3]


def test_no_row_is_chosen_twice_even_where_all_are_alike():
    assert len(set(choose_rows(np.full((9, 2), 0.5), np.ones((9, 3)), 5))) == 5
    assert len(choose_rows(np.full((3, 2), 0.5), np.ones((3, 3)), 5)) == 3


def test_a_kind_that_is_labelled_already_waits():
    kinds = np.repeat(np.arange(4), 20)
    vectors = np.eye(4)[kinds] + 0.02 * np.random.default_rng(0).normal(size=(80, 4))
    chosen = choose_rows(np.full((80, 2), 0.5), vectors, 2, labelled=np.eye(4)[[0, 2]])
    assert sorted(kinds[chosen]) == [1, 3]
