"""`inspect` says what was read from a file, and what is wrong with it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from textverdict.clock import stage_reporter
from textverdict.data.audit import Lengths, audit
from textverdict.data.dataset import Columns, Skipped, Task
from textverdict.data.readers import example_rows, require_trainable
from textverdict.data.writers import open_writer
from textverdict.errors import InputError
from textverdict.evaluation.tabular import Tabular
from textverdict.experiment.reading import announce, read_beside, read_named, reading_warnings
from textverdict.language.detect import Language
from textverdict.models.context import Context
from textverdict.options.training import InspectOptions
from textverdict.runtime.hardware import Hardware
from textverdict.storage.guard import protect_inputs


@dataclass(frozen=True)
class TestPart:
    examples: int
    label_counts: dict[str, int]
    skipped: tuple[Skipped, ...]
    overlap: int | None  # its rows whose text is also in the training data


@dataclass(frozen=True)
class Inspection(Tabular):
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
    # These rows have a text and a blank label. `skipped` says where they are, if there is a label column.
    unlabelled: int = 0
    # With `rows=True`, this yields each example as a dict.
    rows: Iterable[dict[str, Any]] | None = field(default=None, compare=False, repr=False)

    def _records(self) -> list[dict[str, Any]]:
        return [{"label": label, "examples": count} for label, count in self.label_counts.items()]


def run_inspection(options: InspectOptions) -> Inspection:
    protect_inputs(options.disputed, [options.data, options.test, options.labels])
    reading = options.reading
    data, names = read_named(options.data, reading, options.labels)
    if options.rows:
        announce([data], reading_warnings([data]))
    test = data.test if options.test is None else options.test
    test_set = None if test is None else read_beside(test, data, reading, "--test", names)
    found = audit(data, test_set, names)
    warnings = [*data.source.warnings, *(test_set.source.warnings if test_set else ()), *found.warnings]
    try:
        if options.disputed or not names:
            require_trainable(data)
    except InputError as error:
        if options.disputed:
            raise
        warnings.insert(0, str(error))
    disputes = None
    if options.disputed:
        from textverdict.experiment.disputes import dispute_columns, find_disputes, write_disputes

        context = Context(
            Hardware.choose(options.threads), progress=stage_reporter(options.progress, "checking labels")
        )
        with open_writer(
            Path(options.disputed), dispute_columns(data), overwrite=options.overwrite
        ) as writer:
            disputes = find_disputes(data, found.language, options.seed, context)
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
        unlabelled=len(data.unlabelled),
        rows=example_rows(data) if options.rows else None,
    )
