"""Training one model into one folder: the learner's files, then calibration, then the manifest."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from threadpoolctl import threadpool_limits

from textverdict.arrays import Flags, Floats
from textverdict.clock import now
from textverdict.data.examples import marks_one_target, text_hashes
from textverdict.evaluation.calibration import Calibration, calibrate, unbiased_decisions
from textverdict.models.catalogue import entry_for, learner_for
from textverdict.models.contract import Job, TrainingRecord
from textverdict.models.extractors import attach_extractor
from textverdict.models.spec import Spec
from textverdict.runtime.model import SEEN_FILE, Model, run, sample_probabilities
from textverdict.storage.manifest import Finder, Manifest, Origin, write_manifest
from textverdict.storage.scratch import seconds_kept, store_arrays, stored_arrays


@dataclass(frozen=True)
class TrainedModel:
    model: Model
    training: TrainingRecord
    seconds: float
    # (validation examples, labels), from nothing that was fitted to the example itself.
    validation_probabilities: Floats
    validation_decisions: Flags
    members: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Stored:
    training: TrainingRecord
    seconds: float
    members: tuple[str, ...]


def store_trained(trained: TrainedModel, path: Path) -> None:
    """All but the model, whose folder is written already."""
    arrays = {"probabilities": trained.validation_probabilities, "decisions": trained.validation_decisions}
    store_arrays(path, arrays, _Stored(trained.training, trained.seconds, trained.members))


def stored_trained(path: Path, model: Model) -> TrainedModel:
    arrays, facts = stored_arrays(path, _Stored)
    return TrainedModel(
        model, facts.training, facts.seconds, arrays["probabilities"], arrays["decisions"], facts.members
    )


def planned(spec: Spec, job: Job) -> Spec:
    """`spec` with what all folds must share fixed. What a search is to choose stays open."""
    learner = learner_for(spec, job.train.task)
    chosen = learner.plan(job).changed()
    if learner.settings.tune:
        chosen = {name: value for name, value in chosen.items() if not learner.settings.facts(name).search}
    return spec.having(chosen)


def fit_model(spec: Spec, job: Job, folder: Path, calibration: Calibration | None = None) -> TrainedModel:
    """`calibration` is for a refit on all rows, which has no validation rows of its own."""
    learner = learner_for(spec, job.train.task)
    if learner.settings.tune:
        from textverdict.experiment.tuning import tune_model

        return tune_model(spec, learner.settings.tune, job, folder)
    entry = entry_for(spec.name)
    # A combined model takes less time to fit than its members would to send.
    if job.workers and entry.family != "floor" and not entry.has_members:
        return job.workers.fit(spec, job, folder, calibration)
    learner.settings = learner.plan(job)
    started = now() - seconds_kept(job.scratch)
    folder.mkdir(parents=True)
    with threadpool_limits(job.hardware.threads):
        fitted = learner.fit(job, folder)
        finder = Finder("own") if fitted.finds else None
        if job.train.task == "aspect" and job.needs_extractor and not finder:
            finder, fitted = attach_extractor(
                job, fitted, folder, is_network=entry.family in ("network", "transformer")
            )
    save_file({"hashes": np.unique(text_hashes(job.train.texts))}, folder / SEEN_FILE)
    manifest = Manifest(
        spec=str(Spec(spec.name).having(fitted.settings.changed())),
        task=job.train.task,
        labels=job.labels,
        seed=job.seed,
        columns=job.train.source.columns,
        scorer=fitted.scorer,
        config=fitted.config,
        calibration=Calibration(job.multilabel),
        origin=Origin(
            job.train.source.name,
            job.train.examples,
            job.language.name,
            finder is not None and marks_one_target(job.train),
        ),
        finder=finder,
        licences=fitted.licences,
        encoder=fitted.training.encoder,
        encoder_revision=fitted.encoder_revision,
        optional=fitted.optional_files,
    )
    model = Model(folder, manifest, job.hardware)
    logits = fitted.validation_logits
    if logits is None:
        logits = run(model, job.validation.items()).logits
    gold = job.validation_targets
    if fitted.calibrated:
        calibration = Calibration(job.multilabel, precision=job.precision)
    elif calibration is None:
        calibration = calibrate(
            logits, gold, multilabel=job.multilabel, metric=job.metric, precision=job.precision
        )
    model._manifest = replace(manifest, calibration=calibration)
    model._manifest = write_manifest(
        folder, replace(model._manifest, samples=sample_probabilities(model).tolist())
    )

    probabilities = calibration.probabilities(logits)
    decisions = unbiased_decisions(calibration, probabilities, gold, job.questions.groups, job.metric)
    return TrainedModel(model, fitted.training, now() - started, probabilities, decisions, fitted.members)
