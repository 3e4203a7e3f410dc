"""`stack` and `cascade`: a weighted sum of other models' logits, on every text or on the hard ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.optimize import minimize

from textverdict.arrays import Flags, Floats
from textverdict.errors import InputError, UnavailableError
from textverdict.evaluation.calibration import Calibration, cross_fitting_parts, log_loss, to_logits
from textverdict.models.catalogue import Family, entry_for
from textverdict.models.contract import Job, Learner, ModelFiles, TrainingRecord
from textverdict.models.settings import Settings, setting
from textverdict.models.spec import Spec, split_outside_brackets, unbracket
from textverdict.runtime.combined import combine, member_folder
from textverdict.runtime.model import copy_files, manifest_of

S = TypeVar("S", bound="StackSettings")
_USUAL_MEMBERS: dict[Family, str] = {"tfidf": "linear-svc", "transformer": "embedding"}
_KINDS = ("linear-svc", "logistic", "naive-bayes", "nb-svm", "ridge", "boosting")
# In validation examples: how firmly the weights are held near equal.
_PULL_TO_EQUAL = 10.0


@dataclass(frozen=True)
class StackSettings(Settings):
    members: str | None = setting(
        None, "SPECs joined by +, as logistic+[bert,epochs=2]; auto takes the run's best of each side"
    )
    encoder: str | None = setting(
        None, "for the embedding member that auto adds where the run has no transformer"
    )
    weights: str | None = setting(None, "one per member, joined by +; auto fits them on validation rows")

    def __post_init__(self) -> None:
        if self.weights and len(self.given_weights() or ()) != len(self.named()):
            raise InputError(
                f"weights={self.weights} must give one number for each of members=..., joined by +."
            )

    def named(self) -> list[Spec]:
        return (
            [Spec.parse(unbracket(part)) for part in split_outside_brackets(self.members, "+")]
            if self.members
            else []
        )

    def given_weights(self) -> list[float] | None:
        try:
            return [float(weight) for weight in self.weights.split("+")] if self.weights else None
        except ValueError:
            return None


@dataclass(frozen=True)
class CascadeSettings(StackSettings):
    share: float = setting(
        0.25, "of the validation texts, the least certain, that go on to the transformer", low=0, high=1
    )
    ask_below: float | None = setting(
        None, "the first member's confidence below which a text goes on; auto follows share", low=0, high=1
    )


@dataclass(frozen=True)
class AutoMlSettings(StackSettings):
    trials: int = setting(8, "of the search, for each kind of learner", low=1)


class _Combiner(Learner[S]):
    most_transformers: int

    def members(self, others: Sequence[Spec]) -> list[Spec]:
        if named := self.settings.named():
            if any(entry_for(spec.name).has_members for spec in named):
                raise InputError(
                    "A stack or cascade cannot be a member of another. Name its members instead."
                )
            return named
        present = {entry_for(spec.name).family for spec in others}
        encoder = {"encoder": self.settings.encoder} if self.settings.encoder else {}
        return [
            Spec(name).having(encoder if family == "transformer" else {})
            for family, name in _USUAL_MEMBERS.items()
            if family not in present
        ]

    def routing(self, first: Floats, job: Job) -> dict[str, Any]:
        """Settings that say which texts go on past the first member."""
        return {}

    def fit(self, job: Job, folder: Path) -> ModelFiles:
        names = self._choose_members(job)
        members = [job.trained[name] for name in names]
        answers = np.array(
            [member.validation_probabilities for member in members]
        )  # (members, texts, labels)
        routing, gold = self.routing(answers[0], job), job.validation_targets

        def config(rows: Flags) -> dict[str, Any]:
            weights = self.settings.given_weights() or _fit_weights(
                answers[:, rows], gold[rows], job.multilabel
            )
            return {"weights": weights, "multilabel": job.multilabel, "ask_below": routing.get("ask_below")}

        saved = config(np.ones(len(gold), dtype=bool))
        logits = combine(saved, list(answers))
        for held in cross_fitting_parts(job.questions.groups):
            logits[held] = combine(config(~held), list(answers[:, held]))
        for index, member in enumerate(members):
            copy_files(member.model, member_folder(folder, index))

        settings = replace(
            self.settings,
            members="+".join(f"[{member.model.spec}]" for member in members),
            encoder=None,
            weights="+".join(f"{weight:.3f}" for weight in saved["weights"]),
            **routing,
        )
        training = TrainingRecord(
            encoder=next((member.training.encoder for member in members if member.training.encoder), None),
            epochs=None,
            examples_seen=sum(member.training.examples_seen for member in members),
            stopped_by="budget"
            if any(member.training.stopped_by == "budget" for member in members)
            else "finished",
            notes=(f"Made of {', '.join(names)}.",),
        )
        optional = {ending for member in members for ending in manifest_of(member.model).optional}
        return ModelFiles(
            "combined",
            saved,
            settings,
            training,
            logits,
            members=tuple(names),
            licences={k: v for member in members for k, v in manifest_of(member.model).licences.items()},
            optional_files=tuple(sorted(optional)),
        )

    def _choose_members(self, job: Job) -> list[str]:
        if named := [str(spec) for spec in self.settings.named()]:
            if missing := [name for name in named if name not in job.trained]:
                raise UnavailableError(f"its member {missing[0]} was not trained")
            return named

        def loss(name: str) -> float:
            answers = job.trained[name].validation_probabilities
            return log_loss(answers, job.validation_targets, job.multilabel) if len(answers) else 0.0

        tfidf, transformers = (
            sorted(
                (name for name in job.trained if entry_for(Spec.parse(name).name).family == family), key=loss
            )
            for family in _USUAL_MEMBERS
        )
        if not tfidf or not transformers:
            raise UnavailableError("it needs both a TF-IDF model and a transformer")
        return [tfidf[0], *transformers[: self.most_transformers]]


class Stack(_Combiner[StackSettings]):
    settings_type = StackSettings
    most_transformers = 3


class Cascade(_Combiner[CascadeSettings]):
    settings_type = CascadeSettings
    most_transformers = 1

    def routing(self, first: Floats, job: Job) -> dict[str, Any]:
        if self.settings.ask_below is not None or not len(first):
            return {"ask_below": self.settings.ask_below}
        confidence = Calibration(job.multilabel).confidence(first)
        return {"ask_below": round(float(np.quantile(confidence, self.settings.share)), 6)}


class AutoMl(_Combiner[AutoMlSettings]):
    settings_type = AutoMlSettings

    def members(self, others: Sequence[Spec]) -> list[Spec]:
        return (
            super().members(others)
            if self.settings.members
            else [Spec(name).tuned(self.settings.trials) for name in _KINDS]
        )

    def _choose_members(self, job: Job) -> list[str]:
        if self.settings.members:
            return super()._choose_members(job)
        if not (names := [str(spec) for spec in self.members(()) if str(spec) in job.trained]):
            raise UnavailableError("none of its members was trained")
        return names


def _fit_weights(answers: Floats, gold: Flags, multilabel: bool) -> list[float]:
    equal = np.full(len(answers), 1 / len(answers))
    logits, link = to_logits(answers, multilabel), Calibration(multilabel)

    def loss(weights: Floats) -> float:
        pooled = link.probabilities(np.tensordot(weights, logits, 1))
        return log_loss(pooled, gold, multilabel) + _PULL_TO_EQUAL / len(gold) * float(
            np.square(weights - equal).sum()
        )

    best = minimize(loss, equal, method="L-BFGS-B", bounds=[(0, 2)] * len(equal)).x if len(gold) else equal
    # Rounded as the replay spells them.
    return [round(float(weight), 3) for weight in best]
