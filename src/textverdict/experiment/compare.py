"""`compare` trains the contenders, reaches a verdict, and keeps the model to ship."""

import json
import logging
from collections.abc import Callable
from dataclasses import replace
from statistics import median

from textverdict.data.wording import counted
from textverdict.data.writers import open_writer
from textverdict.errors import InputError
from textverdict.experiment import diagnostics
from textverdict.experiment.baseline import find_baseline, save_answers, with_baseline
from textverdict.experiment.budget import Budget
from textverdict.experiment.design import Experiment
from textverdict.experiment.disputes import FOLDS, Dispute, dispute_columns, find_disputes, write_disputes
from textverdict.experiment.executors import Executor
from textverdict.experiment.hopeless import hopeless_fine_tuning
from textverdict.experiment.reading import read_run_data
from textverdict.experiment.replay import replay_command
from textverdict.experiment.results import Comparison
from textverdict.experiment.run_folder import RunFolder, run_folder
from textverdict.experiment.runner import Runner
from textverdict.experiment.saving import save_models
from textverdict.experiment.schedule import Schedule
from textverdict.experiment.scoring import Scoring
from textverdict.experiment.students import promising_students
from textverdict.models.catalogue import FLOOR, default_contenders, parse_spec, ready_contenders
from textverdict.models.spec import Spec
from textverdict.options.training import CompareOptions
from textverdict.records import from_json
from textverdict.runtime.model import MODEL_FOLDER
from textverdict.storage.manifest import write_json
from textverdict.storage.output import RESULTS, SCHEMA_VERSION, whole_file

# This makes the page, with or without the data's texts. It is passed in because pages are a layer above.
Render = Callable[[Comparison, diagnostics.Diagnostics, bool], str]
REPORT, DISPUTED = "report.html", "disputed.csv"
_SHARE_FOR_DISPUTES = 0.06

log = logging.getLogger(__name__)


def run_comparison(options: CompareOptions, render: Render, executor: Executor | None) -> Comparison:
    budget, named = Budget(options.budget_seconds), list(map(parse_spec, options.models))
    baseline = parse_spec(options.baseline) if options.baseline else None
    experiment = Experiment(read_run_data(options), options)
    if experiment.given.names and not (len(experiment.data.labels) > 1 and experiment.splits[0].test):
        raise InputError(
            f"{experiment.data.source.name} has {counted(experiment.data.examples, 'labelled row')}, too few "
            "to compare models on. train takes the same arguments, and makes a model from the names."
        )
    few = experiment.few_labels or experiment.still_labelling
    unasked, task = [FLOOR], experiment.data.task
    if not named:
        unasked += ready_contenders(task, experiment.labels, experiment.given.language.code)
        unasked += default_contenders(task, for_few_labels=few)
    if baseline and not find_baseline(baseline, [str(spec) for spec in unasked + named]):
        named.append(baseline)
    with run_folder(experiment, named, unasked) as folder:
        if folder.finished:
            path = folder.output.path
            comparison = with_baseline(from_json(Comparison, folder.finished), baseline, path)
            if (path / diagnostics.FILE).exists():
                # The page follows this command's flags, which are not part of the run.
                details = from_json(
                    diagnostics.Diagnostics, json.loads((path / diagnostics.FILE).read_bytes())
                )
                with whole_file(path / REPORT) as draft:
                    draft.write_text(render(comparison, details, options.examples), encoding="utf-8")
        else:
            schedule = Schedule(Runner(experiment, folder.trials, executor), budget, named, unasked)
            comparison = _compare(schedule, options, baseline, folder, render)
        return replace(comparison, _model=folder.model())


def _compare(
    schedule: Schedule, options: CompareOptions, baseline: Spec | None, folder: RunFolder, render: Render
) -> Comparison:
    disputes = curve = None
    try:
        schedule.run(up_to="tfidf")
        for spec, reason in hopeless_fine_tuning(schedule, options.tolerance):
            schedule.skip(spec, reason)
        disputes = _affordable_disputes(schedule)
        curve = diagnostics.learning_curve(schedule)
        schedule.run()
        if not options.models:
            schedule.add(list(promising_students(schedule, options.tolerance)))
            schedule.run()
    except KeyboardInterrupt:
        if all(contender.entry.family == "floor" for contender in schedule.done):
            raise
    finished = not schedule.waiting
    for spec in schedule.waiting:
        schedule.skip(spec, "the run was interrupted")
    runner, done = schedule.runner, schedule.done
    scoring = Scoring(runner.experiment, done)
    recommended = scoring.recommended(options.tolerance)
    choices = scoring.choices(recommended, options.tolerance)
    scores = scoring.test_scores([choice.trials[fold] for fold, choice in enumerate(choices)])
    results = {contender.name: scoring.result(contender) for contender in schedule.contenders}
    if options.precision:  # The threshold that is saved is the recommended model's own.
        scores = replace(scores, accepted=scoring.acceptance(recommended.trials, options.precision))
    with folder.output.staging() as draft:
        notes = save_models(schedule, scoring, recommended, scores, draft, MODEL_FOLDER, finished=finished)
        details = diagnostics.diagnose(
            scoring, recommended, curve, replay_command(options, done, runner.hardware)
        )
        write_json(draft / diagnostics.FILE, details)
        save_answers({c.name: scoring.over_seeds([c] * len(c.trials)) for c in done}, draft)
        if disputes:
            with open_writer(
                draft / DISPUTED, dispute_columns(runner.experiment.data), overwrite=False
            ) as writer:
                write_disputes(disputes, writer)
            notes += (
                f"{len(disputes):,} training labels look wrong to models that had not seen them: "
                f"see {DISPUTED}.",
            )
        elif disputes is None:
            notes += (
                "Likely wrong labels were not looked for in this run. inspect --disputed FILE lists them.",
            )
        comparison = Comparison(
            schema_version=SCHEMA_VERSION,
            metric=runner.experiment.metric,
            recommended=recommended.name,
            recommended_test=scores,
            verdict=scoring.verdict(recommended, choices),
            models=tuple(results.values()),
            data=scoring.data(),
            run=folder.describe(schedule, notes, draft, REPORT, interrupted=not finished),
        )
        if baseline and not find_baseline(baseline, [contender.name for contender in done]):
            log.warning(f"The baseline {baseline} was not trained, so nothing is set against it.")
            baseline = None
        comparison = with_baseline(comparison, baseline, draft)
        write_json(draft / RESULTS, comparison)
        (draft / REPORT).write_text(render(comparison, details, options.examples), encoding="utf-8")
    if finished:
        runner.tidy()
    return comparison


def _affordable_disputes(schedule: Schedule) -> list[Dispute] | None:
    costs = [c.trials[0].trained.seconds for c in schedule.done if c.entry.family == "tfidf"]
    if not costs or FOLDS * median(costs) > _SHARE_FOR_DISPUTES * schedule.budget.left:
        return None
    experiment, context = schedule.runner.experiment, schedule.runner.context("checking labels")
    return find_disputes(experiment.data, experiment.given.language, experiment.options.seed, context)
