import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textverdict.language.printable import printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[31mred", r"\x1b[31mred"),
        ("a\tb\r\n", r"a\tb\r\n"),
        ("\x00\x7f\x9b", r"\x00\x7f\x9b"),
        ("abc\u202edef\u2066", r"abc\u202edef\u2066"),
        ("cut \ud83d", r"cut \ud83d"),
    ],
)
def test_control_characters_become_escapes(text, shown):
    assert printable(text) == shown


def test_ordinary_text_is_untouched():
    text = "café 很好 می\u200cروم 👩\u200d💻 C:\\new"
    assert printable(text) == text


def test_newlines_can_be_kept_but_a_lone_return_is_not():
    assert printable("a\nb\r\nc\rd", keep_newlines=True) == "a\nb\nc\\rd"


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(categories=["Cc", "Cs", "Zl", "Zp", "Ll"])))
def test_nothing_unprintable_is_left(text):
    assert not {unicodedata.category(character) for character in printable(text)} & {"Cc", "Cs", "Zl", "Zp"}
