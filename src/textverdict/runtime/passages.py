"""Texts cut into what an encoder reads at once, with each word's offsets in the untouched text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
    """A sentence, or a window on one that is too long."""

    tokens: Tokens
    words: list[Span]
    borders: list[int]  # where each word starts in `tokens`, and where the last one ends
    own: range  # the words that it answers for; the others are context

    def rows(self, span: Span) -> range:
        """The tokens that stand for `span`: its words', or the first token where it holds no word."""
        inside = words_within(self.words, span)
        return range(self.borders[inside.start], self.borders[inside.stop]) if inside else range(1)

    def span(self, run: range) -> Span:
        return self.words[run.start][0], self.words[run.stop - 1][1]


def cut_passages(tokenizer: EncoderTokenizer, texts: Sequence[str], limit: int) -> list[list[Passage]]:
    """At least one for each text, none of more than `limit` tokens."""
    passages = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        some = texts[start : start + _TEXTS_AT_ONCE]
        # Byte-level vocabularies tell a word's start by the space before it.
        plain = [f" {_BLANKS.sub(' ', text)}" for text in some]
        encodings = tokenizer.backend.encode_batch(plain, add_special_tokens=False)
        for text, spaced, encoding in zip(some, plain, encodings, strict=True):
            words, ids = _words(spaced, encoding.ids, encoding.offsets, min(_TOKENS_PER_WORD, limit // 4))
            passages.append(list(_passages(tokenizer, text, words, ids, limit)))
    return passages


def passage_of(passages: Sequence[Passage], span: Span) -> int:
    """Which of a text's passages answers for `span`."""
    if len(passages) == 1:
        return 0
    found = bisect_right(passages, span[0], key=lambda passage: passage.words[passage.own[-1]][1])
    return min(found, len(passages) - 1)


def _words(spaced: str, ids: list[int], offsets: list[Span], most: int) -> tuple[list[Span], list[list[int]]]:
    """Tokens that share a run of letters, or one character, are a word. Offsets lose the added space."""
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
    tokenizer: EncoderTokenizer, text: str, words: list[Span], ids: list[list[int]], limit: int
) -> Iterator[Passage]:
    room, before = limit - len(tokenizer.single([])), [0, *accumulate(map(len, ids))]

    def passage(low: int, high: int, own: range) -> Passage:
        borders = [count - before[low] + len(tokenizer.opening) for count in before[low : high + 1]]
        tokens = tokenizer.single(list(chain(*ids[low:high])))
        return Passage(tokens, words[low:high], borders, range(own.start - low, own.stop - low))

    if before[-1] <= min(_WHOLE_UP_TO, room):
        yield passage(0, len(words), range(len(words)))
        return
    firsts = {bisect_left(words, start, key=lambda word: word[0]) for start in sentence_starts(text)}
    for first, end in pairwise(sorted({*firsts, len(words)})):
        start = first
        while start < end:
            # A window reads a quarter of its room on each side of the words that it answers for.
            low = first if start == first else bisect_left(before, before[start] - room // 4, first, start)
            high = bisect_right(before, before[low] + room, low, end + 1) - 1
            stop = end if high == end else max(bisect_right(before, before[high] - room // 4) - 1, start + 1)
            yield passage(low, high, range(start, stop))
            start = stop
