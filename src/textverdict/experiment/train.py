"""`train` trains one model into a folder."""

from dataclasses import replace

from textverdict.evaluation.intervals import cautious_interval
from textverdict.experiment.budget import Budget
from textverdict.experiment.design import Experiment
from textverdict.experiment.executors import Executor
from textverdict.experiment.reading import read_run_data
from textverdict.experiment.results import TrainResult
from textverdict.experiment.run_folder import RunFolder, run_folder
from textverdict.experiment.runner import Runner
from textverdict.experiment.saving import save_models
from textverdict.experiment.schedule import Schedule
from textverdict.experiment.scoring import Scoring
from textverdict.experiment.starting import check_start, spec_to_train
from textverdict.experiment.update import versus_previous
from textverdict.options.training import TrainOptions
from textverdict.records import from_json
from textverdict.runtime.model import as_model
from textverdict.storage.manifest import read_manifest, write_json
from textverdict.storage.output import RESULTS, SCHEMA_VERSION, remove


def run_training(options: TrainOptions, executor: Executor | None) -> TrainResult:
    budget = Budget(options.budget_seconds)
    start = (
        None if options.start_from is None else as_model(options.start_from, options.threads, "auto", None)
    )
    spec = spec_to_train(options, start)  # A mistake in it is reported before the data is read.
    experiment = Experiment(read_run_data(options, start), options, start)
    check_start(experiment, spec)
    with run_folder(experiment, [spec]) as folder:
        if folder.finished:
            result = from_json(TrainResult, folder.finished)
        else:
            runner = Runner(experiment, folder.trials, executor)
            result = _train(Schedule(runner, budget, [spec], essential=True), folder)
            remove(folder.trials)  # The output is the model to ship, so nothing else stays in it.
        return replace(result, _model=folder.model())


def _train(schedule: Schedule, folder: RunFolder) -> TrainResult:
    schedule.run()
    # A combined model's members come before it.
    experiment, contender = schedule.runner.experiment, schedule.done[-1]
    scoring = Scoring(experiment, schedule.done)
    scored, answers = scoring.result(contender), scoring.test_answers(contender.trials)
    with folder.output.staging() as draft:
        notes = save_models(schedule, scoring, contender, scored.test, draft, ".")
        update, remarks = versus_previous(scoring, contender)
        result = TrainResult(
            **vars(scored),
            schema_version=SCHEMA_VERSION,
            metric=experiment.metric,
            data=scoring.data(),
            run=folder.describe(schedule, (*notes, *remarks), draft),
            interval=cautious_interval(answers, experiment.metric, experiment.options.seed)
            if scored.test
            else None,
            calibrated=read_manifest(draft).calibrated,
            versus_previous=update,
        )
        write_json(draft / RESULTS, result)
    return result
