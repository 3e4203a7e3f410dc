"""A fit ends by measuring how strange held-out texts are to the model, from what its learner has computed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textverdict.arrays import Flags, Integers
from textverdict.data.dataset import Item
from textverdict.evaluation.calibration import Calibration
from textverdict.evaluation.familiarity import Familiarity
from textverdict.models.contract import ModelFiles, Problem
from textverdict.runtime.centres import Centres
from textverdict.runtime.combined import judge_among
from textverdict.runtime.model import Model, folder_of, manifest_of, run
from textverdict.runtime.scorer_names import COMBINED_SCORER
from textverdict.runtime.scorers import LinearHead, Output

_MOST_SET_ASIDE, _CHARACTERS_SET_ASIDE, _FEWEST_SET_ASIDE = 400, 60_000, 60
_ENOUGH_TEXTS, _MOST_SCORED_AGAIN = 200, 1000


def set_aside(problem: Problem) -> tuple[Problem, list[Item]]:
    """Keep up to a fifth of the unlabelled texts from the learner, where they outnumber the labelled ones.

    Then validation rows are too few, or were chosen for being hard, and do not show what is usual.
    """
    texts = problem.unlabelled
    if problem.train.task == "aspect" or len(texts) < len(problem.train):
        return problem, []
    last = texts[::-1][: min(_MOST_SET_ASIDE, len(texts) // 5)]
    affordable = int(np.searchsorted(np.cumsum([len(text) for text in last]), _CHARACTERS_SET_ASIDE))
    last = last[: max(affordable, _FEWEST_SET_ASIDE)]
    if len(last) < min(len(problem.validation), _ENOUGH_TEXTS):
        return problem, []
    return replace(problem, unlabelled=texts[: len(texts) - len(last)]), list(map(Item, last))


def saved_output(model: Model, files: ModelFiles, items: Sequence[Item]) -> Output:
    """Run the saved model, by way of the vectors that its learner already has."""
    if files.encodings is None:
        return run(model, items)
    vectors, folder = files.encodings.of(items), folder_of(model)
    return Output.whole(LinearHead.load(folder)(vectors), Centres.load(folder).distances(vectors))


def measure_familiarity(
    model: Model, files: ModelFiles, problem: Problem, aside: Sequence[Item], calibration: Calibration
) -> Familiarity | None:
    if problem.train.task == "aspect":
        return None
    if files.scorer == COMBINED_SCORER:
        members = [manifest_of(problem.trained[spec].model) for spec in files.members]
        return members[judge_among(members)].familiarity
    validation = problem.validation.items()[: None if files.encodings else _MOST_SCORED_AGAIN]
    output = saved_output(model, files, aside or validation)
    decisions = calibration.decide(calibration.probabilities(output.logits))
    return Familiarity.fit(output.signs, decisions, multilabel=problem.multilabel)


def rows_of_each_label(targets: Flags, count: int) -> Integers:
    """Choose `count` rows, taking the labels in turn, so that a rare label has its centre too."""
    turns = np.where(targets, targets.cumsum(axis=0), len(targets)).min(axis=1)
    is_bare = ~targets.any(axis=1)
    return np.argsort(np.where(is_bare, is_bare.cumsum(), turns), kind="stable")[:count]
