"""An aspect network is built from `NetworkParts`, and reads batches of aspects in their sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from textverdict.data.dataset import Aspect, Item
from textverdict.language.parses import Parse, Parser
from textverdict.language.words import BLANK, kind_of, words_around
from textverdict.models.neural.aspects.word_vectors import WordVectors
from textverdict.models.neural.encoder.network import Encoder
from textverdict.runtime.tokens import EncoderTokenizer, Tokens

_TOKENS_PER_WORD = 12


@dataclass(frozen=True)
class NetworkParts:
    """A network is built from these parts. The base classes of its settings decide which it gets."""

    labels: int
    vector_width: int = 0
    pretrained: Encoder | None = None
    # Each pipeline has its own parts of speech and arc labels, so these come from the training parses.
    tags: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()

    @property
    def encoder(self) -> Encoder:
        assert self.pretrained is not None, "this network's settings are no EncoderRecipe"
        return self.pretrained


@dataclass(frozen=True, slots=True)
class AspectExample:
    words: list[str]
    start: int  # the aspect's words, end exclusive
    end: int
    tokens: list[list[int]]  # per word; empty without an encoder
    truncated: bool
    parse: Parse | None = None

    def __len__(self) -> int:
        return sum(map(len, self.tokens)) or len(self.words)


@dataclass(frozen=True)
class Preprocessor:
    """This turns items into examples of at most `limit` tokens as a pair, or words if there is no encoder."""

    limit: int
    tokenizer: EncoderTokenizer | None = None
    parser: Parser | None = None
    lowercase: bool = True
    parse_lowercased: bool = False

    def examples(
        self, items: Sequence[Item], parses: dict[tuple[str, ...], Parse] | None = None
    ) -> list[AspectExample]:
        """Make one example per aspect. `parses` caches the parses from one call to the next."""
        cropped = [self._crop(item.text, aspect) for item in items for aspect in item.aspects or ()]
        sentences = [tuple(map(str.lower, e.words) if self.parse_lowercased else e.words) for e in cropped]
        parses = {} if parses is None else parses
        if self.parser:
            new = [words for words in dict.fromkeys(sentences) if words not in parses]
            parses.update(zip(new, self.parser.parse(new), strict=True))
        return [
            replace(example, words=self._cased(example.words), parse=parses.get(words))
            for example, words in zip(cropped, sentences, strict=True)
        ]

    def _cased(self, words: list[str]) -> list[str]:
        return [word.lower() for word in words] if self.lowercase else words

    def _crop(self, text: str, aspect: Aspect) -> AspectExample:
        """Drop whole words, starting with the farthest from the aspect, until the input fits."""
        spans, start, end = words_around(text, aspect.start, aspect.end, self.limit)
        words = [text[left:right].encode("utf-8", "replace").decode() for left, right in spans]
        tokens: list[list[int]] = []
        room, costs, copies = self.limit, [1] * len(words), 1
        if self.tokenizer:
            room, copies = self.limit - self.tokenizer.specials_in_pair, 2  # A pair holds the aspect twice.
            tokens = [
                ids[: min(_TOKENS_PER_WORD, room // 2)] for ids in self.tokenizer.words(self._cased(words))
            ]
            costs = [len(ids) for ids in tokens]
        while end > start + 1 and copies * sum(costs[start:end]) > room:
            end -= 1
        low, high = 0, len(words)
        excess = sum(costs) + (copies - 1) * sum(costs[start:end]) - room
        while excess > 0:
            if start - low > high - end:
                excess, low = excess - costs[low], low + 1
            else:
                excess, high = excess - costs[high - 1], high - 1
        left_out = chain(text[: spans[low][0]], text[spans[high - 1][1] :])
        truncated = any(kind_of(character) != BLANK for character in left_out)
        return AspectExample(words[low:high], start - low, end - low, tokens[low:high], truncated)


class AspectBatch:
    """A batch pads its examples to the longest, and makes each tensor when a network first needs it."""

    def __init__(
        self,
        examples: Sequence[AspectExample],
        tokenizer: EncoderTokenizer | None,
        vectors: WordVectors | None,
        device: torch.device,
    ) -> None:
        self.examples, self.device = examples, device
        self._tokenizer, self._vectors = tokenizer, vectors
        self.lengths = torch.tensor([len(example.words) for example in examples], device=device)
        self.starts = torch.tensor([example.start for example in examples], device=device)
        self.ends = torch.tensor([example.end for example in examples], device=device)
        self.positions = torch.arange(max(len(example.words) for example in examples), device=device)
        # Both masks have the shape (batch, words).
        self.is_word = self.positions < self.lengths[:, None]
        self.is_aspect = (self.positions >= self.starts[:, None]) & (self.positions < self.ends[:, None])

    def padded(self, rows: Iterable[Any]) -> Tensor:
        return pad_sequence([torch.as_tensor(row) for row in rows], batch_first=True).to(self.device)

    @property
    def tokenizer(self) -> EncoderTokenizer:
        assert self._tokenizer is not None, "this network's settings name no encoder"
        return self._tokenizer

    @cached_property
    def word_vectors(self) -> Tensor:
        """Return the sentences' word vectors, in the shape (batch, words, width)."""
        assert self._vectors is not None, "this network's settings name no word vectors"
        return self.padded(self._vectors.lookup(example.words) for example in self.examples)

    @property
    def aspect_lengths(self) -> Tensor:
        return self.ends - self.starts

    @cached_property
    def aspect_vectors(self) -> Tensor:
        """Return the aspects' word vectors, in the shape (batch, aspect words, width)."""
        return self.padded(
            vectors[e.start : e.end] for vectors, e in zip(self.word_vectors, self.examples, strict=True)
        )

    @cached_property
    def offsets(self) -> Tensor:
        """Return each word's signed distance from the aspect, in the shape (batch, words)."""
        before, after = self.positions - self.starts[:, None], self.positions - self.ends[:, None] + 1
        return before.clamp(max=0) + after.clamp(min=0)

    @cached_property
    def parses(self) -> list[Parse]:
        parses = [example.parse for example in self.examples if example.parse]
        assert len(parses) == len(self.examples), "this network's settings name no parser"
        return parses

    @cached_property
    def adjacency(self) -> Tensor:
        """Return the undirected parse graph with self-loops, in the shape (batch, words, words)."""
        is_head = (
            self.padded(parse.heads for parse in self.parses)[:, :, None] == self.positions
        ) & self.is_word[:, :, None]
        return (is_head | is_head.transpose(1, 2) | torch.diag_embed(self.is_word)).float()

    @cached_property
    def pairs(self) -> list[Tokens]:
        """Return encoder inputs that hold the sentence and then the aspect."""
        return [
            self.tokenizer.pair(list(chain(*e.tokens)), list(chain(*e.tokens[e.start : e.end])))
            for e in self.examples
        ]

    @cached_property
    def sentences(self) -> list[Tokens]:
        """Return encoder inputs that hold only the sentence, at the same positions as in the pair."""
        return [self.tokenizer.single(list(chain(*e.tokens))) for e in self.examples]

    @cached_property
    def aspects(self) -> list[Tokens]:
        """Return encoder inputs that hold only the aspect."""
        return [self.tokenizer.single(list(chain(*e.tokens[e.start : e.end]))) for e in self.examples]

    @cached_property
    def token_positions(self) -> Tensor:
        """Return the positions of the sentence's tokens in the input, in the shape (batch, tokens)."""
        opening = len(self.tokenizer.opening)
        return self.padded(torch.arange(len(example)) + opening for example in self.examples)

    @cached_property
    def word_tokens(self) -> Tensor:
        """Return a (batch, words, tokens) mask of the tokens that belong to each word."""
        # Words are counted from 1, so that padding belongs to no word.
        owners = self.padded([n for n, ids in enumerate(e.tokens, 1) for _ in ids] for e in self.examples)
        return owners[:, None, :] == self.positions[:, None] + 1

    @cached_property
    def is_aspect_token(self) -> Tensor:
        """Return a (batch, tokens) mask of the aspect's tokens."""
        return (self.word_tokens & self.is_aspect[:, :, None]).any(1)

    @cached_property
    def first_tokens(self) -> Tensor:
        """Return the position of each word's first token in the input, in the shape (batch, words)."""
        opening = len(self.tokenizer.opening)
        return self.padded(list(accumulate(map(len, e.tokens[:-1]), initial=opening)) for e in self.examples)
