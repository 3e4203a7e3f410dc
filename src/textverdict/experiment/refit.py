"""A refit trains a model again on more rows, with every choice that validation made for it."""

from dataclasses import replace
from pathlib import Path

from textverdict.evaluation.calibration import Calibration
from textverdict.experiment.executors import Executor
from textverdict.models.contract import Context, Problem
from textverdict.models.trained import TrainedModel
from textverdict.runtime.model import manifest_of, open_model
from textverdict.storage.manifest import store_manifest
from textverdict.storage.output import remove


def refit(
    first: TrainedModel,
    problem: Problem,
    context: Context,
    executor: Executor,
    folder: Path,
    calibration: Calibration | None = None,
) -> TrainedModel:
    """Train on `problem`, which has no validation rows, as `first` was trained."""
    manifest, spec, record = manifest_of(first.model), first.spec, first.training
    if record.steps and record.kept_step:
        # A network has the same epochs and stops at the same one, unless a budget had fixed its steps.
        growth = 1 if "steps" in spec.settings else problem.train.examples / manifest.origin.examples
        stop = round(record.kept_step * growth) if record.kept_step < record.steps else None
        spec = spec.having(steps=round(record.steps * growth), stop_after=stop)
    remove(folder)
    again = executor.fit(spec, problem, context, folder, calibration or manifest.calibration)
    extractor = manifest_of(again.model).finder
    if extractor and manifest.finder and extractor.kind == manifest.finder.kind:
        store_manifest(folder, replace(manifest_of(again.model), finder=manifest.finder))
        return replace(again, model=open_model(folder, context.hardware))
    return again
