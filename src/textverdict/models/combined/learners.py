"""`stack` and `cascade` take a weighted sum of other models' logits, on every text or on the hard ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.optimize import minimize

from textverdict.arrays import Flags, Floats
from textverdict.errors import InputError, UnavailableError
from textverdict.evaluation.calibration import Calibration, cross_fitting_parts, log_loss, to_logits
from textverdict.evaluation.metrics import Metric
from textverdict.evaluation.recommendation import LEAST_TOLERANCE, SPEED_TIE
from textverdict.evaluation.scores import Answers
from textverdict.models.catalogue import AUTOML_MEMBERS, USUAL_MEMBERS, entry_for, parse_spec
from textverdict.models.contract import Context, Learner, ModelFiles, Problem, TrainingRecord
from textverdict.models.settings import Settings, setting
from textverdict.models.spec import Spec, spell
from textverdict.runtime.combined import combine, member_folder
from textverdict.runtime.model import copy_files, manifest_of
from textverdict.runtime.scorer_names import COMBINED_SCORER

S = TypeVar("S", bound="StackSettings")
# This prior pulls the weights towards equal, with the strength of this many validation examples.
_PULL_TO_EQUAL = 10.0
_SHARES = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class StackSettings(Settings):
    members: tuple[Spec, ...] | None = setting(
        None,
        "SPECs joined by +, as logistic+[bert,epochs=2]; auto takes the run's best of each side",
        parse=parse_spec,
    )
    encoder: str | None = setting(
        None, "for the embedding member that auto adds where the run has no transformer"
    )
    weights: tuple[float, ...] | None = setting(
        None, "one per member, joined by +; auto fits them on validation rows"
    )

    def __post_init__(self) -> None:
        if self.weights and len(self.weights) != len(self.members or ()):
            raise InputError(
                f"weights={spell(self.weights)} must give one number for each of members=..., joined by +."
            )
        if any(entry_for(spec.name).has_members for spec in self.members or ()):
            raise InputError(
                "A stack, cascade or distilled model cannot be a member. Name its parts instead."
            )


@dataclass(frozen=True)
class CascadeSettings(StackSettings):
    share: float | None = setting(
        None,
        "of the validation texts, the least certain, that go on; auto costs at most half a point",
        low=0,
        high=1,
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
        if self.settings.members:
            return list(self.settings.members)
        present = {entry_for(spec.name).family for spec in others}
        encoder = {"encoder": self.settings.encoder} if self.settings.encoder else {}
        return [
            spec.having(**encoder) if family == "transformer" else spec
            for family, spec in USUAL_MEMBERS.items()
            if family not in present
        ]

    def routing(self, answers: Floats, weights: list[float], gold: Answers, metric: Metric) -> dict[str, Any]:
        """Return the settings that say which texts go on past the first member."""
        return {}

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        specs = self._choose_members(problem)
        members = [problem.trained[spec] for spec in specs]
        answers = np.array(
            [member.validation_probabilities for member in members]
        )  # (members, texts, labels)
        gold = problem.validation_targets

        def config(rows: Flags) -> tuple[dict[str, Any], dict[str, Any]]:
            weights = list(self.settings.weights or ()) or _fit_weights(
                answers[:, rows], gold[rows], problem.multilabel
            )
            routing = self.routing(
                answers[:, rows], weights, problem.validation_gold.where(rows), problem.metric
            )
            return _config(weights, problem.multilabel, routing.get("ask_below")), routing

        saved, routing = config(np.ones(len(gold), dtype=bool))
        logits = combine(saved, list(answers))
        for held in cross_fitting_parts(problem.validation_gold.groups):
            logits[held] = combine(config(~held)[0], list(answers[:, held]))
        for index, member in enumerate(members):
            copy_files(member.model, member_folder(folder, index), link=True)

        settings = replace(
            self.settings,
            members=tuple(member.spec for member in members),
            encoder=None,
            weights=tuple(saved["weights"]),
            **routing,
        )
        training = TrainingRecord(
            encoder=next((member.training.encoder for member in members if member.training.encoder), None),
            epochs=None,
            examples_seen=sum(member.training.examples_seen for member in members),
            stopped_by="budget"
            if any(member.training.stopped_by == "budget" for member in members)
            else "finished",
            notes=(f"Made of {', '.join(map(str, specs))}.",),
        )
        optional = {ending for member in members for ending in manifest_of(member.model).optional}
        return ModelFiles(
            COMBINED_SCORER,
            saved,
            settings,
            training,
            logits,
            members=tuple(specs),
            licences={k: v for member in members for k, v in manifest_of(member.model).licences.items()},
            optional_files=tuple(sorted(optional)),
        )

    def _choose_members(self, problem: Problem) -> list[Spec]:
        if named := self.settings.members:
            if missing := [spec for spec in named if spec not in problem.trained]:
                raise UnavailableError(f"its member {missing[0]} was not trained")
            return list(named)
        tfidf, transformers = (
            sorted(
                (spec for spec in problem.trained if entry_for(spec.name).family == family),
                key=problem.loss_of,
            )
            for family in USUAL_MEMBERS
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

    def routing(self, answers: Floats, weights: list[float], gold: Answers, metric: Metric) -> dict[str, Any]:
        if self.settings.ask_below is not None or not len(gold.gold):
            return {"ask_below": self.settings.ask_below}
        link = Calibration(gold.multilabel)
        confidence = link.confidence(answers[0])

        def ask_below(share: float) -> float | None:
            return None if share == 1 else share and round(float(np.quantile(confidence, share)), 6)

        def score(share: float) -> float:
            logits = combine(_config(weights, gold.multilabel, ask_below(share)), list(answers))
            return gold.answered(link.decide(link.probabilities(logits))).value(metric)

        if (share := self.settings.share) is None:
            enough = score(1.0) - LEAST_TOLERANCE
            share = next(share for share in _SHARES if score(share) >= enough)
        return {"share": share, "ask_below": ask_below(share)}

    def why_redundant(self) -> str | None:
        if self.settings.share == 0:
            return "its TF-IDF member does as well alone"
        if (self.settings.share or 0) > 1 / SPEED_TIE:
            return "it would have to pass most texts to the transformer, and so be hardly faster"
        return None


class AutoMl(_Combiner[AutoMlSettings]):
    settings_type = AutoMlSettings

    def members(self, others: Sequence[Spec]) -> list[Spec]:
        return list(self.settings.members or (s.having(tune=self.settings.trials) for s in AUTOML_MEMBERS))

    def _choose_members(self, problem: Problem) -> list[Spec]:
        if self.settings.members:
            return super()._choose_members(problem)
        if not (specs := [spec for spec in self.members(()) if spec in problem.trained]):
            raise UnavailableError("none of its members was trained")
        return specs


def _config(weights: list[float], multilabel: bool, ask_below: float | None) -> dict[str, Any]:
    return {"weights": weights, "multilabel": multilabel, "ask_below": ask_below}


def _fit_weights(answers: Floats, gold: Flags, multilabel: bool) -> list[float]:
    equal = np.full(len(answers), 1 / len(answers))
    logits, link = to_logits(answers, multilabel), Calibration(multilabel)

    def loss(weights: Floats) -> float:
        pooled = link.probabilities(np.tensordot(weights, logits, 1))
        return log_loss(pooled, gold, multilabel) + _PULL_TO_EQUAL / len(gold) * float(
            np.square(weights - equal).sum()
        )

    best = minimize(loss, equal, method="L-BFGS-B", bounds=[(0, 2)] * len(equal)).x if len(gold) else equal
    # They are rounded as the SPEC writes them, so that a replay gives the same model.
    return [round(float(weight), 3) for weight in best]
