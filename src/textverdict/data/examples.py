"""Learners and scores see a data set as arrays over its examples."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textverdict.arrays import Flags, Hashes, Integers
from textverdict.data.dataset import Dataset, text_key


def example_rows(dataset: Dataset) -> Integers:
    """Return the row that each example belongs to."""
    if dataset.task != "aspect":
        return np.arange(len(dataset))
    return np.repeat(np.arange(len(dataset)), [len(labels) for labels in dataset.row_labels])


def label_matrix(dataset: Dataset, labels: Sequence[str]) -> Flags:
    """Mark which of `labels` each example has, in the shape (examples, labels)."""
    per_example = dataset.row_labels
    if dataset.task == "aspect":
        per_example = [(label,) for row in per_example for label in row]
    column = {label: index for index, label in enumerate(labels)}
    matrix = np.zeros((len(per_example), len(labels)), dtype=bool)
    for example, given in enumerate(per_example):
        for label in given:
            if label in column:
                matrix[example, column[label]] = True
    return matrix


def one_example_per_row(dataset: Dataset) -> Dataset:
    if dataset.task != "aspect":
        return dataset
    spans = [(aspect,) for row in dataset.aspects for aspect in row if aspect.label is not None]
    return replace(dataset.take(example_rows(dataset)), targets=spans)


def marked_spans(dataset: Dataset) -> dict[str, dict[tuple[int, int], str | None]]:
    """Gather each distinct text's spans and their labels, from all the rows that have it."""
    marked: dict[str, dict[tuple[int, int], str | None]] = {}
    for text, aspects in zip(dataset.texts, dataset.aspects, strict=True):
        marked.setdefault(text, {}).update({(aspect.start, aspect.end): aspect.label for aspect in aspects})
    return marked


def marks_one_target(dataset: Dataset) -> bool:
    """Say whether nearly every text has just one term marked, so that other aspects probably are not."""
    terms = [
        {text[slice(*span)].casefold() for span in spans} for text, spans in marked_spans(dataset).items()
    ]
    return sum(len(each) == 1 for each in terms) >= 0.95 * len(terms)


def text_hashes(texts: Sequence[str]) -> Hashes:
    """Hash each text to eight bytes, which is enough to know it again without keeping it."""
    keys = (text_key(text).encode("utf-8", "surrogatepass") for text in texts)
    return np.frombuffer(b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys), dtype="<u8")


def group_numbers(dataset: Dataset) -> Integers:
    """Number the rows so that those tied by an equal text or an equal group value share a number."""
    by_text = np.unique(text_hashes(dataset.texts), return_inverse=True)[1]
    if dataset.groups is None or not len(dataset):
        return by_text
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Texts and group values are the nodes of one graph, and each row with a group is an edge.
    nodes: dict[str, int] = {}
    rows = [row for row, group in enumerate(dataset.groups) if group]
    by_group = [len(dataset) + nodes.setdefault(dataset.groups[row], len(nodes)) for row in rows]
    size = len(dataset) + len(nodes)
    graph = coo_array(
        (np.ones(len(rows)), (by_text[rows], np.array(by_group, dtype=int))), shape=(size, size)
    )
    components: Integers = connected_components(graph, directed=False)[1]
    return np.unique(components[by_text], return_inverse=True)[1]
