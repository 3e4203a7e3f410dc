"""The data of a run is read and checked before any training."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textverdict.data.audit import audit
from textverdict.data.dataset import Dataset
from textverdict.data.examples import text_hashes
from textverdict.data.loading import as_dataset
from textverdict.data.readers import ReadOptions, align_labels, require_trainable
from textverdict.errors import InputError
from textverdict.language.detect import Language
from textverdict.options.training import ExperimentOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunData:
    data: Dataset
    test: Dataset | None
    validation: Dataset | None
    language: Language
    warnings: tuple[str, ...] = ()


def read_beside(source: Any, data: Dataset, reading: ReadOptions, flag: str) -> Dataset:
    """Read a test or validation set as `data` was read, and with its spelling of the labels."""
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


def read_run_data(options: ExperimentOptions) -> RunData:
    test, validation, reading = options.test, options.validation, options.reading
    data = as_dataset(options.data, reading)
    require_trainable(data)
    test = data.test if test is None else test
    test_set = None if test is None else read_beside(test, data, reading, "--test")
    validation_set = None if validation is None else read_beside(validation, data, reading, "--validation")
    found = audit(data, test_set)
    parts = [part for part in (data, test_set, validation_set) if part is not None]
    overlaps = _validation_overlaps(validation_set, data, test_set) if validation_set else []
    warnings = tuple(dict.fromkeys([*reading_warnings(parts), *found.warnings, *overlaps]))
    announce(parts, warnings)
    return RunData(replace(data, test=None), test_set, validation_set, found.language, warnings)


def _validation_overlaps(validation: Dataset, data: Dataset, test: Dataset | None) -> list[str]:
    others = (
        (data, "which flatters the validation scores and favours models that memorise"),
        (test, "so those test rows help to choose the model, which flatters its test score"),
    )
    return [
        f"{shared:,} of the {len(validation):,} validation texts are also in {other.source.name}, {harm}."
        for other, harm in others
        if other and (shared := np.isin(text_hashes(validation.texts), text_hashes(other.texts)).sum())
    ]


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
