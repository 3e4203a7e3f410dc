"""Every network shares this `Encoder`, which turns tokens into states without padding."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from textverdict.errors import InputError, UnavailableError
from textverdict.models.neural.encoder.attention import Attention, FusedAttention, GroupedAttention
from textverdict.models.neural.encoder.packed import PackedPass, UsedRows, can_pack, first_position
from textverdict.models.neural.encoder.pooling import SentencePooling, own_prompt
from textverdict.runtime.hub import SENTENCEPIECE_FILES, EncoderFiles, fetch_encoder
from textverdict.runtime.tokens import TOKENIZER, EncoderTokenizer, Tokens

# "mean" normalises the last layer's mean. "first" passes its first token through the pooler, if there is one.
# "own" applies a sentence encoder's pooling modes and dense layers, and normalises the result.
Pooling = Literal["mean", "first", "own"]
FOLDER = "encoder"
# oneDNN compiles a bfloat16 kernel for each new shape, so batches are filled up to a few sizes.
_BFLOAT16_STEP = 64
# Attention pads texts to a multiple of this. Its arithmetic is cheaper in bfloat16, and its calls dearer.
_PADDED_TO, _PADDED_TO_IN_BFLOAT16 = 4, 16


@dataclass(frozen=True)
class Encoded:
    """These are an encoder's outputs. States have the shape (tokens, width), and blocks count from 1."""

    last: Tensor
    states: dict[int, Tensor]
    attention: dict[int, Tensor]  # (texts, longest, longest), averaged over heads
    starts: Tensor  # (texts,): each text's first row
    lengths: list[int]

    def at(self, positions: Tensor, block: int | None = None) -> Tensor:
        """Gather the states at (texts, n) positions within each text, in the shape (texts, n, width)."""
        return nn.functional.embedding(
            self.starts[:, None] + positions, self.last if block is None else self.states[block]
        )


class Encoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.width: int = model.config.hidden_size
        self.depth: int = model.config.num_hidden_layers
        self.reach: int = getattr(model.config, "max_position_embeddings", 512) - first_position(model.config)
        self._packed = PackedPass(model) if can_pack(model.config) else None
        self._has_segments = getattr(model.config, "type_vocab_size", 0) > 1
        self.own_pooling: SentencePooling | None = None

    @classmethod
    def load(cls, folder: Path) -> "Encoder":
        with _reading(folder) as transformers:
            model, report = transformers.AutoModel.from_pretrained(
                folder,
                dtype=torch.float32,
                attn_implementation="eager",
                local_files_only=True,
                trust_remote_code=False,
                ignore_mismatched_sizes=True,
                output_loading_info=True,
            )
            # transformers fills these at random. Many good encoders lack a pooler, which training supplies.
            unfilled = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
            if unfilled := {name for name in unfilled if not name.startswith("pooler.")}:
                raise ValueError(
                    f"its weights do not fit {type(model).__name__}: {len(unfilled)} of "
                    f"{len(model.state_dict())} tensors are missing or have another shape, "
                    f"such as {min(unfilled)}"
                )
            return cls(model).eval()

    @property
    def vector_width(self) -> int:
        """Return the width of a pooled vector, which dense layers may change."""
        return self.own_pooling.width if self.own_pooling else self.width

    def save(self, folder: Path) -> None:
        """Save in the format of transformers, so that other tools can use the fine-tuned encoder."""
        self.model.save_pretrained(folder / FOLDER)
        if self.own_pooling:
            self.own_pooling.save(folder / FOLDER)

    def forward(
        self, texts: Sequence[Tokens], *, states_of: Collection[int] = (), attention_of: Collection[int] = ()
    ) -> Encoded:
        return self._encode(texts, states_of, attention_of, first_only=False)

    def pool(self, texts: Sequence[Tokens], pooling: Pooling) -> Tensor:
        """Return one vector per text, in the shape (texts, vector width)."""
        first_only = self.reads_first_only(pooling)
        encoded = self._encode(texts, (), (), first_only)
        if pooling == "own" and (own := self.own_pooling):
            states = torch.split(encoded.last, 1 if first_only else encoded.lengths)
            return _rms_normalise(own(torch.stack([own.pool_text(text) for text in states])))
        if pooling == "first":
            return self.pooler(encoded.last)
        lengths = torch.tensor(encoded.lengths, device=encoded.last.device)
        owners = torch.repeat_interleave(lengths, output_size=len(encoded.last))
        return _rms_normalise(
            encoded.last.new_zeros(len(texts), self.width).index_add(0, owners, encoded.last)
        )

    def reads_first_only(self, pooling: Pooling) -> bool:
        own = self.own_pooling if pooling == "own" else None
        return own.modes == ["cls"] if own else pooling == "first"

    @property
    def pooler_layer(self) -> Any:
        return getattr(getattr(self.model, "pooler", None), "dense", None)

    def pooler(self, first_states: Tensor) -> Tensor:
        return first_states if self.pooler_layer is None else torch.tanh(self.pooler_layer(first_states))

    def freeze(self, blocks: int) -> None:
        """Stop training the embeddings and the lowest `blocks` blocks."""
        if blocks > self.depth:
            raise InputError(f"freeze={blocks} is more than the encoder's {self.depth} layers.")
        if not blocks:
            return
        stack = self._stack(f"freeze={blocks}")
        embeddings = getattr(self.model, "embeddings", self.model.get_input_embeddings())
        for module in (embeddings, *stack[:blocks]):
            module.requires_grad_(False)

    def shorten(self, blocks: int) -> None:
        """Keep only the lowest `blocks` blocks, if the encoder has more."""
        if blocks >= self.depth:
            return
        del self._stack(f"layers={blocks}")[blocks:]
        config = self.model.config
        self.depth = config.num_hidden_layers = blocks
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:blocks]
        self._packed = self._packed and PackedPass(self.model)

    def _stack(self, setting: str) -> nn.ModuleList:
        for module in self.model.modules():
            if isinstance(module, nn.ModuleList) and len(module) == self.depth:
                return module
        raise InputError(
            f"{setting} needs layers with weights of their own, and the layers of "
            f"{self.model.config.model_type} encoders share theirs. Leave {setting.partition('=')[0]} out."
        )

    @contextmanager
    def training_only(self, ids: Iterable[int]) -> Iterator[None]:
        """Shrink the embedding table to these tokens while the context lasts."""
        if self._packed is None:
            yield
            return
        table = self.model.get_input_embeddings()
        used = UsedRows(table, torch.tensor(sorted({0, *ids}), device=table.weight.device))
        self.model.set_input_embeddings(used)
        try:
            yield
        finally:
            table.weight.data[used.rows] = used.weight.data
            self.model.set_input_embeddings(table)

    def _encode(
        self,
        texts: Sequence[Tokens],
        states_of: Collection[int],
        attention_of: Collection[int],
        first_only: bool,
    ) -> Encoded:
        """Run the encoder. With `first_only`, `last` holds only each text's first token."""
        device = self.model.device
        lengths = [len(text) for text in texts]
        sizes = torch.tensor(lengths, device=device)
        starts = sizes.cumsum(0) - sizes
        if self._packed is None:
            last, states, weights = self._padded(texts, states_of, attention_of)
            return Encoded(last[starts] if first_only else last, states, weights, starts, lengths)

        real = sum(lengths)
        in_bfloat16 = device.type == "cpu" and torch.is_autocast_enabled("cpu")
        if in_bfloat16 and real % _BFLOAT16_STEP:
            texts = [*texts, Tokens([0] * min(-real % _BFLOAT16_STEP, self.reach))]
        all_lengths = [len(text) for text in texts]
        step = _PADDED_TO_IN_BFLOAT16 if in_bfloat16 else _PADDED_TO
        attention: Attention = (
            GroupedAttention(all_lengths, self._packed.heads, step)
            if device.type == "cpu"
            else FusedAttention(all_lengths, device)
        )
        columns = ((text.ids for text in texts), map(range, all_lengths), map(self._segments, texts))
        hidden = self._packed.embed(
            *(torch.tensor(list(chain(*column)), device=device) for column in columns)
        )
        states, weights = {}, {}
        for number, block in enumerate(self._packed.blocks, 1):
            only = starts if first_only and number == self.depth else None
            hidden, mean = self._packed.block(
                block, hidden, attention, with_weights=number in attention_of, only=only
            )
            if number in states_of:
                states[number] = hidden[:real]
            if mean is not None:
                weights[number] = mean[: len(lengths), : max(lengths), : max(lengths)]
        return Encoded(hidden[:real], states, weights, starts, lengths)

    def _padded(
        self, texts: Sequence[Tokens], states_of: Collection[int], attention_of: Collection[int]
    ) -> tuple[Tensor, dict[int, Tensor], dict[int, Tensor]]:
        """Run an architecture that cannot be packed through its own forward pass, and pack the states."""

        def padded(rows: Iterable[list[int]], filler: int = 0) -> Tensor:
            return nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True, filler).to(
                self.model.device
            )

        mask = padded([1] * len(text) for text in texts)
        output = self.model(
            input_ids=padded((text.ids for text in texts), self.model.config.pad_token_id or 0),
            attention_mask=mask,
            output_hidden_states=bool(states_of),
            output_attentions=bool(attention_of),
            **({"token_type_ids": padded(map(self._segments, texts))} if self._has_segments else {}),
        )
        states = {number: output.hidden_states[number][mask > 0] for number in states_of}
        weights = {number: output.attentions[number - 1].detach().float().mean(1) for number in attention_of}
        return output.last_hidden_state[mask > 0], states, weights

    def _segments(self, text: Tokens) -> list[int]:
        first = text.second_segment if self._has_segments and text.second_segment else len(text)
        return [0] * first + [1] * (len(text) - first)


def _rms_normalise(vectors: Tensor) -> Tensor:
    """Scale each vector so that the mean square of its entries is one."""
    return vectors / (vectors * vectors).mean(1, keepdim=True).sqrt()


def blank_model(folder: Path) -> Any:
    """Build the BERT-like model that the config.json in `folder` describes, with random weights."""
    with _reading(folder) as transformers:
        config = transformers.AutoConfig.from_pretrained(folder, local_files_only=True)
        return transformers.AutoModel.from_config(
            config, attn_implementation="eager", add_pooling_layer=False
        )


def require_encoder(name: str) -> EncoderFiles:
    """Fetch the encoder and import its code now, so that errors and slow imports come before training."""
    files = fetch_encoder(name)
    config = _read_config(files)
    with _reading(files.folder) as transformers:
        if config.is_encoder_decoder:
            raise ValueError("it has a decoder too")
        transformers.MODEL_MAPPING[type(config)]
    load_tokenizer(files)
    return files


def depth_and_width(files: EncoderFiles) -> tuple[int, int]:
    """Read the encoder's size from its configuration, without loading the weights."""
    config = _read_config(files)
    return config.num_hidden_layers, config.hidden_size


def _read_config(files: EncoderFiles) -> Any:
    with _reading(files.folder) as transformers:
        return transformers.AutoConfig.from_pretrained(
            files.folder, local_files_only=True, trust_remote_code=False
        )


def load_for_texts(
    files: EncoderFiles, pooling: Pooling, *, prompt: bool
) -> tuple[Encoder, EncoderTokenizer]:
    """Load an encoder that turns whole texts into vectors, with its own pooling and prompt if asked for."""
    encoder, tokenizer = Encoder.load(files.folder), load_tokenizer(files)
    tokenizer.prompt = own_prompt(files) if prompt else ""
    # A plain mean needs no layers, and `pool` has a faster path for it.
    if pooling == "own" and not (own := SentencePooling(files, encoder.width)).is_plain_mean:
        encoder.own_pooling = own
    if pooling == "own" and tokenizer.prompt and not own.includes_prompt:
        raise UnavailableError(
            f"{files.id} leaves its prompt out of its pooling, which is not supported. Set prompt=false."
        )
    return encoder, tokenizer


def load_tokenizer(files: EncoderFiles) -> EncoderTokenizer:
    with _reading(files.folder) as transformers:
        _check_sentencepiece(files)
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            files.folder, local_files_only=True, trust_remote_code=False
        )
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("it has no vocabulary")
        return EncoderTokenizer(
            Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()), tokenizer.unk_token_id
        )


def _check_sentencepiece(files: EncoderFiles) -> None:
    """Where transformers cannot read a SentencePiece vocabulary, it wrongly asks for tiktoken."""
    paths = [path for name in SENTENCEPIECE_FILES if (path := files.folder / name).is_file()]
    if not paths or (files.folder / TOKENIZER).is_file():
        return
    try:
        import sentencepiece

        sentencepiece.SentencePieceProcessor(model_proto=paths[0].read_bytes())
    except ImportError:
        raise UnavailableError(
            f"{files.id} has a SentencePiece vocabulary. Run 'pip install sentencepiece' to read it."
        ) from None
    except RuntimeError as error:
        raise ValueError(f"its vocabulary {paths[0].name} is damaged") from error


@contextmanager
def _reading(folder: Path) -> Iterator[Any]:
    """Import transformers, which takes seconds, silence it, and turn its errors into one message."""
    import transformers
    from safetensors import SafetensorError

    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield transformers
    except UnavailableError:
        raise
    except (OSError, ValueError, KeyError, AttributeError, ImportError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UnavailableError(
            f"{folder} cannot be used as an encoder ({cause}). Name a BERT-like model."
        ) from error
