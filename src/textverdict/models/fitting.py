"""Fitting one model fills one folder: first the learner's files, then calibration, then the manifest."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from threadpoolctl import threadpool_limits

from textverdict.clock import now
from textverdict.data.examples import marks_one_target
from textverdict.evaluation.calibration import Calibration, calibrate, unbiased_decisions
from textverdict.models.catalogue import entry_for, learner_for
from textverdict.models.contract import Context, Problem
from textverdict.models.extractors import attach_extractor
from textverdict.models.familiarity import measure_familiarity, saved_output, set_aside
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainedModel
from textverdict.runtime.allocator import return_freed_memory
from textverdict.runtime.centres import Centres
from textverdict.runtime.model import SEEN_FILE, Model, sample_probabilities
from textverdict.storage.manifest import Finder, Manifest, Origin, write_manifest
from textverdict.storage.scratch import seconds_kept


def planned(spec: Spec, problem: Problem, context: Context) -> Spec:
    """Fix in `spec` what all folds must share. What a search is to choose stays open."""
    learner = learner_for(spec, problem.train.task)
    chosen = learner.plan(problem, context).changed()
    if learner.settings.tune:
        chosen = {name: value for name, value in chosen.items() if not learner.settings.info(name).search}
    return spec.having(**chosen)


def fit_model(
    spec: Spec, problem: Problem, context: Context, folder: Path, calibration: Calibration | None = None
) -> TrainedModel:
    """Train one model into `folder`. A refit has no validation rows, and so is given its `calibration`."""
    entry, learner, data = entry_for(spec.name), learner_for(spec, problem.train.task), problem.train
    problem, aside = set_aside(problem)
    learner.settings = learner.plan(problem, context)
    started = now() - seconds_kept(context.scratch)
    folder.mkdir(parents=True)
    with threadpool_limits(context.hardware.threads):
        files = learner.fit(problem, context, folder)
        return_freed_memory()  # Only now is the trained network gone, and the saved one is about to load.
        extractor = Finder("own") if entry.extracts else None
        if data.task == "aspect" and problem.needs_extractor and not extractor:
            extractor, files = attach_extractor(problem, context, files, folder, is_network=entry.is_neural)
        if files.encodings:
            Centres.fit(files.encodings.vectors, files.encodings.targets).save(folder)
            files = replace(files, config=files.config | {"centres": True})
    seen = {"hashes": np.unique(problem.row_ids)}
    if len(held_out := np.setdiff1d(problem.labelled, problem.row_ids)):
        seen["held_out"] = held_out
    if files.origin is None:
        save_file(seen, folder / SEEN_FILE)
    spec = Spec(spec.name).having(**files.settings.changed())
    one_target = extractor is not None and marks_one_target(data)
    manifest = Manifest(
        spec=str(spec),
        task=data.task,
        labels=problem.labels,
        seed=problem.seed,
        columns=data.source.columns,
        scorer=files.scorer,
        config=files.config,
        calibration=Calibration(problem.multilabel),
        origin=files.origin or Origin(data.source.name, data.examples, problem.language.name, one_target),
        descriptions=dict(problem.descriptions) or None,
        finder=extractor,
        licences=files.licences,
        encoder=files.training.encoder,
        encoder_revision=files.encoder_revision,
        optional=files.optional_files,
    )
    model = Model(folder, manifest, context.hardware)
    logits = files.validation_logits
    if logits is None:
        logits = saved_output(model, files, problem.validation.items()).logits
    gold = problem.validation_targets
    if files.calibrated:
        calibration = Calibration(problem.multilabel)
    elif calibration is None:
        calibration = calibrate(logits, gold, multilabel=problem.multilabel, metric=problem.metric)
    familiarity = measure_familiarity(model, files, problem, aside, calibration)
    model._manifest = replace(manifest, calibration=calibration, familiarity=familiarity)
    model._manifest = write_manifest(
        folder, replace(model._manifest, samples=sample_probabilities(model).tolist())
    )

    probabilities = calibration.probabilities(logits)
    decisions = unbiased_decisions(
        calibration, probabilities, gold, problem.validation_gold.groups, problem.metric
    )
    return TrainedModel(model, spec, files.training, now() - started, probabilities, decisions, files.members)
