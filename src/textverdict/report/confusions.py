"""This module lists the mistakes that a model makes most often."""

from textverdict.evaluation.scores import Confusion

_SHOWN = 5


def commonest_confusions(confusion: Confusion) -> dict[str, list[str]]:
    """Return a table of the commonest mistakes, column by column. It is empty if there are none.

    >>> commonest_confusions(Confusion(("bad", "good"), [[7, 1], [3, 9]]))
    {'labelled': ['good', 'bad'], 'predicted as': ['bad', 'good'], 'examples': ['3', '1']}
    """
    by_label = list(zip(confusion.labels, confusion.matrix, strict=True))
    if isinstance(confusion.matrix[0][0], list):
        names = "label", "mistake"
        mistakes = [
            (label, kind, count)
            for label, ((_, added), (missed, _)) in by_label
            for kind, count in (("missed", missed), ("wrongly added", added))
        ]
    else:
        names = "labelled", "predicted as"
        mistakes = [
            (label, predicted, count)
            for label, row in by_label
            for predicted, count in zip(confusion.labels, row, strict=True)
            if predicted != label
        ]
    commonest = sorted((mistake for mistake in mistakes if mistake[2]), key=lambda mistake: -mistake[2])
    rows = [(first, second, f"{count:,}") for first, second, count in commonest[:_SHOWN]]
    return dict(zip((*names, "examples"), map(list, zip(*rows, strict=True)), strict=False))
