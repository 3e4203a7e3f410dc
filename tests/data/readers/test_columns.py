import pytest
from data.readers.samples import ROWS, TEXTS, delimited, with_columns

from textverdict.data.dataset import Columns
from textverdict.data.readers import ReadOptions, read_dataset
from textverdict.errors import InputError

NUMBERS = list(range(101, 109))
MOODS = ["glad", "cross"]
SHOPS = ["north", "north", "south", "south"]


@pytest.mark.parametrize(
    ("columns", "label"),
    [
        ({"id": NUMBERS, "keyword": SHOPS, "location": ["", "Leeds"], "target": [1, 0]}, "target"),
        ({"when": ["1/3/2024", "2/3/2024"], "shop_id": [1, 1, 2], "mood": MOODS}, "mood"),
        ({"seen": ["Mon Apr 06 22:19:45 PDT 2009", "3 May 2021"], "year": [2020, 2021], "x": MOODS}, "x"),
        ({"ref": [f"T-{n}" for n in NUMBERS], "source": ["web"], "mood": MOODS}, "mood"),
        ({"author": SHOPS, "mood": MOODS}, "mood"),
        ({"shop": SHOPS, "Sentiment": MOODS}, "Sentiment"),
        ({"category": SHOPS, "label": MOODS}, "label"),
        (
            {"shop_sentiment": MOODS, "shop_sentiment_confidence": [1, 0.5, 1], "shop": SHOPS},
            "shop_sentiment",
        ),
        ({"category_id": [0, 1], "category": MOODS}, "category"),
        ({"Class Index": [1, 2]}, "Class Index"),
        ({"liked": [1, 0], "verified": [1, 1, 0]}, "liked"),
        ({"aspect": ["price", "service"], "polarity": MOODS}, "polarity"),
        ({"sentiment": MOODS, "selected_text": [text[:12] for text in TEXTS]}, "sentiment"),
    ],
)
def test_the_label_is_found_among_other_columns(write, columns, label):
    dataset = read_dataset(write(with_columns(**columns)))
    assert (dataset.task, dataset.source.columns) == ("text", Columns(("text",), (label,)))
    assert f"Columns: text 'text'; label '{label}'." in dataset.source.notices


@pytest.mark.parametrize(
    "names", [("shop", "mood"), ("rating", "sentiment"), ("Stars", "Class Name"), ("label_a", "label_b")]
)
def test_two_possible_labels_are_both_named(write, names):
    path = write(with_columns(**dict(zip(names, (SHOPS, MOODS), strict=True))))
    with pytest.raises(InputError, match=f"'{names[0]}', '{names[1]}'.*--label-column"):
        read_dataset(path)
    for choice in (names[1].upper(), "3"):
        assert read_dataset(path, ReadOptions(label_column=choice)).labels == ("cross", "glad")


def test_a_file_sorted_by_label_is_judged_as_a_whole(write):
    rows = [(n, f"Night {n} was much the same", "glad" if n < 9000 else "cross") for n in range(10_000)]
    assert read_dataset(write(delimited(rows))).label_counts == {"cross": 1000, "glad": 9000}


def test_unused_prose_is_named_and_can_be_joined(write):
    link = "https://example.org/a/very/long/address/that/is/longer/than/any/text/"
    rows = [(f"{link}{n}", f"On night {n}", *row) for n, row in enumerate(ROWS)]
    path = write(delimited([("Seite", "Betreff", "Meinung", "Urteil"), *rows]))
    dataset = read_dataset(path)
    assert dataset.texts == TEXTS
    assert "Prose in 'Betreff' is not used" in dataset.source.notices[-1]
    assert read_dataset(path, ReadOptions(("Betreff", "3"))).texts[0] == f"On night 0\n{TEXTS[0]}"


def test_remembered_columns_come_first_but_are_not_required(write):
    path = write(with_columns(shop=SHOPS, label=MOODS))
    assert read_dataset(path, ReadOptions(remembered=Columns(("text",), ("Shop",)))).labels == (
        "north",
        "south",
    )
    assert read_dataset(path, ReadOptions(remembered=Columns(("body",), ("y",)))).labels == ("cross", "glad")


def test_a_keyword_does_not_stand_in_for_a_missing_label(write):
    path = write(with_columns(id=NUMBERS, keyword=SHOPS))
    assert "'keyword' was taken for the label" in read_dataset(path).source.warnings[0]
    with pytest.raises(InputError, match="no column of labels"):
        read_dataset(path, ReadOptions(remembered=Columns(("text",), ("target",))))


def test_a_file_that_is_only_partly_labelled(write):
    rows = [(f"Night {n} was dry", SHOPS[n % 4], MOODS[n % 2] if n < 10 else "") for n in range(100)]
    dataset = read_dataset(write(delimited([("text", "shop", "sentiment"), *rows])))
    assert (dataset.labels, len(dataset.source.skipped)) == (("cross", "glad"), 90)


@pytest.mark.parametrize("full", ["shop", "category"])
def test_a_mostly_blank_column_could_be_the_label(write, full):
    rows = [(f"Night {n} was dry", SHOPS[n % 4], MOODS[n % 2] if n < 8 else "") for n in range(150)]
    with pytest.raises(InputError, match=f"(?=.*'{full}')(?=.*'mine').*--label-column"):
        read_dataset(write(delimited([("text", full, "mine"), *rows])))


@pytest.mark.parametrize("flags", [["verified"], ["labels.seen"], ["labels.seen", "labels.kept"], "abc"])
def test_a_rating_and_flags_are_both_named(write, flags):
    path = write(with_columns(rating=[1, 5, 3], **{name: [True, False] for name in flags}))
    with pytest.raises(InputError, match=f"(?=.*'rating')(?=.*'{flags[0]}')"):
        read_dataset(path)


def test_groups(write):
    dataset = read_dataset(
        write(with_columns(who=["ann", "", "bo", ""], x=MOODS)), ReadOptions(group_column="who")
    )
    assert dataset.groups[0] == dataset.groups[4] == "ann"
    assert len(set(dataset.groups)) == 6


@pytest.mark.parametrize(
    "times",
    [
        ["2024-02-01T10:00:00+02:00", "2024-02-01T09:00:00Z"],
        ["28/01/2024", "03/02/2024"],
        ["1/28/24 11:00 AM", "1/28/24 1:00 PM"],
        ["30 Dec 2023", "2 January 2024"],
        ["2023/12/30", "2024/1/2"],
        ["Thu Apr 30 22:19:45 +0000 2009", "Fri May 01 08:00:00 +0000 2009"],
        [9, 10.5],
    ],
)
def test_times_grow_with_time(write, times):
    dataset = read_dataset(write(with_columns(when=times, mood=MOODS)), ReadOptions(time_column="when"))
    assert dataset.times[0] < dataset.times[1]


@pytest.mark.parametrize(
    ("times", "words"),
    [(["01/02/2024", "02/01/2024"], "day or the month"), (["2024-01-02", "soon"], "'soon'")],
)
def test_unclear_times_are_refused(write, times, words):
    with pytest.raises(InputError, match=words):
        read_dataset(write(with_columns(when=times, mood=MOODS)), ReadOptions(time_column="when"))
