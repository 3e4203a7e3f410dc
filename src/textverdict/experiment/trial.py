"""A trial trains one model on one split, times it, runs it on the test rows, and stores all of that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np

from textverdict.arrays import Flags, Floats, Integers
from textverdict.clock import now
from textverdict.data.dataset import Aspect, Item, Opinion, concatenate
from textverdict.evaluation.calibration import Calibration
from textverdict.experiment.executors import Executor
from textverdict.experiment.refit import refit
from textverdict.experiment.store import store_trained, stored_trained
from textverdict.experiment.tuning import fit_or_tune
from textverdict.models.context import Context, TimeLimit
from textverdict.models.problem import Problem
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainedModel
from textverdict.runtime.combined import combine, judge_among, unsure
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import Model, extract_aspects, manifest_of, probabilities, run, unload
from textverdict.runtime.scorer_names import COMBINED_SCORER
from textverdict.runtime.scorers import Output
from textverdict.storage.manifest import read_manifest
from textverdict.storage.output import remove
from textverdict.storage.scratch import seconds_kept, store_arrays, stored_arrays

_RECORD, _TRAINED, _MODEL, _SCRATCH = "trial.safetensors", "trained.safetensors", "model", "scratch"
_FEWEST_TEST_ROWS = 200
_TIMING_SECONDS, _FEWEST_TIMED, _MOST_TIMED = 0.3, 32, 4096
# While a cluster fits several models, this machine still times and scores one at a time.
THIS_MACHINE = Lock()


@dataclass(frozen=True)
class TrialCosts:
    train_seconds: float  # with its members'
    seconds: float  # all that the trial took of the budget
    texts_per_second: float | None
    size_bytes: int
    test_rows: int  # how many of the first test rows were scored


@dataclass(frozen=True)
class Trial:
    costs: TrialCosts
    trained: TrainedModel
    test_probabilities: Floats
    test_signs: Floats  # These are each example's signs of strangeness. A combined model has its judge's.
    test_unfamiliar: Flags
    # Each aspect that the model extracted has a row here: its text's row, its start, its end and its label.
    extracted_in_validation: Integers
    extracted_in_test: Integers
    # So has each opinion, followed by the start and end of its aspect, which are both 0 where it has none.
    opinions_in_validation: Integers
    opinions_in_test: Integers

    @property
    def calibration(self) -> Calibration:
        return manifest_of(self.trained.model).calibration

    def aspects(self, found: Integers, rows: int) -> list[list[Aspect]]:
        """Turn one of the trial's two arrays of extracted aspects into a list for each of the first rows."""
        by_row: list[list[Aspect]] = [[] for _ in range(rows)]
        for row, start, end, label in found[found[:, 0] < rows].tolist():
            by_row[row].append(Aspect(start, end, self.trained.model.labels[label]))
        return by_row

    def opinions(self, found: Integers, rows: int) -> list[list[Opinion]]:
        """Do for one of the two arrays of opinions what `aspects` does for aspects."""
        by_row: list[list[Opinion]] = [[] for _ in range(rows)]
        for row, start, end, label, first, last in found[found[:, 0] < rows].tolist():
            by_row[row].append(
                Opinion(start, end, self.trained.model.labels[label], (first, last) if last else None)
            )
        return by_row


def run_trial(
    spec: Spec,
    problem: Problem,
    context: Context,
    executor: Executor,
    test: Sequence[Item],
    earlier: Mapping[Spec, Trial],
    folder: Path,
    *,
    timed: bool,
    absorbs_validation: bool,
    resumable: bool,
) -> Trial:
    """`test` holds no labels. `earlier` are the other models' trials on this split.

    With `absorbs_validation`, the model is trained again with the validation rows once they have chosen its
    settings, and it is that model which answers the test rows. Only a `resumable` trial saves checkpoints.
    """
    started = now() - seconds_kept(folder / _SCRATCH)
    remove(folder / _MODEL)
    scratch = folder / _SCRATCH if resumable else None
    trained = fit_or_tune(spec, problem, replace(context, scratch=scratch), folder / _MODEL, executor)
    members, validation = [earlier[member] for member in trained.members], problem.validation.items()
    with THIS_MACHINE:
        extracted, opinions = _extracted(trained.model, validation, trained.validation_probabilities)
    if absorbs_validation and validation:
        larger = replace(
            problem, train=concatenate([problem.train, problem.validation]), validation=problem.train.take([])
        )
        again = refit(trained, larger, replace(context, time_limit=TimeLimit()), executor, folder / _MODEL)
        record = replace(trained.training, examples_seen=again.training.examples_seen)
        trained = replace(
            trained, model=again.model, training=record, seconds=trained.seconds + again.seconds
        )
    model = trained.model
    with THIS_MACHINE:
        sample = validation or problem.train.items() or list(map(Item, problem.unlabelled or problem.labels))
        speed = _texts_per_second(model, sample) if timed else None
        if manifest_of(model).scorer == COMBINED_SCORER:
            # Its members have answered already, and a text's answer never depends on its companions.
            rows = min(len(test), *(member.costs.test_rows for member in members))
            manifest = manifest_of(model)
            answers = manifest.calibration.probabilities(
                combine(manifest.config, [m.test_probabilities[:rows] for m in members])
            )
            judge = members[judge_among([manifest_of(m.trained.model) for m in members])]
            is_asked = unsure(manifest.config, members[0].test_probabilities[:rows])
            signs = judge.test_signs[:rows]
            unfamiliar = np.where(is_asked, judge.test_unfamiliar[:rows], members[0].test_unfamiliar[:rows])
        else:
            rows, output = _answer_in_time(model, test, context.time_limit.test_seconds)
            answers = manifest_of(model).calibration.probabilities(output.logits)
            signs, unfamiliar = output.signs, output.unfamiliar
        extracted_in_test, opinions_in_test = _extracted(model, test[:rows], answers)
        arrays: dict[str, Any] = {
            "test_probabilities": answers,
            "test_signs": signs,
            "test_unfamiliar": unfamiliar,
            "extracted_in_validation": extracted,
            "extracted_in_test": extracted_in_test,
            "opinions_in_validation": opinions,
            "opinions_in_test": opinions_in_test,
        }
        unload(model)
    costs = TrialCosts(
        train_seconds=trained.seconds + sum(member.costs.train_seconds for member in members),
        seconds=now() - started,
        texts_per_second=speed,
        size_bytes=sum(path.stat().st_size for path in (folder / _MODEL).rglob("*") if path.is_file()),
        test_rows=rows,
    )
    store_trained(trained, folder / _TRAINED)
    # The record comes last: with it, the trial counts as finished.
    store_arrays(folder / _RECORD, arrays, costs)
    remove(folder / _SCRATCH)
    return Trial(costs, trained, **arrays)


def is_finished(folder: Path) -> bool:
    return (folder / _RECORD).exists()


def stored_trial(folder: Path, hardware: Hardware) -> Trial | None:
    if not is_finished(folder):
        return None
    arrays, costs = stored_arrays(folder / _RECORD, TrialCosts)
    model = Model(folder / _MODEL, read_manifest(folder / _MODEL), hardware)
    return Trial(costs, stored_trained(folder / _TRAINED, model), **arrays)


def seconds_stored(folder: Path) -> float:
    """Return how much of the budget the trial's stored work took, whether or not it has finished."""
    if is_finished(folder):
        return stored_arrays(folder / _RECORD, TrialCosts)[1].seconds
    return seconds_kept(folder / _SCRATCH)


def _extracted(model: Model, items: Sequence[Item], chances: Floats) -> tuple[Integers, Integers]:
    """Extract the items' aspects and opinions. `chances` rate the marked ones, which need no second pass."""
    if model.task != "aspect":
        return np.zeros((0, 4), dtype=np.int64), np.zeros((0, 6), dtype=np.int64)
    given = ((item.text, aspect) for item in items for aspect in item.aspects or ())
    labels = dict(zip(given, chances.argmax(axis=1).tolist(), strict=True))
    found: list[Item] = []
    opinions: list[tuple[int, ...]] = []
    for some, extraction in extract_aspects(model, [item.text for item in items]):
        rated = extraction.rated
        for row, each in enumerate(extraction.opinions or (), len(found)):
            opinions += ((row, *o.span, o.label, *(o.aspect or (0, 0))) for o in each)
        found += some
        new = (
            some
            if rated
            else [Item(i.text, tuple(a for a in i.aspects or () if (i.text, a) not in labels)) for i in some]
        )
        best = (rated.logits if rated else probabilities(model, new)).argmax(axis=1).tolist()
        labels.update(
            zip(((item.text, aspect) for item in new for aspect in item.aspects or ()), best, strict=True)
        )
    rows = [
        (row, a.start, a.end, labels[item.text, a])
        for row, item in enumerate(found)
        for a in item.aspects or ()
    ]
    return np.array(rows, dtype=np.int64).reshape(-1, 4), np.array(opinions, dtype=np.int64).reshape(-1, 6)


def _texts_per_second(model: Model, items: Sequence[Item]) -> float:
    """Time the model on ever more texts, until that takes long enough to measure."""
    probabilities(model, items[:1])  # Loading it is no part of its speed.
    count = _FEWEST_TIMED
    while True:
        sample = [items[index % len(items)] for index in range(count)]
        started = perf_counter()
        probabilities(model, sample)
        seconds = perf_counter() - started
        if seconds >= _TIMING_SECONDS or count >= _MOST_TIMED:
            return count / seconds
        count = min(int(count * max(2, min(8, 1.3 * _TIMING_SECONDS / seconds))), _MOST_TIMED)


def _answer_in_time(model: Model, items: Sequence[Item], seconds: float) -> tuple[int, Output]:
    probabilities(model, items[:1])
    started, done = now(), min(_FEWEST_TEST_ROWS, len(items))
    parts = [run(model, items[:done])]
    while done < len(items):
        spent = max(now() - started, 1e-6)
        # At most doubling, as the pace so far is only a guide.
        more = int(min(done, len(items) - done, (seconds - spent) * done / spent))
        if more < min(16, len(items) - done):
            break
        parts.append(run(model, items[done : done + more]))
        done += more
    return done, Output.joined(parts)
