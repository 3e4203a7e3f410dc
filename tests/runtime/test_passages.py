from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from textverdict.runtime.passages import cut_passages, passage_of
from textverdict.runtime.tags import BEGINS, INSIDE, OUTSIDE, best_runs, tags_of
from textverdict.runtime.tokens import EncoderTokenizer

TEXTS = st.lists(
    st.sampled_from(
        ["the ", "soup", "Screen", " ", ". ", "\n", "é", "😀", "很好", "\ud83d", ",", "x" * 40, "\u00a0"]
    ),
    max_size=150,
).map("".join)


def tokenizer(kind):
    model, trainer, splitting = {
        "wordpiece": (
            models.WordPiece(unk_token="?"),
            trainers.WordPieceTrainer,
            pre_tokenizers.BertPreTokenizer(),
        ),
        "bytes": (models.BPE(), trainers.BpeTrainer, pre_tokenizers.ByteLevel(add_prefix_space=False)),
        "metaspace": (models.BPE(unk_token="?"), trainers.BpeTrainer, pre_tokenizers.Metaspace()),
    }[kind]
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = splitting
    alphabet = pre_tokenizers.ByteLevel.alphabet() if kind == "bytes" else []
    tokenizer.train_from_iterator(
        [" a b the soup, the scr een x é 很 好."],
        trainer(special_tokens=["<s>", "</s>", "?"], initial_alphabet=alphabet, show_progress=False),
    )
    tokenizer.post_processor = processors.RobertaProcessing(
        ("</s>", 1), ("<s>", 0), trim_offsets=kind == "bytes", add_prefix_space=False
    )
    return EncoderTokenizer(tokenizer, 2)


SPLITTERS = {kind: tokenizer(kind) for kind in ("wordpiece", "bytes", "metaspace")}


@pytest.mark.parametrize("kind", SPLITTERS)
@given(TEXTS, st.integers(16, 80))
def test_passages_fit_and_answer_for_every_character_once(kind, text, limit):
    (passages,) = cut_passages(SPLITTERS[kind], [text], limit)
    words = [(number, p.words[word]) for number, p in enumerate(passages) for word in p.own]
    assert all(len(passage.tokens) <= limit for passage in passages)
    assert all(before[1] <= after[0] for (_, before), (_, after) in pairwise(words))
    assert "".join(text[start:end] for _, (start, end) in words).replace("\ud83d", "") == "".join(
        text.replace("\ud83d", "").split()
    )
    for number, span in words:
        assert passage_of(passages, span) == number
        assert (
            0
            < passages[number].rows(span)[0]
            <= passages[number].rows(span)[-1]
            < len(passages[number].tokens) - 1
        )


@pytest.mark.parametrize("kind", SPLITTERS)
def test_a_word_of_several_tokens_is_one_word(kind):
    text = "the screen, 很好"
    ((passage,),) = cut_passages(SPLITTERS[kind], [text], 64)
    assert [text[start:end] for start, end in passage.words][:3] == ["the", "screen", ","]


def test_neighbouring_aspects_stay_apart_and_the_longer_of_two_overlapping_wins():
    words = [(0, 1), (2, 3), (4, 5), (6, 7)]
    tags = tags_of(words, [(2, 3), (0, 3), (4, 5)])
    assert tags == [BEGINS, INSIDE, BEGINS, OUTSIDE]
    assert best_runs(np.eye(3)[tags], 0) == [range(2), range(2, 3)]


@given(st.integers(0, 10**6))
def test_the_runs_are_the_best_valid_tagging(seed):
    scores = np.random.default_rng(seed).normal(size=(5, 3))
    valid = (
        tags for tags in product(range(3), repeat=5) if (OUTSIDE, INSIDE) not in pairwise((OUTSIDE, *tags))
    )
    best = max(valid, key=lambda tags: scores[range(5), tags].sum())
    runs = [(run.start, run.stop) for run in best_runs(scores, 0)]
    assert tags_of([(n, n + 1) for n in range(5)], runs) == list(best)
