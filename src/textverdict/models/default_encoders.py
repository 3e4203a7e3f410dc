"""These encoders are the defaults. Choosing a frozen one takes only the texts, and no torch."""

import numpy as np

from textverdict.data.examples import example_rows
from textverdict.models.problem import Problem

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
E5_SMALL = "intfloat/e5-small-v2"
MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LONG_TEXT_TOKENS = 128


def guess_tokens(problem: Problem, limit: int, *, each_text_once: bool = False) -> float:
    """Estimate the mean number of tokens in an input, before a tokenizer is loaded."""
    characters = np.array([len(text) for text in problem.train.texts])
    if not each_text_once:
        characters = characters[example_rows(problem.train)]
    if len(problem.unlabelled) > len(characters):
        characters = np.array([len(text) for text in problem.unlabelled])
    per_token = 3.8 if problem.language.spaced else 1.1
    return float(np.minimum(characters / per_token + 4, limit).mean())


def has_long_texts(problem: Problem) -> bool:
    """Tell whether the texts suit E5, trained on passages, better than MiniLM, trained on sentences."""
    return guess_tokens(problem, 512) > _LONG_TEXT_TOKENS


def frozen_encoder(problem: Problem) -> str:
    if not problem.language.english:
        return MULTILINGUAL_MINILM
    return E5_SMALL if has_long_texts(problem) else MINILM
