"""A run's folder decides whether the run starts, carries on from earlier work, or has finished already."""

import json
import logging
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from textverdict.errors import InputError
from textverdict.experiment.design import Experiment
from textverdict.experiment.keys import experiment_key, files_key, released_fingerprint
from textverdict.experiment.results import Request, Run
from textverdict.experiment.schedule import Schedule
from textverdict.models.spec import Spec
from textverdict.options.training import CompareOptions
from textverdict.records import from_json
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import MODEL_FOLDER, Model, detached, folder_of, open_model
from textverdict.storage.guard import protect_inputs
from textverdict.storage.manifest import MANIFEST, read_manifest, write_json
from textverdict.storage.output import OutputFolder, claim, remove, whole_file
from textverdict.version import __version__

# This file holds the request of a run that has begun and has not finished.
_BEGUN = "begun.json"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunFolder:
    output: OutputFolder
    request: Request
    hardware: Hardware
    finished: dict[str, Any] | None  # These are the results of this very run, if it has finished before.
    temporary: bool

    @property
    def trials(self) -> Path:
        return self.output.work / "trials"

    def model(self) -> Model:
        model = open_model(self.output.path, self.hardware)
        return detached(model) if self.temporary else model

    def describe(
        self, schedule: Schedule, notes: tuple[str, ...], draft: Path, *more: str, interrupted: bool = False
    ) -> Run:
        """Describe the run. `more` names the files that are still to be written into `draft`."""
        experiment = schedule.runner.experiment
        return Run(
            design=experiment.design,
            folds=len(experiment.splits),
            seed=experiment.options.seed,
            budget_seconds=self.request.budget_seconds,
            seconds=schedule.budget.spent,
            threads=self.hardware.threads,
            notes=notes,
            interrupted=interrupted,
            fingerprint=self.request.experiment,
            outputs=tuple(sorted([*(entry.name for entry in draft.iterdir()), *more])),
            textverdict_version=__version__,
            request=self.request,
        )


@contextmanager
def run_folder(
    experiment: Experiment, named: Sequence[Spec], unasked: Sequence[Spec] = ()
) -> Iterator[RunFolder]:
    """Claim the output folder for the contenders that the user `named` and those that join `unasked`."""
    options, specs = experiment.options, [*unasked, *named]
    request = Request(
        experiment_key(experiment),
        {str(spec): files_key(spec) for spec in specs},
        options.budget_seconds if math.isfinite(options.budget_seconds) else None,
        options.device,
        options.tolerance if isinstance(options, CompareOptions) else None,
        options.refit,
    )
    with ExitStack() as stack:
        temporary = options.out is None
        path = Path(options.out or stack.enter_context(tempfile.TemporaryDirectory(prefix="textverdict-")))
        output = stack.enter_context(claim(path))
        inputs = [options.data, options.test, options.validation, options.labels, options.unlabelled]
        inputs += (name for spec in specs for name in spec.paths())
        protect_inputs(path, [*inputs, experiment.start_from and folder_of(experiment.start_from)])
        results, marker = output.results(), output.work / _BEGUN
        published = results and _request_of(results["run"], request, experiment, named)
        begun = from_json(Request, json.loads(marker.read_bytes())) if marker.exists() else None
        earlier = [published] * bool(output.written_files()) + [begun] * bool(begun)
        if not options.overwrite and not all(other and request.extends(other) for other in earlier):
            raise InputError(
                f"{path} holds another run's output. Add --overwrite to replace it, or choose another --out."
            )
        finished = (
            results and published == request and not options.overwrite and not results["run"]["interrupted"]
        )
        if finished and not _has_its_model(path):
            log.info(f"The model has gone from {path}, so it is made again.")
            finished = False
        folder = RunFolder(
            output,
            request,
            Hardware.choose(options.threads, options.device),
            results if finished else None,
            temporary,
        )
        if finished:
            log.info(f"This run had already finished in {path}. --overwrite runs it again.")
            yield folder
            return
        if options.overwrite and not (begun and request.extends(begun)):
            remove(output.work)
        elif folder.trials.exists():
            log.info(f"Carrying on from the earlier work in {path}.")
        with whole_file(marker) as draft:
            write_json(draft, request)
        try:
            yield folder
        finally:
            latest = output.results()
            if latest and latest != results and not latest["run"]["interrupted"]:
                marker.unlink(missing_ok=True)
            if not any(path.is_file() for path in folder.trials.glob("*/*/**/*")):
                remove(output.work)


def _has_its_model(path: Path) -> bool:
    folder = path if (path / MANIFEST).exists() else path / MODEL_FOLDER
    if not (folder / MANIFEST).exists():
        return False
    manifest = read_manifest(folder)
    return all((folder / name).exists() or name.endswith(manifest.optional) for name in manifest.files)


def _request_of(
    run: dict[str, Any], request: Request, experiment: Experiment, named: Sequence[Spec]
) -> Request | None:
    """Return what a stored run was asked to do. Of a 0.1.0 run, only a match with `request` can be told."""
    if "request" in run:
        return from_json(Request, run["request"])
    budget = run.get("budget_seconds")
    same = run.get("fingerprint") == released_fingerprint(experiment, named, budget or math.inf)
    return (
        replace(request, budget_seconds=budget, refit=False)
        if same and experiment.options.seeds == 1
        else None
    )
