"""A model from labelled rows, with no test set and no report: what an estimator's `fit` needs."""

import tempfile
from pathlib import Path

from textverdict.clock import OnProgress, now
from textverdict.data.dataset import Dataset
from textverdict.experiment.request import Options, RunData
from textverdict.experiment.schedule import Schedule, check_named
from textverdict.experiment.study import Study
from textverdict.language.detect import detect_language
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import Model, detached


def fit(data: Dataset, options: Options, hardware: Hardware, progress: OnProgress | None = None) -> Model:
    """Some rows are held out to choose settings and calibrate. A cheap model is then refitted on all."""
    started = now()
    check_named(options.models, data.task, hardware)
    run_data = RunData(data, data.take([]), None, detect_language(data.texts), ())
    with tempfile.TemporaryDirectory(prefix="textverdict-") as scratch:
        study = Study(run_data, run_data.plan(options), options, hardware, Path(scratch), progress, started)
        Schedule(study, options.models, essential=True).climb()
        contender = study.contenders[-1]
        cheap = contender.family in ("floor", "tfidf") or contender.spec.name == "embedding"
        return detached(study.final_model(contender, refit=cheap))
