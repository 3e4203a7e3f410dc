"""Where a run works: whether it starts, resumes, or has finished already."""

import logging
import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textverdict.clock import now
from textverdict.errors import InputError
from textverdict.experiment.results import Run
from textverdict.experiment.study import Study
from textverdict.experiment.trial import RECORD, begun_trial
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import Model, detached, open_model
from textverdict.storage.output import OutputFolder, claim, remove
from textverdict.version import __version__, source_digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunFolder:
    output: OutputFolder
    fingerprint: str
    trials: Path
    finished: dict[str, Any] | None  # this same run's results
    temporary: bool

    def model(self, hardware: Hardware) -> Model:
        model = open_model(self.output.path, hardware)
        return detached(model) if self.temporary else model

    def describe(
        self, study: Study, notes: tuple[str, ...], draft: Path, *more: str, interrupted: bool = False
    ) -> Run:
        """`more` names the files that are still to be written into `draft`."""
        return Run(
            design=study.design,
            folds=len(study.splits),
            seed=study.options.seed,
            budget_seconds=study.options.budget if math.isfinite(study.options.budget) else None,
            seconds=now() - study.started,
            threads=study.hardware.threads,
            notes=notes,
            interrupted=interrupted,
            fingerprint=self.fingerprint,
            outputs=tuple(sorted([*(entry.name for entry in draft.iterdir()), *more])),
            textverdict_version=__version__,
        )


@contextmanager
def run_folder(
    out: str | os.PathLike[str] | None, fingerprint: str, *, overwrite: bool
) -> Iterator[RunFolder]:
    with ExitStack() as stack:
        path = Path(
            out
            if out is not None
            else stack.enter_context(tempfile.TemporaryDirectory(prefix="textverdict-"))
        )
        output = stack.enter_context(claim(path))
        # Trials of other code are not resumed, though they belong to the same run.
        trials = output.work / f"{fingerprint[:16]}-{source_digest()[:8]}"
        results = output.results()
        ours = results is not None and results["run"]["fingerprint"] == fingerprint
        others = [
            record for record in output.work.glob(f"*/*/{RECORD}") if fingerprint[:16] not in record.parts[-3]
        ]
        if not overwrite and (others or (output.written_files() and not ours)):
            raise InputError(
                f"{path} holds another run's output. Add --overwrite to replace it, or choose another --out."
            )
        for stale in output.work.glob("*"):
            if stale != trials:
                remove(stale)
        finished = (
            results if results and ours and not overwrite and not results["run"]["interrupted"] else None
        )
        if finished:
            log.info(f"This run had already finished in {path}. --overwrite runs it again.")
        elif trials.exists():
            log.info(f"Resuming the run in {path}.")
        try:
            yield RunFolder(output, fingerprint, trials, finished, temporary=out is None)
        finally:
            latest = output.results()
            whole = latest and latest != results and not latest["run"]["interrupted"]
            begun = any(trials.glob(f"*/{RECORD}")) or any(begun_trial(trial) for trial in trials.glob("*"))
            if whole or finished or not begun:
                remove(output.work)
