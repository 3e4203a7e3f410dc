"""An executor decides where fits run. This one runs them here in turn, and a `Cluster` is the other."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from textverdict.evaluation.calibration import Calibration
from textverdict.models.contract import Context, Problem
from textverdict.models.fitting import fit_model
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainedModel

T = TypeVar("T")


class Executor:
    slots = 1  # This many fits can run at once.
    remote = False

    def fit(
        self,
        spec: Spec,
        problem: Problem,
        context: Context,
        folder: Path,
        calibration: Calibration | None = None,
    ) -> TrainedModel:
        return fit_model(spec, problem, context, folder, calibration)

    def together(self, tasks: Sequence[Callable[[], T]], at_once: int) -> list[T]:
        """Run tasks that spend their time waiting for `fit`."""
        return [task() for task in tasks]
