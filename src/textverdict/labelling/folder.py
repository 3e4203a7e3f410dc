"""This module opens a labelling folder, new or begun, and keeps its sheet up to date."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from threading import Event as Signal
from threading import Thread

from textverdict.data.dataset import Columns, Task
from textverdict.data.loading import RECORD, SHEET, as_input
from textverdict.data.readers.label_names import read_label_names
from textverdict.data.readers.reading import quoted
from textverdict.errors import InputError
from textverdict.labelling.record import Answer, Event, Header, Record, key_of
from textverdict.labelling.rows import Rows, Texts, labels_in
from textverdict.labelling.session import Session
from textverdict.labelling.sheet import edits, is_edited, read_sheet, write_sheet
from textverdict.options.labelling import LabelOptions
from textverdict.storage.guard import protect_inputs
from textverdict.storage.manifest import hash_file
from textverdict.storage.output import OutputFolder, claim, remove

# Writing the sheet takes at most this share of the time, so that a large one does not slow the page.
_SHARE_OF_TIME = 0.05
_SHORTEST_PAUSE = 0.2

log = logging.getLogger(__name__)


@contextmanager
def open_session(options: LabelOptions) -> Iterator[Session]:
    """Hold the folder and yield its session. The sheet follows the answers, and is whole at the end."""
    folder = options.folder
    described = read_label_names(options.labels) if options.labels is not None else {}
    protect_inputs(folder / SHEET, [options.data, options.labels])
    protect_inputs(folder / RECORD, [options.data, options.labels])
    if OutputFolder(folder).written_files():
        raise InputError(f"{folder} holds a model or a run. Choose a new or empty --out.")
    with claim(folder, marker=RECORD) as output:
        record = Record(folder) if (folder / RECORD).exists() else None
        if (
            record
            and not is_edited(folder, record)
            and not any(e.tab or e.kind == "edit" for e in record.events)
        ):
            # Nothing has been answered, so a wrong column or task may still be put right.
            (folder / SHEET).unlink(missing_ok=True)
            record = None
        rows, record = _read(options, record)
        _take_names(record, described)
        session = Session(rows.source.name, record, Texts(rows, record.header.seed))
        with _writing_sheet(session, rows, output):
            yield session


def _read(options: LabelOptions, record: Record | None) -> tuple[Rows, Record]:
    """Read the input, and bring the labels that it has into the record."""
    header = record.header if record else None
    remembered = Columns(header.text_columns) if header else None
    rows = Rows.read(as_input(options.data), replace(options.reading, task=None, remembered=remembered))
    for notice in rows.source.notices:
        log.info(notice)
    for warning in rows.source.warnings:
        log.warning(warning)
    asked = options.reading.label_column
    column = header.label_column if header and not asked else rows.choose_label_column(asked)
    task: Task | None = options.task or (header.task if header else None)
    cells = rows.column(column) if column in rows.columns else [""] * len(rows.texts)
    task, given = labels_in(cells, column, rows.source.name, task)
    wanted = Header(task, rows.text_columns, column, header.seed if header else options.seed)
    if record:
        _check_resumes(record, wanted, rows)
    record = record or Record.create(options.folder, wanted)
    _take_labels(record, rows, given)
    return rows, record


def _check_resumes(record: Record, wanted: Header, rows: Rows) -> None:
    folder = record.path.parent
    for flag, was, now in (
        ("--task", record.header.task, wanted.task),
        ("--label-column", record.header.label_column, wanted.label_column),
        ("--text-column", ", ".join(record.header.text_columns), ", ".join(wanted.text_columns)),
    ):
        if was != now:
            raise InputError(
                f"{folder} was begun with {flag} {quoted(was)}, not {quoted(now)}. Keep to that, or choose "
                "another --out."
            )
    answered = record.state.answers.keys()
    missing = len(answered - set(rows.keys))
    if 2 * missing > len(answered):
        raise InputError(
            f"{folder} holds answers about other texts than {rows.source.name} has. Choose another --out."
        )
    if missing:
        log.warning(
            f"{missing:,} answered texts are no longer in {rows.source.name}. Their answers stay in "
            f"{record.path}, and count again if the texts come back."
        )


def _take_names(record: Record, described: Mapping[str, str]) -> None:
    """Record new names and descriptions. A label that was renamed or merged does not come back."""
    state = record.state
    names = tuple(name for name in described if state.current(name) not in state.labels)
    # A label's own line comes last, and so prevails over those of labels that were merged into it.
    in_order = sorted(described, key=lambda name: name in state.labels)
    wanted = {state.current(name): described[name] for name in in_order if described[name]}
    changed = {name: words for name, words in wanted.items() if state.descriptions.get(name) != words}
    if names or changed:
        record.append(Event("add", names=names, descriptions=changed or None))


def _take_labels(record: Record, rows: Rows, given: Sequence[tuple[str, ...] | None]) -> None:
    """Record the input's labels that are new or have changed, so that a later answer is not overruled."""
    inputs = (answer for event in record.events if event.kind == "input" for answer in event.answers or ())
    known, conflicts = {key_of(answer.text): answer.labels for answer in inputs}, set()
    found: dict[str, Answer] = {}
    for key, text, labels in zip(rows.keys, rows.texts, given, strict=True):
        if key and labels is not None and found.setdefault(key, Answer(text, labels)).labels != labels:
            conflicts.add(key)
    if conflicts:
        log.warning(
            f"{len(conflicts):,} texts of {rows.source.name} have different labels in different rows. "
            f"{SHEET} gives each text its first."
        )
    state = record.state

    def current(labels: Sequence[str] | None) -> tuple[str, ...] | None:
        return None if labels is None else tuple(dict.fromkeys(map(state.current, labels)))

    # A text that was drawn at random stays so, even if the sheet has been copied over the input.
    if new := [
        replace(state.answers.get(key, answer), labels=current(answer.labels))
        for key, answer in found.items()
        if current(known.get(key)) != current(answer.labels)
    ]:
        record.append(Event("input", tuple(new)))
        log.info(f"Took {len(new):,} labelled texts from the column {quoted(record.header.label_column)}.")


@contextmanager
def _writing_sheet(session: Session, rows: Rows, output: OutputFolder) -> Iterator[None]:
    record, path, stopping = session.record, output.path / SHEET, Signal()

    def take_edits() -> None:
        if not is_edited(output.path, record):
            return
        sheet = read_sheet(output.path, record, edited=True)
        with session.lock:
            session.add(event := edits(sheet, record))
        # Its other columns may have been changed too.
        kept = path.replace(path.with_stem(f"{path.stem}-edited-{record.next_number}"))
        log.warning(
            f"{path} was edited. Took {len(event.answers or ()):,} labels from it, and kept it as {kept}."
        )

    def write() -> None:
        take_edits()
        session.to_write.clear()
        with session.lock:
            answers, covers = dict(record.state.answers), record.next_number
        output.work.mkdir(exist_ok=True)
        write_sheet(draft := output.work / SHEET, rows, record.header, answers)
        written = Event("sheet", sha256=hash_file(draft), covers=covers)
        # The record comes first, so that a sheet of ours is never taken for an edited one.
        with session.lock:
            record.append(written)
        draft.replace(path)

    def try_to_write(failed_before: bool) -> bool:
        try:
            write()
        except (OSError, InputError) as error:
            if not failed_before:
                log.warning(f"{path} is not up to date ({error}). Every answer is safe in {record.path}.")
            return False
        return True

    def follow() -> None:
        pause, written = 0.0, True
        while not stopping.is_set() and session.to_write.wait() and not stopping.wait(pause):
            started = time.thread_time()
            written = try_to_write(not written)
            pause = max((time.thread_time() - started) / _SHARE_OF_TIME, _SHORTEST_PAUSE)

    take_edits()
    session.to_write.set()
    thread = Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        session.to_write.set()
        thread.join()
        try_to_write(False)
        remove(output.work)
