"""What a user asks of `train` or `compare`, read and checked before any training."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from textverdict.data.audit import audit
from textverdict.data.dataset import Dataset
from textverdict.data.loading import as_dataset
from textverdict.data.readers import ReadOptions, align_labels, require_trainable
from textverdict.data.splits import Plan, Protocol, plan_splits
from textverdict.errors import InputError
from textverdict.evaluation.scores import Metric
from textverdict.language.detect import Language
from textverdict.models.spec import Spec
from textverdict.version import __version__

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """Two runs with equal options and data are the same run."""

    command: str
    models: tuple[Spec, ...]
    budget: float
    folds: int | None = None
    protocol: Protocol = "grouped"
    metric: Metric | None = None
    tolerance: float | None = None
    precision: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for flag, value, valid, wanted in (
            (
                "folds",
                self.folds,
                self.folds is None or self.folds >= 1,
                "2 or more, or 1 for a single split",
            ),
            ("protocol", self.protocol, self.protocol in get_args(Protocol), " or ".join(get_args(Protocol))),
            ("metric", self.metric, self.metric in (None, *get_args(Metric)), ", ".join(get_args(Metric))),
            (
                "tolerance",
                self.tolerance,
                0 <= (self.tolerance or 0) <= 1,
                "a fraction, such as 0.01 for one point",
            ),
            (
                "precision",
                self.precision,
                self.precision is None or 0 < self.precision <= 1,
                "a fraction, such as 0.95",
            ),
            ("seed", self.seed, 0 <= self.seed < 2**32, "a whole number from 0 to 4294967295"),
        ):
            if not valid:
                raise InputError(f"--{flag} {value} is not valid. Give {wanted}.")


@dataclass(frozen=True)
class RunData:
    data: Dataset
    test: Dataset | None
    validation: Dataset | None
    language: Language
    warnings: tuple[str, ...]

    def plan(self, options: Options) -> Plan:
        return plan_splits(
            self.data,
            test=self.test,
            validation=self.validation,
            folds=options.folds,
            protocol=options.protocol,
            seed=options.seed,
        )


def read_beside(source: Any, data: Dataset, reading: ReadOptions, flag: str) -> Dataset:
    """A test or validation set, read as `data` was and with its spelling of the labels."""
    like = replace(reading, task=data.task, remembered=data.source.columns, time_column=None)
    try:
        other = as_dataset(source, like)
    except InputError:
        # The flags described the training file. This one may be saved another way, or lack the groups.
        other = as_dataset(source, replace(like, format=None, encoding=None, group_column=None))
    other = other.test or other
    if other.task != data.task:
        raise InputError(
            f"{flag} {other.source.name} is {other.task} data, and {data.source.name} is {data.task} data."
        )
    if not other.examples:
        raise InputError(f"{flag} {other.source.name} has no labelled examples.")
    return align_labels(other, data.labels)


def gather(source: Any, test: Any, validation: Any, reading: ReadOptions) -> RunData:
    data = as_dataset(source, reading)
    require_trainable(data)
    test = data.test if test is None else test
    test_set = None if test is None else read_beside(test, data, reading, "--test")
    validation_set = None if validation is None else read_beside(validation, data, reading, "--validation")
    found = audit(data, test_set)
    parts = [part for part in (data, test_set, validation_set) if part is not None]
    warnings = tuple(dict.fromkeys([*reading_warnings(parts), *found.warnings]))
    announce(parts, warnings)
    return RunData(replace(data, test=None), test_set, validation_set, found.language, warnings)


def reading_warnings(parts: Sequence[Dataset]) -> list[str]:
    warnings: list[str] = []
    for source in (part.source for part in parts):
        warnings += source.warnings
        if source.skipped:
            first = source.skipped[0]
            warnings.append(
                f"{len(source.skipped):,} skipped in {source.name}, first at {first.where}: {first.reason}. "
                "inspect lists them all."
            )
    return warnings


def announce(parts: Sequence[Dataset], warnings: Sequence[str]) -> None:
    for part in parts:
        log.info(
            f"{part.source.name}: {part.examples:,} examples, {len(part.labels)} labels ({part.task} task)."
        )
    for notice in dict.fromkeys(notice for part in parts for notice in part.source.notices):
        log.info(notice)
    for warning in warnings:
        log.warning(warning)


def fingerprint(run_data: RunData, options: Options) -> str:
    digest = hashlib.sha256(ascii((options, __version__)).encode())
    for part in (run_data.data, run_data.test, run_data.validation):
        for column in (part.texts, part.targets, part.groups, part.times) if part else (None,):
            for start in range(0, len(column or ()) + 1, 10_000):
                digest.update(ascii(list((column or ())[start : start + 10_000])).encode())
    return digest.hexdigest()
