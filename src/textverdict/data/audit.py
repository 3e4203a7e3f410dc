"""This module finds what is wrong with a data set, before anything is trained on it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from textverdict.data.dataset import Dataset
from textverdict.data.giveaways import giveaway_phrases
from textverdict.data.repeats import Rows, conflicts, first_rows, key_hashes
from textverdict.data.sampling import sample_rows
from textverdict.data.wording import EXAMPLES_SHOWN, counted, listed, place, quoted
from textverdict.language.detect import Language, detect_language
from textverdict.language.words import word_spans

MIN_LABEL_EXAMPLES = 10
SKEW_RATIO = 10
LABELS_SHOWN = 8
LENGTH_SAMPLE_CHARACTERS = 500_000
MIN_LENGTH_SAMPLE = 200
_EXTREME_TEXTS = 20


@dataclass(frozen=True)
class Lengths:
    """Lengths are counted in words per text. In a script without spaces, each character is a word."""

    min: int
    median: int
    p95: int
    max: int
    # Whether the figures come from a sample of the texts.
    estimated: bool = False


@dataclass(frozen=True)
class Audit:
    lengths: Lengths
    language: Language
    # Rows whose text is already in an earlier row.
    repeated_texts: int
    # Distinct texts that are labelled in more than one way.
    conflicting_texts: int
    # Test rows whose text is also in the training data; None without a test set.
    test_overlap: int | None
    warnings: tuple[str, ...]


def audit(dataset: Dataset, test: Dataset | None = None, names: Collection[str] = ()) -> Audit:
    """Check `dataset`, and its fit with `test`, which defaults to the test part that it came with.

    `names` are labels that are known whether or not a row has them.
    """
    test = dataset.test if test is None else test
    both = key_hashes([*dataset.texts, *test.texts] if test else dataset.texts)
    hashes, test_hashes = both[: len(dataset)], both[len(dataset) :]
    first = first_rows(hashes)
    repeats = np.flatnonzero(first != np.arange(len(first)))
    conflicting = conflicts(dataset, first)
    warnings = [
        *giveaway_phrases(dataset),
        *_repeat_warnings(dataset, first, repeats),
        *_conflict_warnings(dataset, conflicting),
        *_label_warnings(dataset),
    ]
    overlap = None
    if test is not None:
        shared = np.flatnonzero(np.isin(test_hashes, hashes))
        overlap = len(shared)
        warnings.extend(_test_warnings(dataset, test, shared, names))
    return Audit(
        lengths=_lengths(dataset.texts or dataset.unlabelled),
        language=detect_language(dataset.texts or dataset.unlabelled),
        repeated_texts=len(repeats),
        conflicting_texts=len(conflicting),
        test_overlap=overlap,
        warnings=tuple(warnings),
    )


def _lengths(texts: Sequence[str]) -> Lengths:
    if not texts:
        return Lengths(0, 0, 0, 0)
    sizes = np.fromiter(map(len, texts), np.int64, len(texts))
    affordable = max(MIN_LENGTH_SAMPLE, int(LENGTH_SAMPLE_CHARACTERS / max(1, sizes.mean())))
    counts = [_count_words(texts[row]) for row in sample_rows(len(texts), affordable)]
    median, p95 = np.percentile(counts, [50, 95], method="inverted_cdf")
    estimated = len(counts) < len(texts)
    if estimated:
        # A sample would miss the odd empty or enormous text, which is what the extremes are read for.
        by_size = np.argpartition(sizes, [_EXTREME_TEXTS, -_EXTREME_TEXTS])
        counts += [
            _count_words(texts[row]) for row in (*by_size[:_EXTREME_TEXTS], *by_size[-_EXTREME_TEXTS:])
        ]
    return Lengths(min(counts), int(median), int(p95), max(counts), estimated)


def _count_words(text: str) -> int:
    return sum(text[start].isalnum() for start, _ in word_spans(text))


def _repeat_warnings(dataset: Dataset, first: Rows, repeats: Rows) -> Iterator[str]:
    if len(repeats):
        examples = [
            f"{place(dataset, row)} repeats {place(dataset, first[row])}" for row in repeats[:EXAMPLES_SHOWN]
        ]
        yield (
            f"Repeated texts: {len(repeats):,} of {counted(len(dataset), 'row')} "
            f"({listed(examples, len(repeats))}). Splits keep the copies together; "
            "remove them if they are there by accident."
        )


def _conflict_warnings(dataset: Dataset, conflicting: dict[int, int]) -> Iterator[str]:
    if conflicting:
        examples = [
            f"within {place(dataset, row)}"
            if row == other
            else f"{place(dataset, row)} against {place(dataset, other)}"
            for row, other in sorted(conflicting.items())[:EXAMPLES_SHOWN]
        ]
        what = " for the same aspect" if dataset.task == "aspect" else ""
        yield (
            f"Conflicting labels{what}: {counted(len(conflicting), 'text')} labelled in more than one way "
            f"({listed(examples, len(conflicting))}). No model can get every copy right; correct the labels."
        )


def _label_warnings(dataset: Dataset) -> Iterator[str]:
    counts = dataset.label_counts
    rarest_first = sorted(counts, key=counts.__getitem__)
    if rare := {label: counts[label] for label in rarest_first if counts[label] < MIN_LABEL_EXAMPLES}:
        yield (
            f"Too rare to score: {counted(len(rare), 'label')} with fewer than {MIN_LABEL_EXAMPLES} examples "
            f"({_with_counts(rare)}). Rare labels are kept, in training first; add examples or merge labels."
        )
    if counts and counts[common := rarest_first[-1]] >= SKEW_RATIO * counts[rarest := rarest_first[0]]:
        yield (
            f"Skewed labels: {quoted(common)} has {counts[common]:,} examples and {quoted(rarest)} has "
            f"{counts[rarest]:,}. Accuracy would hide the rare labels, so judge models by macro_f1."
        )


def _test_warnings(dataset: Dataset, test: Dataset, shared: Rows, names: Collection[str]) -> Iterator[str]:
    if len(shared):
        examples = [place(test, row) for row in shared[:EXAMPLES_SHOWN]]
        yield (
            f"Test texts that are also in the training data: {len(shared):,} of {len(test):,} "
            f"(in the test set, {listed(examples, len(shared))}). A model may just remember them; "
            "trust the score without the overlap."
        )
    known = {*dataset.labels, *names}
    unseen = {label: count for label, count in test.label_counts.items() if label not in known}
    if unseen:
        yield (
            f"Only in the test set: {counted(len(unseen), 'label')} ({_with_counts(unseen)}). "
            "No model can predict a label that it never saw, so these examples count as wrong; "
            "check the spelling, or add training examples."
        )


def _with_counts(counts: dict[str, int]) -> str:
    return listed(
        [f"{quoted(label)}: {count:,}" for label, count in counts.items()], len(counts), LABELS_SHOWN
    )
