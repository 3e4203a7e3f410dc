"""Training one model into a folder."""

import os
from dataclasses import fields, replace
from typing import Any

from textverdict.clock import OnProgress, now
from textverdict.data.readers import ReadOptions
from textverdict.experiment.request import Options, fingerprint, gather
from textverdict.experiment.results import SCHEMA_VERSION, TrainResult
from textverdict.experiment.run_folder import RunFolder, run_folder
from textverdict.experiment.schedule import Schedule, check_named
from textverdict.experiment.scoring import Summary
from textverdict.experiment.study import Study
from textverdict.models.catalogue import learner_for
from textverdict.models.contract import Workers
from textverdict.records import from_json
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import export
from textverdict.storage.guard import protect_inputs
from textverdict.storage.manifest import write_json
from textverdict.storage.output import RESULTS


def train(
    source: Any,
    options: Options,
    *,
    test: Any,
    validation: Any,
    reading: ReadOptions,
    out: str | os.PathLike[str] | None,
    overwrite: bool,
    hardware: Hardware,
    progress: OnProgress | None,
    workers: Workers | None = None,
) -> TrainResult:
    started = now()
    learner_for(options.models[0])
    protect_inputs(out, [source, test, validation, *(v for spec in options.models for v in spec.values())])
    run_data = gather(source, test, validation, reading)
    plan = run_data.plan(options)
    with run_folder(out, fingerprint(run_data, options), overwrite=overwrite) as folder:
        if folder.finished:
            result = from_json(TrainResult, folder.finished)
        else:
            check_named(options.models, run_data.data.task, hardware)
            result = _run(
                Study(run_data, plan, options, hardware, folder.trials, progress, started, workers), folder
            )
        return replace(result, _model=folder.model(hardware))


def _run(study: Study, folder: RunFolder) -> TrainResult:
    Schedule(study, study.options.models, essential=True).climb()
    # A combined model's members come before it.
    contender, summary = study.contenders[-1], Summary(study)
    scored = summary.result(contender)
    with folder.output.staging() as draft:
        notes = summary.notes(contender, refit=study.refits)
        export(study.final_model(contender, refit=study.refits), draft, scored.test, notes)
        result = TrainResult(
            **{field.name: getattr(scored, field.name) for field in fields(scored)},
            schema_version=SCHEMA_VERSION,
            metric=study.metric,
            data=summary.data(),
            run=folder.describe(study, notes, draft),
        )
        write_json(draft / RESULTS, result)
    return result
