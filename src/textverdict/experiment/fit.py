"""An estimator's `fit` needs a model from labelled rows, with no test set and no report."""

import tempfile
from pathlib import Path

from textverdict.experiment.budget import Budget
from textverdict.experiment.design import Experiment
from textverdict.experiment.reading import RunData
from textverdict.experiment.runner import Runner
from textverdict.experiment.saving import train_again
from textverdict.experiment.schedule import Schedule
from textverdict.language.detect import detect_language
from textverdict.models.catalogue import parse_spec
from textverdict.options.training import TrainOptions
from textverdict.runtime.model import Model, detached


def fit(options: TrainOptions) -> Model:
    """Hold some rows out to choose settings and calibrate. A cheap model is then refitted on all of them."""
    budget, data = Budget(options.budget_seconds), options.data
    experiment = Experiment(RunData(data, data.take([]), None, detect_language(data.texts)), options)
    with tempfile.TemporaryDirectory(prefix="textverdict-") as scratch:
        runner = Runner(experiment, Path(scratch))
        schedule = Schedule(runner, budget, [parse_spec(options.spec)], essential=True)
        schedule.run()
        contender = schedule.done[-1]
        if contender.entry.refits_quickly:
            return detached(train_again(schedule, contender, data).model)
        return detached(contender.trials[0].trained.model)
