import json
from dataclasses import asdict

from hypothesis import example, given, settings
from hypothesis import strategies as st

from textverdict.data.audit import Lengths, audit
from textverdict.data.dataset import Aspect, Dataset, text_key
from textverdict.data.repeats import first_rows, key_hashes


def labelled(**counts):
    labels = [label for label, count in counts.items() for _ in range(count)]
    return Dataset("text", [f"this is text {row}" for row in range(len(labels))], labels)


def warning(report, start):
    (found,) = [text for text in report.warnings if text.startswith(start)]
    return found


def test_clean_data_has_no_warnings_and_turns_into_json():
    assert json.loads(json.dumps(asdict(audit(labelled(a=10, b=99))))) == {
        "lengths": {"min": 4, "median": 4, "p95": 4, "max": 4, "estimated": False},
        "language": {"code": "en", "name": "English", "script": "Latin", "spaced": True, "foreign_share": 0},
        "repeated_texts": 0,
        "conflicting_texts": 0,
        "test_overlap": None,
        "warnings": [],
    }


def test_no_rows():
    report = audit(Dataset("text", [], []), Dataset("text", [], []))
    assert (report.lengths, report.test_overlap, report.warnings) == (Lengths(0, 0, 0, 0), 0, ())


def test_lengths_count_words_and_ideographs_but_not_punctuation():
    texts = ["word, " * words for words in range(1, 101)]
    assert audit(Dataset("text", texts, ["a"] * 100)).lengths == Lengths(1, 50, 95, 100)
    assert audit(Dataset("text", ["房间很好。"], ["a"])).lengths.max == 4


def test_sampled_lengths_still_find_the_extremes():
    texts = ["word " * 50] * 20_000 + ["one", "word " * 900]
    assert audit(Dataset("text", texts, ["a"] * len(texts))).lengths == Lengths(
        1, 50, 50, 900, estimated=True
    )


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.text("sSßkK\u212aÿ \t\n\x1c\x00\xa0\u3000\ud83d", max_size=4), max_size=30))
@example(["Straße", "STRASSE", " a  b\n", "A\xa0B", "ab", "", " "] * 300)
def test_equal_texts_are_those_with_equal_keys(texts):
    keys = [text_key(text) for text in texts]
    assert first_rows(key_hashes(texts)).tolist() == [keys.index(key) for key in keys]


def test_repeats_and_conflicts_are_counted_and_placed():
    texts = ["Good", "bad", "good ", "BAD", "so  so", "GOOD"]
    report = audit(Dataset("text", texts, list("pnpppp"), places=[2, 3, 5, 6, 7, 8]))
    assert (report.repeated_texts, report.conflicting_texts) == (3, 1)
    assert "3 of 6 rows (row 5 repeats row 2, row 6 repeats row 3, row 8 repeats row 2)" in warning(
        report, "Repeated"
    )
    assert "1 text labelled in more than one way (row 3 against row 6)" in warning(report, "Conflicting")


def test_places_may_be_files_and_long_lists_are_cut():
    report = audit(Dataset("text", ["x"] * 6, ["a"] * 6, places=[f"a/{n}.txt" for n in range(6)]))
    assert "a/3.txt repeats a/0.txt, and 2 more" in warning(report, "Repeated")


def test_the_order_of_a_set_of_labels_is_no_conflict():
    targets = [("a", "b"), ("b", "a"), ("a",), ()]
    assert audit(Dataset("multilabel", ["x", "x", "y", "y"], targets)).conflicting_texts == 1


def test_aspects_conflict_only_on_the_same_span():
    rows = [
        ("tea good, tea bad", (Aspect(0, 3, "pos"),)),
        ("tea good, tea bad", (Aspect(10, 13, "neg"), Aspect(0, 3))),
        ("nice view", (Aspect(5, 9, "pos"),)),
        (" Nice  view", (Aspect(7, 11, "neg"),)),
        ("the bed", (Aspect(4, 7, "pos"), Aspect(4, 7, "neg"))),
    ]
    report = audit(Dataset("aspect", *zip(*rows, strict=True)))
    assert report.conflicting_texts == 2
    assert "(row 3 against row 4, within row 5)" in warning(report, "Conflicting")


def test_rare_and_skewed_labels():
    report = audit(labelled(common=90, rare=9, fine=10))
    assert "1 label with fewer than 10 examples ('rare': 9)" in warning(report, "Too rare")
    assert "'common' has 90 examples and 'rare' has 9" in warning(report, "Skewed")


def test_overlap_and_unseen_labels():
    train = labelled(a=10, b=10)
    test = Dataset("text", ["new", "THIS is text 3", "this is text 3"], ["c", "a", "a"], places=[2, 3, 4])
    report = audit(train, test)
    assert report.test_overlap == 2
    assert "2 of 3 (in the test set, row 3, row 4)" in warning(report, "Test texts")
    assert "1 label ('c': 1)" in warning(report, "Only in the test set")
    assert audit(Dataset("text", train.texts, train.targets, test=test)) == report


def test_warnings_hold_no_control_characters():
    assert r"'\x1b[2J': 1" in warning(audit(Dataset("text", ["x"], ["\x1b[2J"])), "Too rare")


def test_no_other_character_folds_to_a_letter_of_the_outline():
    from textverdict.data.repeats import _OUTLINE

    folded = "".join(map(chr, range(128, 0x110000))).casefold()
    assert not set(folded.encode("ascii", "ignore")) & set(_OUTLINE)
