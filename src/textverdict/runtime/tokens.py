"""An `EncoderTokenizer` turns texts and words into an encoder's tokens."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tokenizers import Tokenizer

TOKENIZER, _PROMPT = "tokenizer.json", "prompt.txt"
_CHARACTERS_PER_TOKEN = 24
_UNKNOWN_SHARE_TO_WARN = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Tokens:
    """This is one input to an encoder, with its special tokens."""

    ids: list[int]
    second_segment: int | None = None  # Segment 1 starts here, if the encoder has segments.
    truncated: bool = False

    def __len__(self) -> int:
        return len(self.ids)


class EncoderTokenizer:
    def __init__(self, tokenizer: Tokenizer, unknown: int | None, prompt: str = "") -> None:
        """`prompt` goes before each whole text, and never before single words."""
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # A literal "[SEP]" in a user's text must not become the special token.
        tokenizer.encode_special_tokens = True
        self.backend, self.unknown, self.prompt = tokenizer, unknown, prompt
        self._words: dict[str, list[int]] = {}

        # Each family has its own special tokens; an encoded pair shows where they go.
        pair = tokenizer.encode("a", "b")
        first, second = ([i for i, part in enumerate(pair.sequence_ids) if part == side] for side in (0, 1))
        self.opening: list[int] = pair.ids[: first[0]]
        self._between: list[int] = pair.ids[first[-1] + 1 : second[0]]
        self._closing: list[int] = pair.ids[second[-1] + 1 :]
        self._has_segments = any(pair.type_ids)

    @classmethod
    def load(cls, folder: Path, unknown: int | None) -> "EncoderTokenizer":
        prompt = (folder / _PROMPT).read_bytes().decode() if (folder / _PROMPT).is_file() else ""
        return cls(Tokenizer.from_file(str(folder / TOKENIZER)), unknown, prompt)

    def save(self, folder: Path) -> None:
        self.backend.save(str(folder / TOKENIZER), pretty=False)
        if self.prompt:
            (folder / _PROMPT).write_bytes(self.prompt.encode())

    @property
    def specials_in_pair(self) -> int:
        return len(self.opening) + len(self._between) + len(self._closing)

    @property
    def mask(self) -> int:
        """Return the id of the mask token, or of the unknown token if there is none."""
        known = (self.backend.token_to_id(name) for name in ("[MASK]", "<mask>"))
        return next((token for token in known if token is not None), self.unknown or 0)

    def head_and_room(self, limit: int) -> tuple[int, int]:
        """Return how many of a long text's own tokens are kept from its start, and how many in all."""
        room = limit - len(self.opening) - len(self._closing)
        return room // 3, room

    def texts(self, texts: Sequence[str], limit: int) -> list[Tokens]:
        """Tokenise texts. One over `limit` keeps its start and its end, which tend to say the most."""
        head, room = self.head_and_room(limit)
        characters = room * _CHARACTERS_PER_TOKEN
        shortened = [
            text if len(text) <= 2 * characters else f"{text[:characters]} {text[-characters:]}"
            for text in texts
        ]
        inputs = []
        for text, ids in zip(texts, self._encode([self.prompt + text for text in shortened]), strict=True):
            kept = ids if len(ids) <= room else ids[:head] + ids[head - room :]
            inputs.append(
                Tokens(self.single(kept).ids, truncated=len(ids) > room or len(text) > 2 * characters)
            )
        return inputs

    def words(self, words: Sequence[str]) -> list[list[int]]:
        """Tokenise each word separately, giving it at least one token."""
        if len(self._words) > 200_000:
            self._words = {}
        known = self._words
        new = [word for word in dict.fromkeys(words) if word not in known]
        # Byte-level vocabularies mark a word's start with the space before it.
        for word, ids in zip(new, self._encode([f" {word}" for word in new]), strict=True):
            known[word] = ids or [self.unknown or 0]
        return [known[word] for word in words]

    def single(self, ids: list[int]) -> Tokens:
        return Tokens(self.opening + ids + self._closing)

    def pair(self, first: list[int], second: list[int]) -> Tokens:
        head = self.opening + first + self._between
        return Tokens(head + second + self._closing, len(head) if self._has_segments else None)

    def warn_if_foreign(self, inputs: Sequence[Tokens], encoder: str) -> None:
        unknown = sum(tokens.ids.count(self.unknown) for tokens in inputs) if self.unknown is not None else 0
        share = unknown / max(
            sum(len(tokens) - len(self.opening) - len(self._closing) for tokens in inputs), 1
        )
        if share >= _UNKNOWN_SHARE_TO_WARN:
            log.warning(f"{share:.0%} of the text is unknown to {encoder}. Name an encoder for its language.")

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        # The tokenizer refuses lone surrogates, which JSON can carry.
        valid = [text if text.isascii() else text.encode("utf-8", "replace").decode() for text in texts]
        if len(valid) == 1:  # Waking the tokenizer's threads would take longer than the text does.
            return [self.backend.encode(valid[0], add_special_tokens=False).ids]
        return [
            encoding.ids
            for start in range(0, len(valid), 512)
            for encoding in self.backend.encode_batch_fast(
                valid[start : start + 512], add_special_tokens=False
            )
        ]
