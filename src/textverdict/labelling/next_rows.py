"""`predict --next N` makes a sheet of the rows that are most worth labelling."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from textverdict.arrays import Floats
from textverdict.clock import OnProgress, stage_reporter
from textverdict.data.dataset import Item
from textverdict.data.examples import text_hashes
from textverdict.data.loading import as_input
from textverdict.data.readers import Chunk, names, open_inputs
from textverdict.data.readers.cells import cell_text
from textverdict.data.wording import counted
from textverdict.errors import InputError
from textverdict.labelling.choice import choose_rows
from textverdict.models.few_shot.encoders import MOST_ROWS, MOST_TOKENS
from textverdict.options.using import PredictOptions
from textverdict.runtime.model import Model, had_a_label, manifest_of, probabilities, scorer_of
from textverdict.runtime.scorer_names import QUICK_SCORERS
from textverdict.runtime.scorers import OnnxScorer
from textverdict.runtime.streaming import Labelled, Stream

_CHARACTERS_PER_TOKEN = 3.8
_TEXTS_AT_ONCE, _MOST_KNOWN = 256, 5000
# An earlier model's guesses give way to this one's.
_GUESS_COLUMNS = ("predicted_label", "confidence")

log = logging.getLogger(__name__)


def next_rows(model: Model, options: PredictOptions, count: int) -> Stream:
    """Choose `count` rows that have no label. The stream's `blank_column` is for the answers."""
    manifest, reading = manifest_of(model), options.reading
    if model.task == "aspect":
        raise InputError("--next chooses whole texts to label, and this model rates aspects. Leave it out.")
    inputs = open_inputs(
        as_input(options.data), replace(reading, task=model.task, remembered=manifest.columns)
    )
    chunks = list(inputs.chunks())
    rows, items, places = (
        [cell for c in chunks for cell in getattr(c, part)] for part in ("rows", "items", "places")
    )
    for write, messages in ((log.info, inputs.source.notices), (log.warning, inputs.source.warnings)):
        for message in messages:
            write(message)
    answers = _label_column(inputs.columns, reading.label_column, manifest.columns.label)
    kept = [column for column, name in enumerate(inputs.columns) if name not in (answers, *_GUESS_COLUMNS)]
    labelled = np.array(
        [
            answers in inputs.columns and bool(cell_text(row[inputs.columns.index(answers)]).strip())
            for row in rows
        ],
        dtype=bool,
    )
    if len(rows) and labelled.all():
        log.info(f"Every row of {inputs.source.name} has a label already. The sheet leaves them out.")
        labelled[:] = False

    texts = [item.text for item in items]
    hashes = text_hashes(texts)
    has_text = np.array(list(map(bool, texts)), dtype=bool)
    is_known = had_a_label(model, texts) | np.isin(hashes, hashes[labelled])
    is_open = has_text & ~is_known
    # Training takes its unlabelled rows in this order too, so their vectors are in the cache.
    candidates = np.flatnonzero(is_open)[np.unique(hashes[is_open], return_index=True)[1]]
    if not len(candidates):
        raise InputError(f"{inputs.source.name} has no text left to label. Give a file with new texts.")
    if len(candidates) < count:
        log.warning(f"{inputs.source.name} has only {counted(len(candidates), 'text')} left to label.")
    most = MOST_ROWS
    if manifest.scorer not in QUICK_SCORERS:
        tokens = np.minimum([len(texts[row]) / _CHARACTERS_PER_TOKEN for row in candidates[:most]], 384)
        most = min(most, int(MOST_TOKENS / max(tokens.mean(), 1)))
    candidates = candidates[: max(most, 2 * count)]
    size, known = len(candidates), np.flatnonzero(has_text & is_known)[-_MOST_KNOWN:]
    chances, vectors = _chances_and_vectors(
        model, [items[row] for row in (*candidates, *known)], options.progress
    )
    multilabel = model.task == "multilabel"
    chosen = candidates[
        choose_rows(chances[:size], vectors[:size], count, multilabel=multilabel, labelled=vectors[size:])
    ]
    sheet = Chunk(
        [[rows[row][column] for column in kept] for row in chosen],
        [items[row] for row in chosen],
        [places[row] for row in chosen],
        [""] * len(chosen),
    )
    batch = Labelled(
        **vars(sheet), predictions=model.predict(sheet.items, explain=options.explain), task=model.task
    )
    return Stream(tuple(inputs.columns[column] for column in kept), iter([batch]), blank_column=answers)


def _label_column(columns: Sequence[str], asked: str | None, remembered: Sequence[str]) -> str:
    """Name the column for the answers: the one that training read, so that it reads the sheet alike."""
    if asked and asked.isdecimal() and asked not in columns and 1 <= int(asked) <= len(columns):
        return columns[int(asked) - 1]
    # A column for each label, or one without a name, gives way to a single named one.
    own = [name for name in remembered if len(remembered) == 1 and not name.startswith("column ")]
    wanted = asked or next(iter(own), "label")
    return next((name for name in columns if names.name_key(name) == names.name_key(wanted)), wanted)


def _chances_and_vectors(
    model: Model, items: Sequence[Item], progress: OnProgress | None
) -> tuple[Floats, Any]:
    """Texts are alike by the model's own vectors, or by their letters where it has none."""
    scorer, report = scorer_of(model), stage_reporter(progress, "choosing rows")
    parts = []
    for start in range(0, len(items), _TEXTS_AT_ONCE):
        batch = items[start : start + _TEXTS_AT_ONCE]
        parts.append(
            scorer.kept_vectors(batch) if isinstance(scorer, OnnxScorer) else probabilities(model, batch)
        )
        report((start + len(batch)) / len(items))
    found = np.concatenate(parts)
    if isinstance(scorer, OnnxScorer):
        return manifest_of(model).calibration.probabilities(scorer.head(found)), found
    from sklearn.feature_extraction.text import TfidfVectorizer

    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True, dtype=np.float32)
    return found, letters.fit_transform(item.text[:1000] for item in items)
