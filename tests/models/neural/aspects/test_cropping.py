"""Over-long texts lose whole words, the farthest from the aspect first."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from textverdict.data.dataset import Aspect, Item
from textverdict.models.neural.aspects.inputs import AspectBatch, Preprocessor
from textverdict.models.neural.encoder.network import load_tokenizer
from textverdict.runtime.hub import fetch_encoder


@pytest.fixture(scope="module")
def tokenizer(tiny_encoder):
    return load_tokenizer(fetch_encoder(str(tiny_encoder)))


def crop(marked, limit, tokenizer=None):
    """The aspect stands between two bars."""
    before, aspect, after = marked.split("|")
    item = Item(before + aspect + after, (Aspect(len(before), len(before) + len(aspect)),))
    return Preprocessor(limit, tokenizer).examples([item])[0]


@pytest.mark.parametrize(
    ("marked", "kept", "aspect", "truncated"),
    [
        ("a b |C| d e", "a b c d e", "c", False),
        ("a b c d |e| f g h i", "c d e f g", "e", True),
        ("|a| b c d e f g", "a b c d e", "a", True),
        ("a b c d e |f g|", "c d e f g", "f g", True),
        ("a |b c d e f g h| i", "b c d e f", "b c d e f", True),
        ("un|break|able", "un break able", "break", False),
        ("\ufeff|soup| ❤\ufe0f\x00", "soup ❤", "soup", False),
    ],
)
def test_the_nearest_words_stay(marked, kept, aspect, truncated):
    example = crop(marked, 5)
    assert example.words == kept.split()
    assert example.words[example.start : example.end] == aspect.split()
    assert example.truncated == truncated


def test_a_pair_has_room_for_its_special_tokens_and_the_aspect_twice(tokenizer):
    # 16 tokens, less 3 special ones and twice 3 for xyz, leave 7.
    example = crop("the " * 20 + "|xyz|" + " is" * 20, 16, tokenizer)
    assert example.words == ["the"] * 4 + ["xyz"] + ["is"] * 3


_words = st.lists(st.sampled_from(["the", "soup", "xyz", "q" * 40, "😀", ","]), max_size=30)


@given(before=_words, aspect=_words.filter(bool), after=_words, limit=st.integers(16, 40))
def test_any_text_fits_and_keeps_the_start_of_its_aspect(tokenizer, before, aspect, after, limit):
    example = crop(f"{' '.join(before)} |{' '.join(aspect)}| {' '.join(after)}", limit, tokenizer)
    assert len(AspectBatch([example], tokenizer, None, torch.device("cpu")).pairs[0]) <= limit
    assert example.start < example.end
    assert example.words[: example.start] == before[len(before) - example.start :]
    assert example.words[example.start :] == (aspect + after)[: len(example.words) - example.start]
    assert example.truncated == (example.words != before + aspect + after)
