"""One trial: a model trained on one split, timed and run on the test rows. Finished trials are stored."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np
from safetensors.numpy import load_file, save_file

from textverdict.arrays import Floats
from textverdict.clock import now
from textverdict.data.dataset import Item
from textverdict.evaluation.calibration import Calibration
from textverdict.models.combined.scorer import combine
from textverdict.models.contract import Job, Training
from textverdict.models.fitting import Trained, fit_model
from textverdict.models.model import Model, manifest_of, probabilities, unload
from textverdict.models.spec import Spec
from textverdict.records import from_json
from textverdict.runtime.hardware import Hardware
from textverdict.storage.manifest import read_manifest, write_json
from textverdict.storage.output import remove

RECORD = "trial.json"
_ARRAYS, _MODEL = "predictions.safetensors", "model"
_FEWEST_TEST_ROWS = 200
_TIMING_SECONDS, _FEWEST_TIMED, _MOST_TIMED = 0.3, 32, 4096


@dataclass(frozen=True)
class Record:
    planned: str  # the SPEC that the fit started from
    training: Training
    members: tuple[str, ...]
    train_seconds: float
    seconds: float  # all that the trial took of the budget
    texts_per_second: float | None
    size_bytes: int
    test_rows: int  # how many of the first test rows were scored


@dataclass(frozen=True)
class Trial:
    record: Record
    trained: Trained
    test_probabilities: Floats

    @property
    def calibration(self) -> Calibration:
        return manifest_of(self.trained.model).calibration


def run_trial(
    spec: Spec, job: Job, test: Sequence[Item], folder: Path, earlier: Mapping[str, Trial], *, timed: bool
) -> Trial:
    """`test` holds no labels. `earlier` are the other models' trials on this split."""
    started = now()
    remove(folder)
    trained = fit_model(spec, job, folder / _MODEL)
    model, members = trained.model, [earlier[name] for name in trained.members]
    speed = (
        _texts_per_second(model, (job.validation if len(job.validation) else job.train).items())
        if timed
        else None
    )
    if members:
        # Its members have answered already, and a text's answer never depends on its companions.
        rows = min(len(test), *(member.record.test_rows for member in members))
        manifest = manifest_of(model)
        answers = manifest.calibration.probabilities(
            combine(manifest.config, [m.test_probabilities[:rows] for m in members])
        )
    else:
        rows, answers = _answer_in_time(model, test, job.allowance.test_seconds)
    unload(model)
    record = Record(
        planned=str(spec),
        training=trained.training,
        members=trained.members,
        train_seconds=trained.seconds + sum(member.record.train_seconds for member in members),
        seconds=now() - started,
        texts_per_second=speed,
        size_bytes=sum(path.stat().st_size for path in (folder / _MODEL).rglob("*") if path.is_file()),
        test_rows=rows,
    )
    arrays = {
        "validation": trained.validation_probabilities,
        "decisions": trained.validation_decisions,
        "test": answers,
    }
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / _ARRAYS)
    # The record comes last, and whole: with it, the trial counts as finished.
    write_json(folder / "draft.json", record)
    (folder / "draft.json").replace(folder / RECORD)
    return Trial(record, trained, answers)


def stored_trial(folder: Path, hardware: Hardware) -> Trial | None:
    if not (folder / RECORD).exists():
        return None
    record = from_json(Record, json.loads((folder / RECORD).read_bytes()))
    arrays = load_file(folder / _ARRAYS)
    model = Model(folder / _MODEL, read_manifest(folder / _MODEL), hardware)
    trained = Trained(
        model,
        record.training,
        record.train_seconds,
        arrays["validation"],
        arrays["decisions"],
        record.members,
    )
    return Trial(record, trained, arrays["test"])


def _texts_per_second(model: Model, items: Sequence[Item]) -> float:
    """On ever more texts, until that takes long enough to time."""
    count = _FEWEST_TIMED
    while True:
        sample = [items[index % len(items)] for index in range(count)]
        started = perf_counter()
        probabilities(model, sample)
        seconds = perf_counter() - started
        if seconds >= _TIMING_SECONDS or count >= _MOST_TIMED:
            return count / seconds
        count = min(int(count * max(2, min(8, 1.3 * _TIMING_SECONDS / seconds))), _MOST_TIMED)


def _answer_in_time(model: Model, items: Sequence[Item], seconds: float) -> tuple[int, Floats]:
    started, done = now(), min(_FEWEST_TEST_ROWS, len(items))
    parts = [probabilities(model, items[:done])]
    while done < len(items):
        spent = max(now() - started, 1e-6)
        # At most doubling, as the pace so far is only a guide.
        more = int(min(done, len(items) - done, (seconds - spent) * done / spent))
        if more < min(16, len(items) - done):
            break
        parts.append(probabilities(model, items[done : done + more]))
        done += more
    return done, np.concatenate(parts)
