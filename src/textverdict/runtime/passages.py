"""Texts are cut into passages that an encoder reads at once. Words keep their offsets in the text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, pairwise

from textverdict.language.sentences import sentence_starts
from textverdict.language.words import Span, splits_word
from textverdict.runtime.tags import words_within
from textverdict.runtime.tokens import EncoderTokenizer, Tokens

# A text of a few short sentences stays whole, as one of them may be about another's aspect.
_WHOLE_UP_TO = 48
_TOKENS_PER_WORD = 12
_TEXTS_AT_ONCE = 256
# Each becomes one space, which leaves offsets as they are. The tokenizer refuses lone surrogates.
_BLANKS = re.compile(r"[^\S ]|[\x00-\x1f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Passage:
    """A passage is one or more sentences, or a window on one that is too long."""

    tokens: Tokens
    words: list[Span]
    borders: list[int]  # where each word starts in `tokens`, and where the last one ends
    own: range  # the words that it answers for; the others are context
    # Where sentences were joined: the number of each word's sentence.
    sentences: list[int] = field(default_factory=list)

    def rows(self, span: Span) -> range:
        """Return the tokens of the words in `span`, or the first token where it holds no word."""
        inside = words_within(self.words, span)
        return range(self.borders[inside.start], self.borders[inside.stop]) if inside else range(1)

    def span(self, run: range) -> Span:
        return self.words[run.start][0], self.words[run.stop - 1][1]


def cut_passages(
    tokenizer: EncoderTokenizer, texts: Sequence[str], limit: int, *, joined: bool = False
) -> list[list[Passage]]:
    """Return at least one passage for each text, none of more than `limit` tokens.

    With `joined`, a passage holds as many whole sentences as fit.
    """
    passages = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        some = texts[start : start + _TEXTS_AT_ONCE]
        # Byte-level vocabularies tell a word's start by the space before it.
        plain = [f" {_BLANKS.sub(' ', text)}" for text in some]
        encodings = tokenizer.backend.encode_batch(plain, add_special_tokens=False)
        for text, spaced, encoding in zip(some, plain, encodings, strict=True):
            words, ids = _words(spaced, encoding.ids, encoding.offsets, min(_TOKENS_PER_WORD, limit // 4))
            passages.append(list(_passages(tokenizer, text, words, ids, limit, joined)))
    return passages


def passage_of(passages: Sequence[Passage], span: Span) -> int:
    """Return the index of the passage that answers for `span`."""
    if len(passages) == 1:
        return 0
    found = bisect_right(passages, span[0], key=lambda passage: passage.words[passage.own[-1]][1])
    return min(found, len(passages) - 1)


def _words(spaced: str, ids: list[int], offsets: list[Span], most: int) -> tuple[list[Span], list[list[int]]]:
    """Group the tokens that share a run of letters, or one character, into words of the original text."""
    words: list[Span] = []
    tokens: list[list[int]] = []
    for token, (start, end) in zip(ids, offsets, strict=True):
        while start < end and spaced[start] == " ":
            start += 1
        if start == end:
            continue
        if words and (start <= words[-1][1] or (start == words[-1][1] + 1 and splits_word(spaced, start))):
            words[-1] = (words[-1][0], end - 1)
            if len(tokens[-1]) < most:
                tokens[-1].append(token)
        else:
            words.append((start - 1, end - 1))
            tokens.append([token])
    return words, tokens


def _passages(
    tokenizer: EncoderTokenizer, text: str, words: list[Span], ids: list[list[int]], limit: int, joined: bool
) -> Iterator[Passage]:
    room, before = limit - len(tokenizer.single([])), [0, *accumulate(map(len, ids))]

    stays_whole = not words or (not joined and before[-1] <= min(_WHOLE_UP_TO, room))
    starts = [] if stays_whole else sentence_starts(text)
    firsts = sorted({len(words), *(bisect_left(words, start, key=lambda word: word[0]) for start in starts)})

    def passage(low: int, high: int, own: range) -> Passage:
        borders = [count - before[low] + len(tokenizer.opening) for count in before[low : high + 1]]
        tokens = tokenizer.single(list(chain(*ids[low:high])))
        sentences = [bisect_right(firsts, word) for word in range(low, high)] if joined else []
        return Passage(tokens, words[low:high], borders, range(own.start - low, own.stop - low), sentences)

    if stays_whole:
        yield passage(0, len(words), range(len(words)))
        return
    for first, end in pairwise(_joined_cuts(firsts, before, room) if joined else firsts):
        start = first
        while start < end:
            # A window reads a quarter of its room on each side of the words that it answers for.
            low = first if start == first else bisect_left(before, before[start] - room // 4, first, start)
            high = bisect_right(before, before[low] + room, low, end + 1) - 1
            stop = end if high == end else max(bisect_right(before, before[high] - room // 4) - 1, start + 1)
            yield passage(low, high, range(start, stop))
            start = stop


def _joined_cuts(firsts: list[int], before: list[int], room: int) -> list[int]:
    """Of the words that start sentences, keep those where the next sentence no longer fits."""
    cuts = firsts[:1]
    for first, end in pairwise(firsts[1:]):
        if before[end] - before[cuts[-1]] > room:
            cuts.append(first)
    return [*cuts, firsts[-1]]
