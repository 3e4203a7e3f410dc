"""The main job: train the contenders, reach a verdict, and keep the model to ship."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from textverdict.clock import OnProgress, now, parse_budget, stage_reporter
from textverdict.data.readers import ReadOptions
from textverdict.data.splits import Protocol
from textverdict.data.writers import open_writer
from textverdict.experiment import diagnostics
from textverdict.experiment.baseline import against_baseline, find_baseline, save_answers
from textverdict.experiment.disputes import FOLDS, Dispute, dispute_columns, find_disputes, write_disputes
from textverdict.experiment.replay import data_arguments, replay_command
from textverdict.experiment.request import Options, fingerprint, gather
from textverdict.experiment.results import SCHEMA_VERSION, Comparison
from textverdict.experiment.run_folder import RunFolder, run_folder
from textverdict.experiment.schedule import FLOOR, Schedule, check_named, default_contenders
from textverdict.experiment.scoring import Summary
from textverdict.experiment.study import Study
from textverdict.models.catalogue import learner_for
from textverdict.models.contract import Workers
from textverdict.models.spec import Spec
from textverdict.records import from_json
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import MODEL_FOLDER, export
from textverdict.storage.guard import protect_inputs
from textverdict.storage.manifest import write_json
from textverdict.storage.output import RESULTS, whole_file

Render = Callable[[Comparison, diagnostics.Diagnostics], str]
REPORT, DISPUTED = "report.html", "disputed.csv"
_DEFAULT_BUDGET = "10m"
_SHARE_FOR_DISPUTES = 0.06

log = logging.getLogger(__name__)


def budget_seconds(budget: str | float | None, protocol: Protocol) -> float:
    return parse_budget(_DEFAULT_BUDGET if budget is None and protocol != "paper" else budget)


def compare(
    source: Any,
    options: Options,
    *,
    test: Any,
    validation: Any,
    reading: ReadOptions,
    baseline: Spec | None,
    out: str | os.PathLike[str] | None,
    overwrite: bool,
    hardware: Hardware,
    progress: OnProgress | None,
    render: Render,
    workers: Workers | None = None,
) -> Comparison:
    """`render` makes the page; it is passed in because pages are a layer above."""
    started = now()
    for spec in options.models:
        learner_for(spec)
    protect_inputs(out, [source, test, validation, *(v for spec in options.models for v in spec.values())])
    run_data = gather(source, test, validation, reading)
    task = run_data.data.task
    specs = [FLOOR, *(options.models or default_contenders(task))]
    if baseline and not find_baseline(baseline, [str(spec) for spec in specs]):
        specs.append(baseline)
        options = replace(options, models=(*options.models, baseline))
    plan = run_data.plan(options)
    with run_folder(out, fingerprint(run_data, options), overwrite=overwrite) as folder:
        if folder.finished:
            comparison = _with_baseline(from_json(Comparison, folder.finished), baseline, folder.output.path)
            if (stored := folder.output.path / diagnostics.FILE).exists():
                # The page follows this command's flags, which are not part of the run.
                with whole_file(folder.output.path / REPORT) as draft:
                    page = render(
                        comparison, from_json(diagnostics.Diagnostics, json.loads(stored.read_bytes()))
                    )
                    draft.write_text(page, encoding="utf-8")
        else:
            check_named(options.models, task, hardware)
            study = Study(run_data, plan, options, hardware, folder.trials, progress, started, workers)
            comparison = _run(
                study, specs, baseline, folder, render, data_arguments(source, test, validation, reading)
            )
        return replace(comparison, _model=folder.model(hardware))


def _run(
    study: Study,
    specs: Sequence[Spec],
    baseline: Spec | None,
    folder: RunFolder,
    render: Render,
    data: list[str],
) -> Comparison:
    schedule = Schedule(study, specs)
    disputes = curve = None
    try:
        schedule.climb(up_to="tfidf")
        disputes = _affordable_disputes(study)
        curve = diagnostics.learning_curve(study)
        schedule.climb()
    except KeyboardInterrupt:
        if not any(contender.family != "floor" for contender in study.done):
            raise
    finished = not schedule.waiting
    for spec in schedule.waiting:
        study.skip(spec, "the run was interrupted")
    summary = Summary(study)
    recommended = summary.recommended()
    refit = study.refits and finished
    notes = summary.notes(recommended, refit=refit)
    with folder.output.staging() as draft:
        results = {contender.name: summary.result(contender) for contender in study.contenders}
        export(
            study.final_model(recommended, refit=refit),
            draft / MODEL_FOLDER,
            results[recommended.name].test,
            notes,
        )
        details = diagnostics.diagnose(study, summary, recommended, curve, replay_command(study, data))
        write_json(draft / diagnostics.FILE, details)
        save_answers(
            {contender.name: summary.test_answers(contender.trials) for contender in study.done}, draft
        )
        if disputes:
            with open_writer(
                draft / DISPUTED, dispute_columns(study.run_data.data), overwrite=False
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
            metric=study.metric,
            recommended=recommended.name,
            verdict=summary.verdict(recommended),
            models=tuple(results.values()),
            data=summary.data(),
            run=folder.describe(study, notes, draft, REPORT, interrupted=not finished),
        )
        if baseline and not find_baseline(baseline, [contender.name for contender in study.done]):
            log.warning(f"The baseline {baseline} was not trained, so nothing is set against it.")
            baseline = None
        comparison = _with_baseline(comparison, baseline, draft)
        write_json(draft / RESULTS, comparison)
        (draft / REPORT).write_text(render(comparison, details), encoding="utf-8")
    return comparison


def _affordable_disputes(study: Study) -> list[Dispute] | None:
    costs = [
        c.trials[0].trained.seconds
        for c in study.done
        if c.family == "tfidf" and c.spec.name != "naive-bayes"
    ]
    if not costs or FOLDS * min(costs) > _SHARE_FOR_DISPUTES * study.seconds_left():
        return None
    report = stage_reporter(study.progress, "checking labels")
    return find_disputes(
        study.run_data.data, study.run_data.language, study.hardware, study.options.seed, report
    )


def _with_baseline(comparison: Comparison, baseline: Spec | None, folder: Path) -> Comparison:
    models, name = against_baseline(
        comparison.models, baseline, folder, comparison.metric, comparison.run.seed
    )
    return replace(comparison, models=models, run=replace(comparison.run, baseline=name))
