"""`few-shot` learns from the names of the labels, a few labelled texts and many unlabelled ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from textverdict.arrays import Floats
from textverdict.clock import now
from textverdict.data.dataset import Item
from textverdict.data.readers.reading import listed
from textverdict.data.wording import counted
from textverdict.errors import InputError, TooCostlyError
from textverdict.evaluation.calibration import Calibration
from textverdict.language.label_words import label_words
from textverdict.models.contract import Context, Encodings, Learner, ModelFiles, Problem, TrainingRecord
from textverdict.models.few_shot.choosing import fit_head
from textverdict.models.few_shot.encoders import choose_encoder, rows_worth_embedding
from textverdict.models.few_shot.heads import SET_PENALTY, as_examples
from textverdict.models.few_shot.pool import Pool
from textverdict.models.prepared_encoder import PreparedEncoder
from textverdict.models.settings import Settings, setting
from textverdict.runtime.features import Clean, cleaned_texts
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.scorers import LinearHead

_TEXTS_AT_ONCE = 128
# The rest of the time is for the heads, of this fold and of the later ones.
_SHARE_FOR_POOL = 0.7


@dataclass(frozen=True)
class FewShotSettings(Settings):
    encoder: str | None = setting(
        None, "a Hugging Face id or a folder; auto goes by language, text length and budget"
    )
    names: bool | None = setting(
        None, "learn from the labels' names; auto does with --labels, or where they help"
    )
    spread: bool | None = setting(
        None, "spread labels to the unlabelled rows; auto does unless that clearly hurts"
    )
    rows: int | None = setting(None, "how many unlabelled rows to use; a budget sets it", low=0)
    max_pieces: int = setting(384, "a longer text keeps its head and tail", low=8)
    set_penalty: float = setting(
        SET_PENALTY, "for sets of labels; lower fits the labelled rows more closely", low=0
    )
    clean: Clean = setting("none", "tweets turns links, mentions and hashtags into fixed words")
    int8: bool = setting(True, "run the encoder in int8, in training too")


class FewShot(Learner[FewShotSettings]):
    settings_type = FewShotSettings

    def check(self, hardware: Hardware) -> None:
        if self.settings.encoder:
            PreparedEncoder(self.settings.encoder, hardware, int8=self.settings.int8)

    def plan(self, problem: Problem, context: Context) -> FewShotSettings:
        files = choose_encoder(self.settings.encoder, problem, context, self.settings.max_pieces)
        return replace(self.settings, encoder=files.name)

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        settings, words = self.settings, self._words(problem)
        key = (settings.encoder, settings.max_pieces, settings.int8, settings.clean)
        encoder = context.sharing(
            ("prepared", *key),
            lambda: PreparedEncoder(
                settings.encoder or "", context.hardware, settings.max_pieces, settings.int8
            ),
        )
        wanted = (
            rows_worth_embedding(problem, settings.max_pieces) if settings.rows is None else settings.rows
        )
        labelled, held_out, unlabelled = (
            cleaned_texts(list(map(Item, texts)), settings.clean)
            for texts in (problem.train.texts, problem.validation.texts, problem.unlabelled[:wanted])
        )
        if settings.spread is False and settings.rows is None:
            unlabelled = []
        sample = encoder.tokenizer.texts([*labelled, *unlabelled][:2000], encoder.limit)
        encoder.tokenizer.warn_if_foreign(sample, encoder.files.id)

        needed = [*labelled, *held_out, *words]
        vectors = self._embedded(encoder, needed, unlabelled, context)
        train, validation, names, rest = np.split(
            vectors, np.cumsum([len(labelled), len(held_out), len(words)])
        )
        names[[not spoken for spoken in words]] = 0
        if len(rest) > len(train):
            pool = context.sharing(
                ("pool", *key, hash(tuple(unlabelled[: len(rest)]))), lambda: Pool(rest, rest.mean(axis=0))
            )
        else:
            pool = Pool(rest, np.vstack([train, rest, names[names.any(axis=1)]]).mean(axis=0))
        # A name that the user gave is used, and so is one that is all there is to know of its label.
        given = bool(problem.descriptions) or None
        head, used_names, spread = fit_head(
            replace(as_examples(train, problem.targets, names, pool), set_penalty=settings.set_penalty),
            pool,
            multilabel=problem.multilabel,
            names=given if settings.names is None else settings.names,
            spread=settings.spread,
        )
        head = LinearHead(head.weights, (head.bias - pool.centre @ head.weights).astype(np.float32))
        encoder.save(folder)
        head.save(folder)

        guessed = Calibration(False).decide(rest @ head.weights + head.bias)
        # A name stands in for the texts of a label that has none.
        spoken = names.any(axis=1) & ~problem.targets.any(axis=0) & ~guessed.any(axis=0)
        cut_short = len(rest) < len(unlabelled)
        sources = [
            *["the labelled rows"] * bool(len(train)),
            *["the names"] * used_names,
            *[counted(len(rest), "unlabelled row")] * spread,
        ]
        training = TrainingRecord(
            encoder.files.id,
            None,
            len(train) + len(rest) * spread,
            "budget" if cut_short else "finished",
            precision="int8" if settings.int8 else "float32",
            notes=(f"It learnt from {', '.join([*sources[:-2], ' and '.join(sources[-2:])])}.",),
        )
        return ModelFiles(
            "onnx",
            {
                "max_pieces": encoder.limit,
                "clean": settings.clean,
                "unknown_piece": encoder.tokenizer.unknown,
            },
            replace(
                settings, names=used_names, spread=spread, rows=len(rest) if problem.unlabelled else None
            ),
            training,
            validation_logits=head(validation),
            encoder_revision=encoder.files.revision,
            licences=encoder.files.licences,
            encodings=Encodings(
                np.vstack([train, rest, names[spoken]]),
                np.vstack([problem.targets, guessed, np.eye(len(names), dtype=bool)[spoken]]),
                lambda items: encoder.vectors(cleaned_texts(items, settings.clean)),
            ),
        )

    def _words(self, problem: Problem) -> list[str]:
        """Return what each label's name says. Without rows, a name that says nothing cannot be learnt."""
        words = [label_words(label, problem.descriptions.get(label, "")) for label in problem.labels]
        # Among words, a name that looks like a code may be a word too, as W2 and 401 are.
        if sum(map(bool, words)) > len(words) / 2:
            words = [spoken or label for spoken, label in zip(words, problem.labels, strict=True)]
        if not len(problem.train) and self.settings.names is False:
            raise InputError("With names=false and no labelled rows there is nothing to learn from.")
        silent = [label for label, spoken in zip(problem.labels, words, strict=True) if not spoken]
        if silent and not len(problem.train):
            raise InputError(
                f"No row has a label, and the names {listed(silent, 5)} say nothing of theirs. "
                "Add a description to each in --labels, or label some rows."
            )
        return words

    def _embedded(
        self, encoder: PreparedEncoder, needed: Sequence[str], unlabelled: Sequence[str], context: Context
    ) -> Floats:
        """Embed all the `needed` texts, and then as many `unlabelled` ones as there is time for."""
        texts, limit, started = [*needed, *unlabelled], context.time_limit, now()
        parts, new = [], 0
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            batch, spent = texts[start : start + _TEXTS_AT_ONCE], now() - started
            pace = spent / new if new else 0.0
            left = limit.seconds_left(pace)
            # Given rows are a replay or a later fold, which must use the same ones whatever the budget.
            if self.settings.rows is None and new:
                if start >= len(needed) and spent > _SHARE_FOR_POOL * (spent + left):
                    break
                if (
                    (short := (len(needed) - start) * pace - left) > 0
                    and start < len(needed)
                    and new >= 4 * _TEXTS_AT_ONCE
                ):
                    raise TooCostlyError("it does not fit the budget", short)
            context.progress(
                min(max(start / len(texts), spent / _SHARE_FOR_POOL / (spent + max(left, 1))), 0.99)
            )
            new += int((~encoder.has_embedded(batch)).sum())
            parts.append(encoder.vectors(batch))
        return np.concatenate(parts)
