"""Small tables for the readers' tests."""

import csv
import io

ROWS = [
    ("The tent went up in minutes, even in wind.", "good"),
    ("Two pegs bent on the first night.", "bad"),
    ("Kept us dry through a week of rain.", "good"),
    ("The zip jams, and the seams let water in.", "bad"),
    ("Packs down small enough for a bicycle.", "good"),
    ("It smelt of glue for the whole trip.", "bad"),
    ("Plenty of room for two and a dog.", "good"),
    ("One pole was missing from the bag.", "bad"),
]
TEXTS = [text for text, _ in ROWS]


def delimited(rows, separator=",", end="\n", quoting=csv.QUOTE_MINIMAL):
    lines = []
    for row in rows:
        # With CRLF as its terminator, the writer quotes both kinds of line break.
        line = io.StringIO()
        csv.writer(line, delimiter=separator, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + end)
    return "".join(lines)


TABLE = delimited([("text", "label"), *ROWS])


def with_columns(**columns):
    """`TEXTS` as the column `text`, beside columns whose values repeat to its length."""
    cells = [[values[row % len(values)] for row in range(len(TEXTS))] for values in columns.values()]
    return delimited([("text", *columns), *zip(TEXTS, *cells, strict=True)])


def pairs(dataset):
    return list(zip(dataset.texts, dataset.targets, strict=True))


def spans(dataset):
    return [
        (text[aspect.start : aspect.end], aspect.start, aspect.label)
        for text, aspects in pairs(dataset)
        for aspect in aspects
    ]


def skipped(dataset):
    return [(entry.where, entry.reason) for entry in dataset.source.skipped]
