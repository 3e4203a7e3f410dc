import pytest
from data.readers.samples import TABLE, skipped, with_columns

from textverdict.data.readers import ReadOptions, align_labels, from_lists, read_dataset, require_trainable
from textverdict.errors import InputError


@pytest.mark.parametrize(
    ("cells", "targets"),
    [
        (["1", "1.0", "1,0", "0"], ["1", "1", "1", "0"]),
        (["None", "NA", "null", "nan"], None),
        (["007", "7", "1.1", "1.10"], None),
        (["4,5", "3,5", "4", "5", "3"], None),
        (["4,27", "3", "5"], None),
        (["Food, drink", "Travel", "Health"], None),
        (["[urgent]", "[routine]"], None),
        (["Home|Beds", "Home|Lamps", "Toys|Cars"], None),
        (["C#", "C", "F#", "F"], None),
        (["[0]", "[1]", "[0, 1]"], [("0",), ("1",), ("0", "1")]),
        (['["a"]', '["b"]'], ["a", "b"]),
        (["4,27", "4", "27"], [("4", "27"), ("4",), ("27",)]),
        (["a; b", "a", "b"], [("a", "b"), ("a",), ("b",)]),
        (["a|b", "b|c", "c|a", "a|d"], [("a", "b"), ("b", "c"), ("c", "a"), ("a", "d")]),
        (["['a', 'b']", "[]", '["b", "b"]'], [("a", "b"), (), ("b",)]),
        (["['a' 'b']", "['a']"], [("a", "b"), ("a",)]),
        (["[a, b]", "[a]"], [("a", "b"), ("a",)]),
        (["[0, 2]", "[1.0]"], [("0", "2"), ("1",)]),
    ],
)
def test_label_cells(write, cells, targets):
    dataset = read_dataset(write(with_columns(label=cells)))
    assert dataset.targets[: len(cells)] == (targets or cells)
    assert dataset.task == ("text" if isinstance(dataset.targets[0], str) else "multilabel")


@pytest.mark.parametrize(
    "cells",
    [
        ["[1, 0, 1]", "[0, 1, 0]"],
        ["[1. 0.]", "[0. 1.]"],
        ["1,0,1", "0,0,1"],
        ["(True, False)", "(True, True)"],
    ],
)
def test_lists_of_zeros_and_ones_are_refused(write, cells):
    with pytest.raises(InputError, match="no names"):
        read_dataset(write(with_columns(labels=cells)))


def test_names_joined_by_blanks_are_split_only_on_request(write):
    path = write(with_columns(label=["wet cold", "wet", "cold"]))
    assert "--task multilabel" in read_dataset(path).source.warnings[0]
    assert read_dataset(path, ReadOptions(task="multilabel")).targets[0] == ("wet", "cold")


def test_case_is_merged_to_the_commonest_spelling(write):
    dataset = read_dataset(write(with_columns(label=["GOOD", " Good", "Good ", "bad"])))
    assert dataset.label_counts == {"Good": 6, "bad": 2}
    assert "'GOOD' as 'Good'" in dataset.source.warnings[0]


def test_flag_columns(write):
    one_hot = read_dataset(write(with_columns(good=[1, 0], bad=[0, 1])))
    assert one_hot.targets[:2] == ["good", "bad"]
    path = write(with_columns(id=range(8), wet=[1, 1, 0, 0], cold=["TRUE", "FALSE"], torn=[0]))
    assert read_dataset(path).targets[:4] == [("wet", "cold"), ("wet",), ("cold",), ()]
    assert read_dataset(path, ReadOptions(label_column="wet,5")).labels == ("wet",)
    with pytest.raises(InputError, match="--task multilabel"):
        read_dataset(path, ReadOptions(task="text"))


def test_a_slip_in_a_flag_column_costs_its_row(write):
    dataset = read_dataset(write(with_columns(wet=[1, 1, 0, 0, 1, 0, 1, "?"], cold=[1, 0])))
    assert (dataset.task, len(dataset), skipped(dataset)[0][0]) == ("multilabel", 7, "row 9")


def test_a_total_is_no_example(write):
    dataset = read_dataset(write(with_columns(stars=[1, 5]) + "Total,24\n"))
    assert (dataset.labels, skipped(dataset)[0][0]) == (("1", "5"), "row 10")


def test_a_given_task_is_followed(write):
    assert read_dataset(write(TABLE), ReadOptions(task="multilabel")).targets[0] == ("good",)
    assert (
        read_dataset(write(with_columns(label=["a;b", "a", "b"])), ReadOptions(task="text")).targets[0]
        == "a;b"
    )


@pytest.mark.parametrize(
    ("cells", "words"),
    [(["kept"], "only the label 'kept'"), ([n / 7 for n in range(8)], "measurement"), ("abcdefgh", "an id")],
)
def test_untrainable_labels_are_read_but_refused_for_training(write, cells, words):
    dataset = read_dataset(write(with_columns(label=cells)))
    with pytest.raises(InputError, match=words):
        require_trainable(dataset)


def test_test_labels_are_spelt_as_in_training():
    aligned = align_labels(from_lists(["a", "b", "c", "d"], ["GOOD", "1.0", "odd", "good"]), ["good", "1"])
    assert aligned.targets == ["good", "1", "odd", "good"]
    assert "'GOOD' as 'good'" in aligned.source.warnings[0]
    assert "'odd'" in aligned.source.warnings[1]
    assert align_labels(from_lists(["a"], [["A", "a"]]), ["a"]).targets == [("a",)]


def test_from_lists_only_makes_strings():
    assert from_lists(["a", ""], [1.0, " B"]).targets == ["1.0", " B"]
    assert from_lists(["a", "b"], [{2, 1}, []]).targets == [("1", "2"), ()]
    for texts, labels in ((["a"], [1, 2]), ([None], [1]), (["a"], [None]), ("ab", "ab")):
        with pytest.raises(InputError):
            from_lists(texts, labels)
