from itertools import pairwise

import pytest

from textverdict.language.sentences import sentence_around, sentence_starts


@pytest.mark.parametrize(
    "marked",
    [
        "Great soup. |Slow staff! |Why? |no idea",
        "It costs $3.50 at shop.example.org today.",
        "Dr. Lee and J. Smith, e.g. the owners, came.",
        'He said "never again." |We agreed.',
        "Good screen.|The battery is not.",
        "Well... not really... |Anyway.",
        "Pros\n|Light\n\n|and cheap, though this line\nis only wrapped",
        "One<br /><br />|two".replace("/><", "/>|<"),
        "房间很好。|服务很差！|不会再来",
        "",
    ],
)
def test_sentences_start_at_the_bars(marked):
    text = marked.replace("|", "")
    assert "|".join(text[start:end] for start, end in pairwise([*sentence_starts(text), len(text)])) == marked


def test_a_span_is_shown_in_its_own_sentence():
    text = "Nice room.   The bed sags.  Bye."
    start, end = sentence_around(text, sentence_starts(text), (17, 20))
    assert text[start:end] == "The bed sags."
