"""Frozen word vectors come from an encoder's input embeddings, a spaCy pipeline or a text file."""

import gzip
import json
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from safetensors.numpy import load_file, save_file

from textverdict.arrays import Floats
from textverdict.errors import InputError, UnavailableError
from textverdict.language.parses import load_pipeline, require_pipeline
from textverdict.models.neural.encoder.network import Encoder
from textverdict.paths import local_path
from textverdict.runtime.tokens import EncoderTokenizer

FROM_ENCODER = "encoder"
_TABLE, _WORDS = "word-vectors.safetensors", "words.json"
# This many words are kept besides the training words. Files list their commonest words first.
_COMMON_WORDS_KEPT = 50_000
# This is near the standard deviation of GloVe's entries, which the networks' recipes were made for.
_DEVIATION = 0.4


class WordVectors(Protocol):
    table: Floats  # (tokens or words, width), in float16

    def lookup(self, words: Sequence[str]) -> Floats:
        """Return an array of the shape (words, width)."""

    def save(self, folder: Path) -> None: ...


class TokenVectors:
    """A word's vector is the mean of its tokens' vectors, so every word has one."""

    def __init__(self, table: Floats, tokenizer: EncoderTokenizer) -> None:
        self.table, self._tokenizer = table, tokenizer

    @classmethod
    def of(cls, encoder: Encoder, tokenizer: EncoderTokenizer) -> "TokenVectors":
        table = encoder.model.get_input_embeddings().weight.detach().cpu().numpy()
        centred = table - table.mean(axis=0)
        return cls((centred * (_DEVIATION / centred.std())).astype(np.float16), tokenizer)

    def lookup(self, words: Sequence[str]) -> Floats:
        tokens = self._tokenizer.words(words)
        sizes = np.array([len(ids) for ids in tokens])
        rows = self.table[np.concatenate(tokens)].astype(np.float32)
        return np.asarray(np.add.reduceat(rows, np.cumsum(sizes) - sizes) / sizes[:, None], dtype=np.float32)

    def save(self, folder: Path) -> None:
        save_file({"table": self.table}, folder / _TABLE)


class ListedVectors:
    """Each listed word has its own row. Any other word gets the last row, which is zero."""

    def __init__(self, table: Floats, words: Sequence[str]) -> None:
        self.table, self._rows = table, {word: row for row, word in enumerate(words)}

    @classmethod
    def read(cls, source: str, training_words: Collection[str]) -> "ListedVectors":
        entries = _file_entries if local_path(source).is_file() else _pipeline_entries
        kept: dict[str, Floats] = {}
        for word, vector in entries(source, training_words):
            kept.setdefault(word, vector)
        if not kept:
            raise InputError(f"{source} holds no word vectors. Give a GloVe, word2vec or fastText text file.")
        vectors = list(kept.values())
        return cls(np.array([*vectors, np.zeros_like(vectors[0])], dtype=np.float16), list(kept))

    def lookup(self, words: Sequence[str]) -> Floats:
        return self.table[[self._rows.get(word, -1) for word in words]].astype(np.float32)

    def save(self, folder: Path) -> None:
        save_file({"table": self.table}, folder / _TABLE)
        (folder / _WORDS).write_text(json.dumps(list(self._rows)), encoding="ascii")


def require_word_vectors(source: str) -> None:
    path = local_path(source)
    if source == FROM_ENCODER or path.is_file():
        return
    if not source.isidentifier() and not path.is_dir():
        raise UnavailableError(f"The word vector file {source} does not exist. Check the path.")
    require_pipeline(source, "word_vectors")


def load_word_vectors(folder: Path, tokenizer: EncoderTokenizer | None) -> WordVectors:
    table = load_file(folder / _TABLE)["table"]
    if tokenizer is None:
        return ListedVectors(table, json.loads((folder / _WORDS).read_bytes()))
    return TokenVectors(table, tokenizer)


def _file_entries(source: str, wanted: Collection[str]) -> Iterator[tuple[str, Floats]]:
    width = 0
    for number, line in enumerate(_lines(source), 1):
        if number == 1 and (size := re.fullmatch(r"\d+ (\d+)\s*", line)):
            width = int(size[1])  # word2vec and fastText open with the table's size.
        elif line.strip() and (number <= _COMMON_WORDS_KEPT or line.partition(" ")[0] in wanted):
            width = width or _count_final_numbers(line)
            # A few of GloVe's words hold spaces, so the line is split from the right.
            word, *values = line.rstrip().rsplit(" ", width)
            try:
                vector = np.array(values, dtype=np.float64).reshape(max(width, 1))
                if not (np.abs(vector) <= np.finfo(np.float16).max).all():
                    raise ValueError("not finite once stored")
            except ValueError:
                raise InputError(
                    f"Line {number} of {source} is not a word and its numbers. "
                    "Give a text file of word vectors."
                ) from None
            yield word, vector.astype(np.float32)


def _lines(source: str) -> Iterator[str]:
    try:
        with (gzip.open if source.endswith(".gz") else open)(
            local_path(source), "rt", encoding="utf-8-sig", errors="replace"
        ) as lines:
            yield from lines
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source} cannot be read ({error}). Give a text file of word vectors.") from error


def _count_final_numbers(line: str) -> int:
    """Count the numbers that end a line. Its first field is the word, even if that is a number."""
    parts = line.rstrip().split(" ")[1:]
    for count, part in enumerate(reversed(parts)):
        try:
            float(part)
        except ValueError:
            return count
    return len(parts)


def _pipeline_entries(source: str, wanted: Collection[str]) -> Iterator[tuple[str, Floats]]:
    vocabulary = load_pipeline(source, "word_vectors").vocab
    for key, row in vocabulary.vectors.key2row.items():
        word = vocabulary.strings[key]
        if word in wanted or (row < _COMMON_WORDS_KEPT and word == word.lower()):
            yield word, vocabulary.vectors.data[row]
