import re
from collections import Counter

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from textverdict.data.dataset import Aspect, Dataset, Item
from textverdict.language.detect import detect_language
from textverdict.language.tweets import clean_tweet
from textverdict.models.contract import Context, Problem
from textverdict.models.ngram_features import FeatureSettings, fit_features
from textverdict.runtime import ngrams
from textverdict.runtime.hardware import Hardware

TEXTS = st.lists(st.text("abAB1_é ,.\n😀", max_size=30), min_size=1, max_size=8)


def counted(texts, *kind):
    rows = []
    for chunk in ngrams.count_ngrams(texts, *kind):
        borders = np.cumsum(chunk.sizes)[:-1]
        rows += [
            dict(zip(h.tolist(), c.tolist(), strict=True))
            for h, c in zip(np.split(chunk.hashes, borders), np.split(chunk.counts, borders), strict=True)
        ]
    return rows


def fitted(train, **settings):
    problem = Problem(train, train.take([]), train.labels, "accuracy", detect_language(train.texts))
    return fit_features(FeatureSettings(**settings), problem, Context(Hardware(1)))


def overlaps(rows):
    """What does not depend on how the features are named."""
    return [[sum(count * other.get(key, 0) for key, count in row.items()) for other in rows] for row in rows]


@given(TEXTS, st.sampled_from(["words", "characters"]))
def test_hashed_counts_equal_counting_strings(texts, unit):
    def plain(text):
        units = (
            re.findall(r"\w+|\S", text.lower()) if unit == "words" else f" {' '.join(text.lower().split())} "
        )
        return Counter(
            tuple(units[start : start + n]) for n in (1, 2, 3) for start in range(len(units) - n + 1)
        )

    assert overlaps(counted(texts, unit, 1, 3)) == overlaps(list(map(plain, texts)))


def test_chunks_and_a_text_longer_than_one_change_nothing():
    texts = ["one two", "three " * 120_000 + "two", "", "two one"] * 2
    assert counted(texts, "words", 1, 2) == [counted([text], "words", 1, 2)[0] for text in texts]
    assert counted(["a"] * 70_000, "words", 1, 1) == counted(["a"], "words", 1, 1) * 70_000


@pytest.mark.parametrize(
    ("text", "words"),
    [("a 1 😀", 3), ("नमस्ते दुनिया", 2), ("房间很好ok", 5), ("cafe\u0301 café", 1), ("❤️you", 2)],
)
def test_what_counts_as_a_word(text, words):
    assert len(counted([text], "words", 1, 1)[0]) == words


def test_the_hashes_that_saved_vocabularies_hold_never_change():
    assert sorted(counted(["Good café"], "words", 1, 2)[0]) == [
        47850740688421,
        146204264547219,
        253393228238181,
    ]
    assert sorted(counted(["é"], "characters", 2, 3)[0]) == [
        244768636520478,
        262603377375127,
        267989960824452,
    ]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"tf": "log"}, {"sublinear_tf": True}),
        ({"tf": "raw", "min_texts": 3}, {"min_df": 3}),
        ({"tf": "binary", "idf": "none"}, {"binary": True, "use_idf": False}),
    ],
)
def test_vectors_equal_scikit_learns(ours, theirs):
    train, new = (
        toy.dataset("text", toy.FRAMES),
        ["the soup is the soup , is it", "nothing known", "our bed was great"],
    )
    vectorizer = TfidfVectorizer(token_pattern=r"\w+|\S", ngram_range=(1, 2), **theirs).fit(train.texts)
    features = fitted(train, words="1-2", **ours)
    expected = vectorizer.transform(new) @ vectorizer.transform(train.texts).T
    np.testing.assert_allclose(
        (features.features.rows(list(map(Item, new))) @ features.train.T).toarray(),
        expected.toarray(),
        atol=1e-6,
    )


def test_plain_idf_is_the_papers():
    features = fitted(
        Dataset("text", ["a b", "a c", "a b", "a"], list("xyxy")), words="1", idf="plain"
    ).features
    assert sorted(features.vocabularies[0].idf) == pytest.approx([0, np.log(2), np.log(4)])


def test_a_word_weighs_less_the_farther_it_is_from_the_aspect():
    text = "soup " + " ".join(f"w{number}" for number in range(12))
    train = Dataset("aspect", [text], [(Aspect(0, 4, "good"),)])
    features = fitted(train, words="1")
    context = features.features.vocabularies[0]
    row = features.train.toarray()[0, : len(context)]
    weights = [float((context.vectors([word]) @ row)[0]) for word in ("w0", "w3", "w7", "w11")]
    assert weights == sorted(set(weights), reverse=True)


def test_tweets_are_cleaned_as_in_the_study():
    assert (
        clean_tweet("@ana fire &amp; smoke #wild https://t.co/a#b me@x.org")
        == "entity fire & smoke hashtag link me@x.org"
    )
