"""The model that a run hands over is saved with its threshold and its card."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from textverdict.clock import now
from textverdict.data.dataset import Dataset, concatenate
from textverdict.evaluation.familiarity import Familiarity
from textverdict.evaluation.scores import Scores
from textverdict.experiment.contender import Contender
from textverdict.experiment.notes import notes_on
from textverdict.experiment.refit import refit
from textverdict.experiment.schedule import Schedule
from textverdict.experiment.scoring import Scoring
from textverdict.models.context import TimeLimit
from textverdict.models.trained import TrainedModel
from textverdict.runtime.model import Model, export, manifest_of
from textverdict.storage.manifest import store_manifest

REFIT_FOLDER = "refit"
# A refit may overrun the budget by this share, as half a network would be of no use.
_OVERRUN = 0.08


def save_models(
    schedule: Schedule,
    scoring: Scoring,
    chosen: Contender,
    scores: Scores | None,
    out: Path,
    folder: str,
    *,
    finished: bool = True,
) -> tuple[str, ...]:
    """Write the model into `out / folder`, and any refit beside it. Return the notes on how it came about."""
    experiment, budget, precision = scoring.experiment, schedule.budget, scoring.experiment.options.precision
    saved, on_all_rows = chosen.trials[0].trained, False
    if experiment.refits and finished:
        limit = TimeLimit(
            now() + max((1 + _OVERRUN) * budget.seconds - budget.spent, _OVERRUN * budget.seconds)
        )
        again = train_again(schedule, chosen, experiment.data, limit)
        if on_all_rows := again.training.stopped_by != "budget":
            saved = again

    def write(model: Model, target: Path, scores: Scores | None, notes: tuple[str, ...]) -> None:
        export(model, target, scores, notes)
        if precision:
            threshold = scoring.held_out(chosen.trials).threshold(precision)
            calibration = replace(manifest_of(model).calibration, precision=precision, accept_from=threshold)
            store_manifest(target, replace(manifest_of(model), calibration=calibration))

    notes = notes_on(scoring, chosen, on_all_rows=on_all_rows)
    write(saved.model, out / folder, scores, notes)
    if experiment.options.refit and finished:
        rows = _every_labelled_row(scoring)
        note = (
            f"The model in {REFIT_FOLDER}/ was trained again on all {rows.examples:,} labelled examples. "
            "It has no score of its own, and takes its settings and calibration from the scored model."
        )
        write(
            (saved if on_all_rows else train_again(schedule, chosen, rows)).model,
            out / REFIT_FOLDER,
            None,
            (note,),
        )
        notes += (note,)
    return notes


def train_again(
    schedule: Schedule,
    contender: Contender,
    rows: Dataset,
    limit: TimeLimit | None = None,
    fold: int | None = None,
) -> TrainedModel:
    """Train on `rows`, with the settings that most folds chose, or with those of one `fold`."""
    runner, specs = schedule.runner, [trial.trained.spec for trial in contender.trials]
    fold = specs.index(Counter(specs).most_common(1)[0][0]) if fold is None else fold
    first, by_spec = contender.trials[fold], {other.spec: other for other in schedule.done}
    others = {other.spec: other.trials[fold].trained for other in schedule.done if other.entry.extracts}
    for member in map(by_spec.__getitem__, first.trained.members):
        others[member.trials[fold].trained.spec] = train_again(schedule, member, rows, limit, fold)
    calibration = first.calibration
    if not calibration.multilabel:
        # One fold's few validation rows give a noisy temperature, so folds with these settings pool theirs.
        alike = (trial.calibration.scale for trial in contender.trials if trial.trained.spec == specs[fold])
        calibration = replace(calibration, scale=geometric_mean(alike))
    problem = runner.experiment.problem(runner.experiment.shuffled(rows), rows.take([]), others)
    context = runner.context(f"{contender.spec.name} on all rows", limit)
    familiarity = _out_of_fold_familiarity(contender, fold) if runner.experiment.refits else None
    folder = runner.scratch(contender.spec)
    return refit(first.trained, problem, context, runner.executor, folder, calibration, familiarity)


def _out_of_fold_familiarity(contender: Contender, fold: int) -> Familiarity | None:
    """Pool the texts that each fold held out. Their labels play no part."""
    chosen = contender.trials[fold]
    if chosen.trained.model.task == "aspect":
        return None
    signs = [trial.test_signs.copy() for trial in contender.trials]
    for own, trial in zip(signs, contender.trials, strict=True):
        # Other settings give logits of another size.
        if trial.trained.spec != chosen.trained.spec and own[:, 1].any():
            own[:, 1] *= chosen.test_signs[:, 1].mean() / own[:, 1].mean()
    decisions = [trial.calibration.decide(trial.test_probabilities) for trial in contender.trials]
    return Familiarity.fit(
        np.concatenate(signs), np.concatenate(decisions), multilabel=chosen.calibration.multilabel
    )


def _every_labelled_row(scoring: Scoring) -> Dataset:
    """Join the data and any validation and test sets. A label that training never had cannot be learnt."""
    given, labels = scoring.experiment.given, set(scoring.experiment.labels)
    rows = concatenate([part for part in (given.data, given.validation, given.test) if part])
    return rows.take(row for row, own in enumerate(rows.row_labels) if labels.issuperset(own))
