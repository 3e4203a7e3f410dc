"""A refit trains a model again on more rows, with every choice that validation made for it."""

from dataclasses import replace
from pathlib import Path

from textverdict.evaluation.calibration import Calibration
from textverdict.evaluation.familiarity import Familiarity
from textverdict.experiment.executors import Executor
from textverdict.models.contract import Context, Problem
from textverdict.models.trained import TrainedModel
from textverdict.runtime.model import Model, manifest_of
from textverdict.runtime.scorer_names import COMBINED_SCORER
from textverdict.storage.manifest import store_manifest
from textverdict.storage.output import remove

_ENOUGH_TEXTS = 100


def refit(
    first: TrainedModel,
    problem: Problem,
    context: Context,
    executor: Executor,
    folder: Path,
    calibration: Calibration | None = None,
    familiarity: Familiarity | None = None,
) -> TrainedModel:
    """Train on `problem`, which has no validation rows, as `first` was trained.

    Its own training texts would all seem familiar to it. So unless enough unlabelled texts were set aside,
    it takes the `familiarity` of models that did hold texts out, and by default that of `first`.
    """
    manifest, spec, record = manifest_of(first.model), first.spec, first.training
    if record.steps and record.kept_step:
        # A network has the same epochs and stops at the same one, unless a budget had fixed its steps.
        growth = 1 if "steps" in spec.settings else problem.train.examples / manifest.origin.examples
        stop = round(record.kept_step * growth) if record.kept_step < record.steps else None
        spec = spec.having(steps=round(record.steps * growth), stop_after=stop)
    remove(folder)
    again = executor.fit(spec, problem, context, folder, calibration or manifest.calibration)
    saved = own = manifest_of(again.model)
    if own.finder and manifest.finder and own.finder.kind == manifest.finder.kind:
        saved = replace(saved, finder=manifest.finder)
    earlier = None if own.scorer == COMBINED_SCORER else familiarity or manifest.familiarity
    if earlier and (own.familiarity.texts if own.familiarity else 0) < min(earlier.texts, _ENOUGH_TEXTS):
        saved = replace(saved, familiarity=earlier)
    if saved is own:
        return again
    store_manifest(folder, saved)
    return replace(again, model=Model(folder, saved, context.hardware))
