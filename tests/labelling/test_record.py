import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textverdict.errors import InputError
from textverdict.labelling.record import Answer, Event, Header, Record

STORED = Path(__file__).with_name("format-1.jsonl").read_bytes()
NAMES, TEXTS = st.sampled_from("abc"), st.sampled_from(["one", "ONE", "two\nlines", "half \ud83d"])
EVENTS = st.one_of(
    st.builds(lambda t, n: Event("answer", (Answer(t, n and (n,)),)), TEXTS, st.none() | NAMES),
    st.builds(lambda n: Event("add", names=(n,)), NAMES),
    st.permutations("abc").map(lambda names: Event("rename", names=tuple(names[:2]))),
)


def opened(folder, content):
    (folder / "answers.jsonl").write_bytes(content)
    return Record(folder)


def summary(record):
    return list(record.state.labels), list(record.state.answers.items())


def test_the_first_format_opens_for_good(tmp_path):
    state = opened(tmp_path, STORED).state
    assert list(state.described().items()) == [("bad", ""), ("good", ""), ("spare", "anything else")]
    assert {key: (answer.labels, answer.random) for key, answer in state.answers.items()} == {
        "the bed is poor": (("bad",), False),
        "the soup is lovely": (("good",), False),
        "the room is great": (("good",), True),
        "the price is usual": (None, False),
        "the camera is broken": (("bad",), False),
    }


@given(st.lists(EVENTS, max_size=8), EVENTS)
def test_reopening_gives_the_same_state_and_undo_the_one_before(events, last):
    with tempfile.TemporaryDirectory() as folder:
        record = Record.create(Path(folder), Header("text", ("text",), "label", 0))
        for event in events:
            record.append(event)
        before = summary(record)
        record.append(last)
        assert summary(Record(Path(folder))) == summary(record)
        record.append(Event("undo", undoes=record.events[-1].number))
        assert summary(Record(Path(folder))) == summary(record) == before


@pytest.mark.parametrize(("cut", "kept"), [(1, 11), (2, 10), (60, 10)])
def test_a_line_cut_short_costs_no_other(tmp_path, cut, kept):
    opened(tmp_path, STORED[:-cut]).append(Event("add", names=("new",)))
    record = Record(tmp_path)
    assert (len(record.events), record.state.labels[-1]) == (kept + 1, "new")


def test_a_failed_write_changes_nothing(tmp_path, monkeypatch):
    record = opened(tmp_path, STORED)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("os.fsync", lambda _: 1 / 0)
        record.append(Event("add", names=("never confirmed",)))
    record.append(Event("add", names=("new",)))
    assert Record(tmp_path).state.labels == record.state.labels == ["bad", "good", "spare", "new"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format_version": 1', b'"format_version": 2', "newer textverdict"),
        (b'"kind": "start"', b"???", "line 5, is damaged"),
        (b'["nice", "good"]', b'["nice"]', "line 10, is damaged"),
    ],
)
def test_a_record_that_cannot_be_read_says_why(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, STORED.replace(old, new))
