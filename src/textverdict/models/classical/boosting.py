"""`boosting` trains LightGBM's gradient-boosted trees on TF-IDF features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from textverdict.arrays import Floats
from textverdict.clock import now
from textverdict.models.classical.linear import LinearSettings
from textverdict.models.contract import Context, Learner, ModelFiles, Problem, TrainingRecord
from textverdict.models.ngram_features import choose_features, fit_features
from textverdict.models.settings import setting
from textverdict.runtime.trees import import_lightgbm, safe_threads, trees_file

_MOST_ROUNDS, _ROUNDS_WITHOUT_VALIDATION, _PATIENCE = 1500, 200, 40
# Trees try every feature at every split, and a rare one seldom wins.
_MOST_FEATURES = 20_000


@dataclass(frozen=True)
class BoostingSettings(LinearSettings):
    characters: str | None = setting("none", "character n-grams, as 2-5, or none")
    rounds: tuple[int, ...] | None = setting(
        None,
        "trees per label, or for sets of labels one number each, joined by +; auto stops by validation",
        low=1,
    )
    rate: float = setting(0.1, "how much each tree counts", low=1e-4, high=1, search=(0.03, 0.3))
    leaves: int = setting(31, "per tree, at most", low=2, high=4096, search=[7, 15, 31, 63])
    leaf_rows: int = setting(3, "examples in a leaf, at least", low=1, search=[1, 3, 10])


class Boosting(Learner[BoostingSettings]):
    settings_type = BoostingSettings

    def plan(self, problem: Problem, context: Context) -> BoostingSettings:
        import_lightgbm()
        return choose_features(self.settings, problem)

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        fitted = fit_features(self.settings, problem, context)
        in_texts = np.bincount(fitted.train.indices, minlength=fitted.train.shape[1])
        used = np.sort(np.argsort(-in_texts, kind="stable")[:_MOST_FEATURES])
        train, validation = fitted.train[:, used], fitted.validation[:, used]
        gold, held_out = problem.targets, problem.validation_targets
        # A set of labels takes a forest per label; one forest serves single labels.
        forests = (
            list(zip(gold.T, held_out.T, strict=True))
            if problem.multilabel
            else [(gold.argmax(1), held_out.argmax(1))]
        )
        given: Sequence[int | None] = self.settings.rounds or [None]
        rounds, cut_short = [], False
        for index, (targets, validation_targets) in enumerate(forests):
            deadline = now() + context.time_limit.seconds_left(0.001) * 0.9 / (len(forests) - index)
            booster = self._boost(
                problem,
                context,
                train,
                targets,
                validation,
                validation_targets,
                given[index % len(given)],
                deadline,
            )
            cut_short |= now() > deadline
            rounds.append(booster.best_iteration or max(booster.current_iteration(), 1))
            trees_file(folder, index).write_text(booster.model_to_string(rounds[-1]), encoding="ascii")
            context.progress((index + 1) / len(forests))
        config = fitted.features.save(folder) | {
            "used": used.tolist(),
            "forests": len(forests),
            "multilabel": problem.multilabel,
        }
        training = TrainingRecord(None, None, len(gold), "budget" if cut_short else "finished")
        return ModelFiles("trees", config, replace(self.settings, rounds=tuple(rounds)), training)

    def _boost(
        self,
        problem: Problem,
        context: Context,
        train: csr_array,
        targets: Floats,
        validation: csr_array,
        validation_targets: Floats,
        rounds: int | None,
        deadline: float,
    ) -> Any:
        lightgbm, settings = import_lightgbm(), self.settings
        classes = 2 if problem.multilabel else len(problem.labels)
        parameters = {
            **(
                {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
            ),
            "learning_rate": settings.rate,
            "num_leaves": settings.leaves,
            "min_data_in_leaf": settings.leaf_rows,
            "min_data_in_bin": 1,
            "feature_pre_filter": False,
            "feature_fraction": 0.3,
            "lambda_l2": 1.0,
            "max_bin": 15,
            "seed": problem.seed % 2**31,
            "deterministic": True,
            "force_row_wise": True,
            "num_threads": safe_threads(context.hardware.threads),
            "verbosity": -1,
        }
        data = lightgbm.Dataset(
            csr_matrix(train),
            targets.astype(float),
            weight=problem.example_weights(settings.class_weights),
            params=parameters,
        )
        watched = (
            [data.create_valid(csr_matrix(validation), validation_targets.astype(float), params=parameters)]
            if len(validation_targets) and not rounds
            else []
        )
        booster = lightgbm.Booster(parameters, data)
        for held_out in watched:
            booster.add_valid(held_out, "validation")
        lowest, best = np.inf, 0
        for done in range(1, (rounds or (_MOST_ROUNDS if watched else _ROUNDS_WITHOUT_VALIDATION)) + 1):
            booster.update()
            if watched and (loss := booster.eval_valid()[0][2]) < lowest - 1e-5:
                lowest, best = loss, done
            if (watched and done - best >= _PATIENCE) or (not rounds and now() > deadline):
                break
        booster.best_iteration = best
        return booster
