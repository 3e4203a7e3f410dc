"""The `static` model looks words up in a table that starts from an encoder's. It runs on NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from textverdict.arrays import Floats, Hashes, unit
from textverdict.clock import now
from textverdict.models.contract import Context, ModelFiles, Problem, TrainingRecord
from textverdict.models.default_encoders import MINILM, MULTILINGUAL_MINILM
from textverdict.models.neural.encoder.network import Encoder, load_tokenizer, require_encoder
from textverdict.models.neural.learner import NeuralLearner
from textverdict.models.ngram_features import FeatureSettings, choose_features, fit_features, most_features
from textverdict.models.settings import Settings, setting
from textverdict.models.token_table import TokenTable, WordVectors
from textverdict.runtime.features import Clean, Features, cleaned_texts
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import EncoderFiles, fetch_encoder
from textverdict.runtime.ngrams import fold, located_ngrams
from textverdict.runtime.scorers import LinearHead
from textverdict.runtime.tfidf import Vocabulary

_SHARED_RATES = (1.0, 0.2)
_USUAL_EPOCHS, _MOST_EPOCHS = 5, 12
_MOST_ENCODER_TOKENS = 100_000


@dataclass(frozen=True)
class StaticSettings(Settings):
    encoder: str | None = setting(None, "a Hugging Face id or a folder, whose token vectors it starts from")
    words: str | None = setting(
        None, "word n-grams with a row of their own, as 1-2", search=["1", "1-2", "1-3"]
    )
    shared_rate: float | None = setting(
        None, "the learning rate of the head on the pretrained vectors", low=0, search=(0.05, 3.0)
    )
    epochs: int | None = setting(None, "passes over the training rows; auto stops on validation", low=1)
    clean: Clean = setting("none", "tweets turns links, mentions and hashtags into fixed words")
    class_weights: bool | None = setting(
        None, "weigh rare labels more; auto does where the metric is macro_f1"
    )

    def __post_init__(self) -> None:
        self.features()

    def features(self) -> FeatureSettings:
        return FeatureSettings(words=self.words, characters="none", clean=self.clean)


class Static(NeuralLearner[StaticSettings]):
    settings_type = StaticSettings

    def device(self, hardware: Hardware) -> str:
        return "cpu"

    def plan(self, problem: Problem, context: Context) -> StaticSettings:
        encoder = self.settings.encoder or (MINILM if problem.language.english else MULTILINGUAL_MINILM)
        words = choose_features(self.settings.features(), problem).words
        return replace(self.settings, encoder=require_encoder(encoder).name, words=words)

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        files, clean = fetch_encoder(self.settings.encoder or ""), self.settings.clean
        fitted = fit_features(choose_features(self.settings.features(), problem), problem, context)
        texts = cleaned_texts(problem.train.items(), clean)
        vocabulary, words = _with_pretrained_words(
            fitted.features.vocabularies[0], texts, files, problem, context
        )
        features = Features((vocabulary,), clean)
        table = TokenTable(vocabulary.vectors(texts), words, multilabel=problem.multilabel)
        validation = features.rows(problem.validation.items())
        settings, head, in_time = self._search(table, validation, problem, context)
        head.save(folder)
        epochs = settings.epochs or 1
        training = TrainingRecord(files.id, epochs, epochs * len(texts), "finished" if in_time else "budget")
        config = features.save(folder)
        return ModelFiles(
            "linear",
            config,
            settings,
            training,
            head(validation),
            encoder_revision=files.revision,
            licences=files.licences,
        )

    def _search(
        self, table: TokenTable, validation: csr_array, problem: Problem, context: Context
    ) -> tuple[StaticSettings, LinearHead, bool]:
        """Try each rate until the validation loss gets worse. The flag is false if time ran out."""
        given, validates = self.settings, bool(len(problem.validation))
        rates = (
            _SHARED_RATES[: None if validates else 1] if given.shared_rate is None else [given.shared_rate]
        )
        fixed = given.epochs or (None if validates else _USUAL_EPOCHS)
        targets = problem.wanted_probabilities
        weights, best, least_loss = problem.example_weights(given.class_weights), None, np.inf
        for done, rate in enumerate(rates):
            previous, started = np.inf, now()
            heads = islice(table.epochs(targets, weights, rate, problem.seed), fixed or _MOST_EPOCHS)
            for epoch, head in enumerate(heads, 1):
                if fixed and epoch < fixed:
                    continue
                loss = problem.calibrated_loss(head(validation)) if validates else 0.0
                if best is None or loss < least_loss:
                    best, least_loss = (replace(given, shared_rate=rate, epochs=epoch), head), loss
                if loss > previous:
                    break
                if not fixed and context.time_limit.seconds_left() < (now() - started) / epoch:
                    return *best, False
                previous = loss
            context.progress((done + 1) / len(rates))
        assert best is not None
        return *best, True


def _with_pretrained_words(
    known: Vocabulary, texts: Sequence[str], files: EncoderFiles, problem: Problem, context: Context
) -> tuple[Vocabulary, WordVectors]:
    """Add the encoder's own words to the vocabulary. A word's vector is the mean of its tokens' vectors."""
    tokenizer = load_tokenizer(files)
    vectors = context.sharing(("token vectors", files.name), lambda: _token_vectors(files))
    room = min(len(vectors), _MOST_ENCODER_TOKENS, max(most_features(problem) - len(known), 0))
    whole = _by_hash(tokenizer.backend.decode_batch([[token] for token in range(room)]))
    seen = _by_hash(list({word for text in texts for word in text.split()}))
    hashes = np.union1d(known.hashes, _hashes(whole))
    # A word that training has not met is as rare as any.
    idf = np.full(len(hashes), known.idf.max(initial=1), dtype=np.float32)
    idf[np.searchsorted(hashes, known.hashes)] = known.idf
    spellings = whole | seen
    with_vectors = np.intersect1d(hashes, _hashes(spellings))
    tokens = tokenizer.words([spellings[key] for key in with_vectors.tolist()])
    offsets = np.cumsum([0, *map(len, tokens)])
    sums = csr_array(
        (np.ones(offsets[-1], np.float32), np.concatenate(tokens), offsets), (len(tokens), len(vectors))
    )
    directions = unit(sums @ vectors)
    words = WordVectors(np.searchsorted(hashes, with_vectors), directions - directions.mean(axis=0))
    return Vocabulary(known.grams, hashes, idf), words


def _token_vectors(files: EncoderFiles) -> Floats:
    return np.asarray(Encoder.load(files.folder).model.get_input_embeddings().weight.detach())


def _by_hash(texts: Sequence[str]) -> dict[int, str]:
    folded = fold(" ".join(texts))
    hashes, spans = located_ngrams(folded, "words", 1, 1)
    return {key: folded[start:end] for key, (start, end) in zip(hashes.tolist(), spans, strict=True)}


def _hashes(words: dict[int, str]) -> Hashes:
    return np.fromiter(words, np.uint64, len(words))
