"""A model from labelled rows, with no test set and no report: what an estimator's `fit` needs."""

import tempfile
from pathlib import Path

from textverdict.clock import OnProgress, now
from textverdict.data.dataset import Dataset
from textverdict.language.detect import detect_language
from textverdict.models.model import Model, detached
from textverdict.runtime.hardware import Hardware
from textverdict.workflows.ladder import Ladder, check_named
from textverdict.workflows.request import Material, Options
from textverdict.workflows.study import Study


def fit(data: Dataset, options: Options, hardware: Hardware, progress: OnProgress | None = None) -> Model:
    """Some rows are held out to choose settings and calibrate. A cheap model is then refitted on all."""
    started = now()
    check_named(options.models, data.task, hardware)
    material = Material(data, data.take([]), None, detect_language(data.texts), ())
    with tempfile.TemporaryDirectory(prefix="textverdict-") as scratch:
        study = Study(material, material.plan(options), options, hardware, Path(scratch), progress, started)
        Ladder(study, options.models, essential=True).climb()
        contender = study.contenders[-1]
        cheap = contender.family in ("floor", "tfidf") or contender.spec.name == "embedding"
        return detached(study.final_model(contender, refit=cheap))
