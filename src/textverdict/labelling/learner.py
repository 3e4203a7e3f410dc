"""The `Learner` fits a quick model to the answers so far, scores it, and chooses the texts to ask about."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from textverdict.arrays import Flags
from textverdict.evaluation.calibration import Calibration
from textverdict.labelling.choice import choose_rows
from textverdict.labelling.groups import find_groups
from textverdict.labelling.messages import Advice, Example, Group, Guess, Lesson, Setup
from textverdict.labelling.score import Score, curve_sizes, running_score
from textverdict.labelling.vectors import EncoderVectors, TfidfVectors, Vectors, sample_problem
from textverdict.language.label_words import label_words
from textverdict.models.few_shot.quick_head import quick_head
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.scorers import LinearHead

# The model chooses among this many open texts, or fewer where they are long.
_POOL, _POOL_CHARACTERS, _SMALLEST_POOL = 5000, 600_000, 300
_TEXTS_TO_GROUP = 2000
# A fit grows with the cube of its examples, so it takes only the newest.
_MOST_EXAMPLES = 3000
_TEXTS_AHEAD, _GUESSES = 40, 9


class Learner:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._hardware = setup, Hardware(setup.threads)
        self._link = Calibration(setup.multilabel)
        lengths = np.cumsum([len(text) for text in setup.texts[:_POOL]])
        self._pool_size = max(int(np.searchsorted(lengths, _POOL_CHARACTERS)), _SMALLEST_POOL)
        self._sample = sample_problem(setup.texts[setup.reserved :][: self._pool_size] or setup.texts)
        self._tfidf = TfidfVectors(self._sample, self._hardware)
        self._encoder: EncoderVectors | None = None
        self._groups: dict[tuple[str, bool], list[Group]] = {}

    def advise(self, lesson: Lesson) -> Advice:
        offered = range(self._setup.reserved, len(self._setup.texts))
        pool = list(islice((index for index in offered if index not in lesson.closed), self._pool_size))
        encoder, vectors = self._encoder, self.vectors(pool)
        catching_up = encoder.is_working if encoder else self._setup.encoder != "none"
        at_hand = vectors.at_hand(self._texts(pool))
        candidates = [
            i for n, (i, known) in enumerate(zip(pool, at_hand, strict=True)) if known or n < _SMALLEST_POOL
        ]
        advice = Advice(
            vectors.name + ", while an encoder gets ready" * (catching_up and vectors is self._tfidf),
            groups=self._grouped(vectors, candidates) if lesson.wants_groups else None,
            catching_up=catching_up,
            warning=(encoder and encoder.failure) or None,
        )
        if lesson.labels:
            head = self.fit(vectors, lesson, len(lesson.train))
            advice = replace(
                advice,
                guesses=self._guesses(head, vectors, lesson, candidates),
                score=self._score(head, vectors, lesson) if lesson.test else None,
            )
        # The encoder starts only now, as loading it would hold up the first advice.
        if not encoder and catching_up:
            answered = [index for index, _ in (*lesson.train[-_MOST_EXAMPLES:], *lesson.test)]
            wanted = self._texts([*answered, *pool])
            self._encoder = EncoderVectors(self._setup.encoder, self._sample, wanted, self._hardware)
        return advice

    def vectors(self, pool: Sequence[int]) -> Vectors:
        """Take the encoder's vectors once there are enough of them to choose among."""
        encoder = self._encoder
        if not encoder or not encoder.name or encoder.failure:
            return self._tfidf
        is_ready = not encoder.is_working or sum(encoder.at_hand(self._texts(pool))) >= _SMALLEST_POOL
        return encoder if is_ready else self._tfidf

    def fit(self, vectors: Vectors, lesson: Lesson, examples: int) -> LinearHead:
        """Fit a head to the names and to so many of the first training examples."""
        train = lesson.train[:examples][-_MOST_EXAMPLES:]
        words = [label_words(name, description) for name, description in lesson.labels.items()]
        names = vectors.of(words) * np.array(list(map(bool, words)))[:, None]
        return quick_head(
            vectors.of(self._texts([index for index, _ in train])),
            _targets(train, lesson),
            names if isinstance(names, np.ndarray) else names.tocsr(),
            multilabel=self._setup.multilabel,
        )

    def _guesses(
        self, head: LinearHead, vectors: Vectors, lesson: Lesson, candidates: Sequence[int]
    ) -> dict[int, Guess]:
        if not candidates or not (head.weights.any() or head.bias.any()):
            return {}
        rows, multilabel = vectors.of(self._texts(candidates)), self._setup.multilabel
        chances, labels = self._link.probabilities(head(rows)), list(lesson.labels)
        answered = vectors.of(self._texts([index for index, _ in lesson.train[-_MOST_EXAMPLES:]]))
        chosen = choose_rows(chances, rows, _TEXTS_AHEAD, multilabel=multilabel, labelled=answered)
        return {
            candidates[row]: Guess(
                tuple(labels[label] for label in np.argsort(-chances[row], kind="stable")[:_GUESSES]),
                tuple(compress(labels, chances[row] > 0.5)) if multilabel else (),
            )
            for row in chosen.tolist()
        }

    def _score(self, latest: LinearHead, vectors: Vectors, lesson: Lesson) -> Score:
        """Earlier models are fitted afresh, so that the curve follows merged labels and a new encoder."""
        rows, gold = (
            vectors.of(self._texts([index for index, _ in lesson.test])),
            _targets(lesson.test, lesson),
        )
        examples = len(lesson.train)
        sizes = [size for size in curve_sizes(examples)[:-1] if size <= _MOST_EXAMPLES]

        def right(head: LinearHead) -> Flags:
            return np.asarray((self._link.decide(self._link.probabilities(head(rows))) == gold).all(axis=1))

        score = running_score(
            [*(lesson.given_before[size] for size in sizes), examples + len(lesson.test)],
            [*(right(self.fit(vectors, lesson, size)) for size in sizes), right(latest)],
        )
        # A model that leaves labels out cannot say that they do not help.
        return score if examples <= _MOST_EXAMPLES else replace(score, level_since=None)

    def _grouped(self, vectors: Vectors, candidates: Sequence[int]) -> list[Group]:
        """Groups are found again when the encoder takes over, and once more when it has enough texts."""
        some = candidates[:_TEXTS_TO_GROUP]
        is_final = (
            len(some) == _TEXTS_TO_GROUP
            or vectors is self._tfidf
            or not (self._encoder and self._encoder.is_working)
        )
        if (key := (vectors.name, is_final)) not in self._groups:
            self._groups[key] = find_groups(some, vectors.of(self._texts(some)))
        return self._groups[key]

    def _texts(self, indices: Sequence[int]) -> list[str]:
        return [self._setup.texts[index] for index in indices]


def _targets(examples: Sequence[Example], lesson: Lesson) -> Flags:
    columns = {name: column for column, name in enumerate(lesson.labels)}
    targets = np.zeros((len(examples), len(columns)), dtype=bool)
    for row, (_, labels) in enumerate(examples):
        targets[row, [columns[label] for label in labels]] = True
    return targets
