"""`distilled` trains a student on a teacher's probabilities, and saves the student alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from textverdict.arrays import Floats
from textverdict.clock import now
from textverdict.data.dataset import Dataset, Item
from textverdict.errors import InputError, UnavailableError
from textverdict.models.catalogue import STUDENTS, USUAL_TEACHER, entry_for, learner_for, parse_spec
from textverdict.models.contract import Context, Learner, ModelFiles, Problem
from textverdict.models.distilled.copies import altered_copies
from textverdict.models.settings import Settings, setting
from textverdict.models.spec import Spec
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import Model, folder_of, manifest_of, probabilities, unload

_TEACHERS_SHARE_OF_TIME = 0.5
_TEXTS_AT_ONCE = 256
_MOST_UNLABELLED = 100_000


@dataclass(frozen=True)
class DistilledSettings(Settings):
    student: Spec = setting(
        STUDENTS[0], "a SPEC: static, or a small encoder such as [bert,layers=3]", parse=parse_spec
    )
    teacher: Spec | None = setting(None, "a SPEC; auto takes the run's best on validation", parse=parse_spec)
    encoder: str | None = setting(None, "for the student, and for a teacher that auto has to add")
    copies: int = setting(4, "altered copies of each training text", low=0)
    rows: int | None = setting(None, "how many texts the teacher answers; a budget sets it", low=1)

    def __post_init__(self) -> None:
        if not entry_for(self.student.name).takes_probabilities or "tune" in self.student.settings:
            raise InputError(
                f"student={self.student} cannot learn from a teacher. "
                f"Use {' or '.join(spec.name for spec in STUDENTS)}, without tune."
            )
        if self.teacher and entry_for(self.teacher.name).has_teacher:
            raise InputError("A distilled model cannot teach another. Name its teacher instead.")


class Distilled(Learner[DistilledSettings]):
    settings_type = DistilledSettings

    @property
    def _student(self) -> Spec:
        return self._with_encoder(self.settings.student)

    def check(self, hardware: Hardware) -> None:
        learner_for(self._student).check(hardware)

    def device(self, hardware: Hardware) -> str:
        return learner_for(self._student).device(hardware)

    def members(self, others: Sequence[Spec]) -> list[Spec]:
        if self.settings.teacher:
            return [self.settings.teacher]
        has_transformer = any(entry_for(spec.name).family == "transformer" for spec in others)
        return [] if has_transformer else [self._with_encoder(USUAL_TEACHER)]

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        chosen = self._choose_teacher(problem)
        teacher, train = problem.trained[chosen], problem.train
        # The texts that teach most come first, as time may run out.
        unlabelled = problem.unlabelled[:_MOST_UNLABELLED]
        copies = islice(altered_copies(train.texts, problem.seed), self.settings.copies * len(train))
        asked = islice(chain(unlabelled, train.texts, copies), self.settings.rows)
        texts, answers, in_time = self._ask(teacher.model, asked, context)

        lesson = _lesson(problem, teacher.model, texts, answers, len(unlabelled))
        student = learner_for(self._student)
        if hasattr(student.settings, "checkpoint"):  # A refit could not find an earlier epoch again.
            student.settings = replace(student.settings, checkpoint="final")
        student.settings = student.plan(lesson, context)
        files = student.fit(lesson, context, folder)
        settings = replace(
            self.settings,
            student=Spec(student.name).having(**files.settings.changed()),
            teacher=teacher.spec,
            encoder=None,
            rows=self.settings.rows if in_time else len(texts),
        )
        note = f"A {student.name} student of {chosen}, which answered {len(texts):,} texts for it."
        training = replace(
            files.training,
            stopped_by=files.training.stopped_by if in_time else "budget",
            notes=(note, *(files.training.notes or ())),
            steps=None,
            kept_step=None,
        )
        return replace(files, settings=settings, training=training, members=(chosen,))

    def _with_encoder(self, spec: Spec) -> Spec:
        encoder = self.settings.encoder
        return spec.having(encoder=encoder) if encoder and "encoder" not in spec.settings else spec

    def _choose_teacher(self, problem: Problem) -> Spec:
        if named := self.settings.teacher:
            if named not in problem.trained:
                raise UnavailableError(f"its teacher {named} was not trained")
            return named
        entries = {spec: entry_for(spec.name) for spec in problem.trained}
        able = [spec for spec, entry in entries.items() if entry.family != "floor" and not entry.has_teacher]
        if not able:
            raise UnavailableError("it has no teacher, as no other model was trained")
        return min(able, key=problem.loss_of)

    def _ask(self, teacher: Model, asked: Iterable[str], context: Context) -> tuple[list[str], Floats, bool]:
        """Return the texts that there was time for, their probabilities, and whether those were all."""
        key = ("teacher", folder_of(teacher), *manifest_of(teacher).files.values())
        known: dict[str, Floats] = context.sharing(key, dict)
        deadline = now() + _TEACHERS_SHARE_OF_TIME * context.time_limit.seconds_left()
        texts: list[str] = []
        waiting = iter(asked)
        while part := list(islice(waiting, _TEXTS_AT_ONCE)):
            new = [text for text in dict.fromkeys(part) if text not in known]
            if new and texts and not self.settings.rows and now() > deadline:
                break
            known.update(
                zip(new, probabilities(teacher, list(map(Item, new))).astype(np.float32), strict=True)
            )
            texts += part
        unload(teacher)
        return texts, np.array([known[text] for text in texts]), not part


def _lesson(
    problem: Problem, teacher: Model, texts: list[str], answers: Floats, first_labelled: int
) -> Problem:
    """Join the training rows and the teacher's other texts, in a seeded order.

    A training row's target is half its label and half the teacher's answer, where there was time for one.
    """
    own = np.s_[first_labelled : first_labelled + len(problem.train)]
    labelled = problem.targets.astype(np.float32)
    labelled[: len(answers[own])] = (labelled[: len(answers[own])] + answers[own]) / 2
    others = np.delete(answers, own, axis=0)
    names = np.array(problem.labels, dtype=object)
    guesses = [
        tuple(names[row]) if problem.multilabel else names[row][0]
        for row in manifest_of(teacher).calibration.decide(others)
    ]
    every_text = [*problem.train.texts, *texts[: own.start], *texts[own.stop :]]
    rows = Dataset(problem.train.task, every_text, [*problem.train.targets, *guesses], problem.train.source)
    order = np.random.default_rng(problem.seed).permutation(len(rows))
    return replace(
        problem, train=rows.take(order), soft_targets=np.concatenate([labelled, others])[order], unlabelled=()
    )
