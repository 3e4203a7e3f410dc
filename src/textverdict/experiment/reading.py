"""The data of a run is read and checked before any training."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from textverdict.data.audit import audit
from textverdict.data.dataset import Dataset
from textverdict.data.examples import text_hashes
from textverdict.data.joining import read_data, read_texts
from textverdict.data.loading import as_dataset, labelling_folder
from textverdict.data.readers import ReadOptions, align_labels, require_trainable
from textverdict.data.readers.label_names import read_label_names
from textverdict.data.readers.reading import listed
from textverdict.data.wording import counted, place
from textverdict.errors import InputError
from textverdict.labelling.record import Record
from textverdict.language.detect import Language, detect_language
from textverdict.models.settings import suggestion
from textverdict.options.training import ExperimentOptions
from textverdict.runtime.model import Model, manifest_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunData:
    data: Dataset
    test: Dataset | None
    validation: Dataset | None
    language: Language
    warnings: tuple[str, ...] = ()
    # These are the names of `--labels`, each with its description.
    names: Mapping[str, str] = field(default_factory=dict)
    # No text here has a label anywhere in the run, so none is a test or validation text.
    unlabelled: tuple[str, ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({*self.data.labels, *self.names}))


def read_named(source: Any, reading: ReadOptions, labels: Any) -> tuple[Dataset, dict[str, str]]:
    """Read DATA, and the names and descriptions of `--labels`, which must cover its labels.

    A labelling folder brings its own names, as many of them may have no row yet.
    """
    if labels is None:
        data, folder = read_data(source, reading), labelling_folder(source)
        names = dict.fromkeys(data.labels, "") | Record(folder).state.described() if folder else {}
        return data, names if len(names) > 1 else {}
    names = read_label_names(labels)
    data = align_labels(read_data(source, reading, list(names)), list(names), allow_new=True)
    where = labels if isinstance(labels, str | os.PathLike) else "--labels"
    if data.task == "aspect":
        raise InputError(f"{data.source.name} labels aspects, and --labels names labels of whole texts.")
    if strange := [label for label in data.labels if label not in names]:
        row = next(row for row, own in enumerate(data.row_labels) if strange[0] in own)
        raise InputError(
            f"{data.source.name} has labels that {where} lacks: {listed(strange)}, "
            f"first at {place(data, row)}.{suggestion(strange[0], list(names))} "
            f"Correct them, or add them to {where}."
        )
    if len(names) < 2 and data.task == "text":
        raise InputError(f"{where} has only the name {listed(names)}. Put each name on a line of its own.")
    return data, names


def read_beside(
    source: Any, data: Dataset, reading: ReadOptions, flag: str, names: Iterable[str] = ()
) -> Dataset:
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
    return align_labels(other, [*data.labels, *names])


def read_run_data(options: ExperimentOptions, start: Model | None = None) -> RunData:
    """Read all that the options name. A text model to `start` from lends its columns, task and names."""
    test, validation, reading = options.test, options.validation, options.reading
    earlier = manifest_of(start) if start and start.task != "aspect" else None
    if earlier:
        task = reading.task or ("multilabel" if earlier.task == "multilabel" else None)
        reading = replace(reading, task=task, remembered=earlier.columns)
    data, names = read_named(options.data, reading, options.labels)
    if earlier and not names:
        data, names = align_labels(data, earlier.labels, allow_new=True), earlier.descriptions or {}
    if not names:
        require_trainable(data)
    test = data.test if test is None else test
    test_set = None if test is None else read_beside(test, data, reading, "--test", names)
    validation_set = (
        None if validation is None else read_beside(validation, data, reading, "--validation", names)
    )
    held_out = [part for part in (test_set, validation_set) if part is not None]
    sources = [data]
    if options.unlabelled is not None:
        sources.append(_read_unlabelled(options.unlabelled, data, reading))
    unlabelled = _without_a_label([text for part in sources for text in part.unlabelled], [data, *held_out])
    found = audit(data, test_set, names)
    overlaps = _validation_overlaps(validation_set, data, test_set) if validation_set else []
    # A few blanks among many labels may be a slip. Many are rows that await their turn.
    read = reading_warnings(sources, learns=_awaits_labels(data)) + reading_warnings(held_out)
    warnings = tuple(dict.fromkeys([*read, *found.warnings, *overlaps]))
    announce([*sources, *held_out], warnings)
    if data.examples and (unused := [name for name in names if name not in data.label_counts]):
        log.info(
            f"No row has {listed(unused, 5)} yet. Only few-shot can predict a label from its name alone."
        )
    language = detect_language([*data.texts, *unlabelled]) if unlabelled else found.language
    data = replace(data, test=None, unlabelled=())
    return RunData(data, test_set, validation_set, language, warnings, names, unlabelled)


def _awaits_labels(data: Dataset) -> bool:
    return len(data.unlabelled) >= len(data)


def _read_unlabelled(source: Any, data: Dataset, reading: ReadOptions) -> Dataset:
    if data.task == "aspect":
        raise InputError("No aspect model learns from unlabelled texts. Leave out --unlabelled.")
    like = ReadOptions(task=data.task, remembered=data.source.columns)
    try:
        texts = read_texts(
            source, replace(like, text_columns=reading.text_columns, encoding=reading.encoding)
        )
    except InputError:
        texts = read_texts(source, like)
    if not texts.unlabelled:
        raise InputError(
            f"--unlabelled {texts.source.name} has no texts. Name another file, or leave it out."
        )
    return texts


def _without_a_label(texts: Sequence[str], labelled: Sequence[Dataset]) -> tuple[str, ...]:
    """Keep one copy of each text that has no label anywhere.

    They are put in the order of their hashes, so any first part is a fair sample, and much the same one
    when the file has grown.
    """
    if not texts:
        return ()
    hashes, rows = np.unique(text_hashes(texts), return_index=True)
    known = text_hashes([text for part in labelled for text in part.texts])
    return tuple(texts[row] for row in rows[~np.isin(hashes, known)])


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


def reading_warnings(parts: Sequence[Dataset], *, learns: bool = False) -> list[str]:
    """Where a run `learns` from the parts, their unlabelled rows are no cause for a warning."""
    warnings: list[str] = []
    for source in (part.source for part in parts):
        warnings += source.warnings
        if skipped := [row for row in source.skipped if not row.is_unlabelled or not learns]:
            first = skipped[0]
            warnings.append(
                f"{len(skipped):,} skipped in {source.name}, first at {first.where}: {first.reason}. "
                "inspect lists them all."
            )
    return warnings


def announce(parts: Sequence[Dataset], warnings: Sequence[str]) -> None:
    for part in parts:
        blank = f", and {counted(len(part.unlabelled), 'unlabelled row')}" if part.unlabelled else ""
        log.info(
            f"{part.source.name}: {part.examples:,} examples, {len(part.labels)} labels{blank} "
            f"({part.task} task)."
        )
    for notice in dict.fromkeys(notice for part in parts for notice in part.source.notices):
        log.info(notice)
    for warning in warnings:
        log.warning(warning)
