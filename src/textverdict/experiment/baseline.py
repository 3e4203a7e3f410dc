"""Each model's per-row test predictions, kept beside the results so that any model can be the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from textverdict.errors import InputError
from textverdict.evaluation.intervals import paired_difference
from textverdict.evaluation.scores import Answers, Metric
from textverdict.experiment.results import Result
from textverdict.models.spec import Spec

PREDICTIONS = "test-predictions.safetensors"


def save_answers(answers: Mapping[str, Answers], folder: Path) -> None:
    first = next(iter(answers.values()))
    arrays = {"gold": first.gold, "groups": first.groups} | {
        f"model:{name}": a.predicted for name, a in answers.items()
    }
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / PREDICTIONS)


def find_baseline(baseline: Spec, names: Sequence[str]) -> str | None:
    """The contender of that SPEC, or else the only one of that model."""
    same_model = [name for name in names if name.split(",")[0] == str(baseline)]
    return str(baseline) if str(baseline) in names else same_model[0] if len(same_model) == 1 else None


def against_baseline(
    results: Sequence[Result], baseline: Spec | None, folder: Path, metric: Metric, seed: int
) -> tuple[tuple[Result, ...], str | None]:
    """The results with their differences from the baseline, and its name."""
    if baseline is None:
        return tuple(replace(result, versus_baseline=None) for result in results), None
    done = [result.name for result in results if result.status == "done"]
    name = find_baseline(baseline, done)
    if name is None:
        raise InputError(f"--baseline {baseline} is not among this run's trained models: {'; '.join(done)}.")
    arrays = load_file(folder / PREDICTIONS)

    def answers(model: str) -> Answers:
        return Answers((), arrays["gold"], arrays[f"model:{model}"], arrays["groups"], multilabel=False)

    def compared(result: Result) -> Result:
        wanted = result.name in done and result.name != name
        return replace(
            result,
            versus_baseline=paired_difference(answers(result.name), answers(name), metric, seed)
            if wanted
            else None,
        )

    return tuple(map(compared, results)), name
