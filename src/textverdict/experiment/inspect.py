"""What was read from a file, and what is wrong with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textverdict.clock import OnProgress, stage_reporter
from textverdict.data.audit import Lengths, audit
from textverdict.data.dataset import Columns, Skipped, Task
from textverdict.data.loading import as_dataset
from textverdict.data.readers import ReadOptions, require_trainable
from textverdict.data.writers import open_writer
from textverdict.errors import InputError
from textverdict.experiment.request import read_beside
from textverdict.language.detect import Language
from textverdict.runtime.hardware import Hardware
from textverdict.storage.guard import protect_inputs


@dataclass(frozen=True)
class TestPart:
    examples: int
    label_counts: dict[str, int]
    skipped: tuple[Skipped, ...]
    overlap: int | None  # its rows whose text is also in the training data


@dataclass(frozen=True)
class Inspection:
    name: str
    format: str
    encoding: str | None
    columns: Columns
    task: Task
    examples: int
    texts: int
    label_counts: dict[str, int]
    words_per_text: Lengths
    language: Language
    repeated_texts: int
    conflicting_texts: int
    skipped: tuple[Skipped, ...]
    warnings: tuple[str, ...]
    notices: tuple[str, ...]
    test: TestPart | None = None
    disputed: int | None = None


def inspect(
    source: Any,
    reading: ReadOptions,
    *,
    test: Any = None,
    disputed: Path | None = None,
    overwrite: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Inspection:
    """With `disputed`, the likely wrong labels are written to that file."""
    protect_inputs(disputed, [source, test])
    data = as_dataset(source, reading)
    test = data.test if test is None else test
    test_set = None if test is None else read_beside(test, data, reading, "--test")
    found = audit(data, test_set)
    warnings = [*data.source.warnings, *(test_set.source.warnings if test_set else ()), *found.warnings]
    try:
        require_trainable(data)
    except InputError as error:
        if disputed:
            raise
        warnings.insert(0, str(error))
    disputes = None
    if disputed:
        from textverdict.experiment.disputes import dispute_columns, find_disputes, write_disputes

        with open_writer(disputed, dispute_columns(data), overwrite=overwrite) as writer:
            disputes = find_disputes(
                data,
                found.language,
                Hardware.choose(threads),
                seed,
                stage_reporter(progress, "checking labels"),
            )
            write_disputes(disputes, writer)
    return Inspection(
        name=data.source.name,
        format=data.source.format,
        encoding=data.source.encoding,
        columns=data.source.columns,
        task=data.task,
        examples=data.examples,
        texts=len(data),
        label_counts=data.label_counts,
        words_per_text=found.lengths,
        language=found.language,
        repeated_texts=found.repeated_texts,
        conflicting_texts=found.conflicting_texts,
        skipped=data.source.skipped,
        warnings=tuple(dict.fromkeys(warnings)),
        notices=data.source.notices,
        test=TestPart(test_set.examples, test_set.label_counts, test_set.source.skipped, found.test_overlap)
        if test_set
        else None,
        disputed=None if disputes is None else len(disputes),
    )
