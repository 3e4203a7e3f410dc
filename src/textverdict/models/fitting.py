"""Training one model into one folder: the learner's files, then calibration, then the manifest."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from threadpoolctl import threadpool_limits

from textverdict.arrays import Flags, Floats
from textverdict.clock import now
from textverdict.data.examples import text_hashes
from textverdict.evaluation.calibration import Calibration, calibrate, unbiased_decisions
from textverdict.models.catalogue import import_member, learner_for
from textverdict.models.contract import Job, Training
from textverdict.models.model import SEEN_FILE, Model, run, sample_probabilities
from textverdict.models.spec import Spec
from textverdict.storage.manifest import Manifest, write_manifest


@dataclass(frozen=True)
class Trained:
    model: Model
    training: Training
    seconds: float
    # (validation examples, labels), from nothing that was fitted to the example itself.
    validation_probabilities: Floats
    validation_decisions: Flags
    members: tuple[str, ...] = ()


def planned(spec: Spec, job: Job) -> Spec:
    """`spec` with what all folds must share fixed. What a search is to choose stays open."""
    learner = learner_for(spec, job.train.task)
    chosen = learner.plan(job).changed()
    if learner.settings.tune:
        chosen = {name: value for name, value in chosen.items() if not learner.settings.facts(name).search}
    return spec.having(chosen)


def fit_model(spec: Spec, job: Job, folder: Path, calibration: Calibration | None = None) -> Trained:
    """`calibration` is for a refit on all rows, which has no validation rows of its own."""
    learner = learner_for(spec, job.train.task)
    if learner.settings.tune:
        tuned: Trained = import_member("models.tuning:tune_model", "Tuning")(
            spec, learner.settings.tune, job, folder
        )
        return tuned
    learner.settings = learner.plan(job)
    started = now()
    folder.mkdir(parents=True)
    with threadpool_limits(job.hardware.threads):
        fitted = learner.fit(job, folder)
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
    return Trained(model, fitted.training, now() - started, probabilities, decisions, fitted.members)
