"""Each model's test predictions are kept beside the results so that any model can be the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from textverdict.errors import InputError
from textverdict.evaluation.intervals import paired_difference
from textverdict.evaluation.scores import Answers
from textverdict.experiment.results import Comparison, Result
from textverdict.models.spec import Spec

PREDICTIONS = "test-predictions.safetensors"


def save_answers(answers: Mapping[str, Answers], folder: Path) -> None:
    first = next(iter(answers.values()))
    arrays = {"gold": first.gold, "groups": first.groups} | {
        f"model:{name}": a.predicted for name, a in answers.items()
    }
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / PREDICTIONS)


def find_baseline(baseline: Spec, names: Sequence[str]) -> str | None:
    """Name the contender of that SPEC, or else the only one of that model."""
    same_model = [name for name in names if name.split(",")[0] == str(baseline)]
    return str(baseline) if str(baseline) in names else same_model[0] if len(same_model) == 1 else None


def with_baseline(comparison: Comparison, baseline: Spec | None, folder: Path) -> Comparison:
    """Give every trained model its difference from the baseline, or with no baseline take those away."""
    done = [result.name for result in comparison.models if result.status == "done"]
    name = find_baseline(baseline, done) if baseline else None
    if baseline and name is None:
        raise InputError(f"--baseline {baseline} is not among this run's trained models: {'; '.join(done)}.")
    arrays = load_file(folder / PREDICTIONS) if name else {}

    def answers(model: str) -> Answers:
        seeds = next(len(result.seeds or [0]) for result in comparison.models if result.name == model)
        return Answers((), arrays["gold"], arrays[f"model:{model}"], arrays["groups"], False, seeds)

    def compared(result: Result) -> Result:
        gap = None
        if name and result.name in done and result.name != name:
            gap = paired_difference(
                answers(result.name), answers(name), comparison.metric, comparison.run.seed
            )
        return replace(result, versus_baseline=gap)

    return replace(
        comparison, models=tuple(map(compared, comparison.models)), run=replace(comparison.run, baseline=name)
    )
