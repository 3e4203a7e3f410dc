"""Themes need a vector for each phrase, from a small sentence encoder that is downloaded once.

An aspect model's own states will not do: fine-tuning sorts them by sentiment and role, and not by subject.
"""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub as hub
import numpy as np
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]
from sklearn.feature_extraction.text import HashingVectorizer

from textverdict.arrays import Floats
from textverdict.errors import UnavailableError, is_full_disk
from textverdict.models.prepared_encoder import PreparedEncoder
from textverdict.reviews.themes import Embed
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.onnx_encoder import open_session
from textverdict.runtime.tokens import TOKENIZER, EncoderTokenizer, Tokens

# This is all-MiniLM-L6-v2, already exported as int8 ONNX, so English needs no torch even the first time.
_ENGLISH, _REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_NETWORK = "onnx/model_quantized.onnx"
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MOST_TOKENS, _TIMEOUT_SECONDS = 32, 8

log = logging.getLogger(__name__)


def phrase_encoder(
    english: bool, hardware: Hardware, warn: Callable[[str], None]
) -> tuple[Embed, str | None]:
    """Return a function from phrases to vectors, and its encoder's name. Without one, spelling stands in."""
    try:
        if english:
            return _english_encoder(hardware.threads), _ENGLISH
        return PreparedEncoder(_MULTILINGUAL, hardware, _MOST_TOKENS).vectors, _MULTILINGUAL
    except UnavailableError as error:
        warn(f"Themes join only words that are spelt alike, and not words that mean the same. {error}")
        return spelling_vectors, None


def spelling_vectors(phrases: Sequence[str]) -> Floats:
    hasher = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), n_features=2048, dtype=np.float32)
    return np.asarray(hasher.transform(phrases).toarray())


def _english_encoder(threads: int) -> Embed:
    vocabulary, network = (_fetch(name) for name in (TOKENIZER, _NETWORK))
    tokenizer, session = EncoderTokenizer.load(vocabulary.parent, None), open_session(network)

    def vector(tokens: Tokens) -> Floats:
        """Each phrase has a call to itself, because int8 scales would make its vector depend on its batch."""
        ids = np.array([tokens.ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(session.run(None, feed)[0][0].mean(axis=0))

    def embed(phrases: Sequence[str]) -> Floats:
        with ThreadPoolExecutor(threads) as pool:
            return np.array(list(pool.map(vector, tokenizer.texts(phrases, _MOST_TOKENS))))

    return embed


def _fetch(name: str) -> Path:
    if isinstance(cached := hub.try_to_load_from_cache(_ENGLISH, name, revision=_REVISION), str):
        return Path(cached)
    try:
        # One quick request comes first, because the download itself would retry for minutes.
        hub.get_hf_file_metadata(hub.hf_hub_url(_ENGLISH, name, revision=_REVISION), timeout=_TIMEOUT_SECONDS)
        if name == _NETWORK:
            log.info(f"Downloading {_ENGLISH} (23 MB), which joins words into themes.")
        disable_progress_bars()
        return Path(hub.hf_hub_download(_ENGLISH, name, revision=_REVISION))
    # The hub's client raises its own errors, its HTTP library's and the system's, with no common base.
    except Exception as error:
        if is_full_disk(error):
            raise
        raise UnavailableError(
            f"{_ENGLISH} could not be fetched from Hugging Face. Run once with the network to get it."
        ) from error
