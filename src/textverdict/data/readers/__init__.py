"""This package reads labelled data and inputs for prediction, from files and from memory.

Every module in `formats` gives a `Table`. They share `decoding`, `headers`, `columns` and `labels`.
`datasets` turns a table into labelled examples, and `inputs` streams one for prediction.
"""

from textverdict.data.readers.checks import align_labels, require_trainable
from textverdict.data.readers.datasets import read_dataset
from textverdict.data.readers.inputs import Chunk, Inputs, open_inputs
from textverdict.data.readers.items import example_rows, from_lists, parse_item
from textverdict.data.readers.options import ReadOptions
from textverdict.data.readers.sources import FORMATS

__all__ = [
    "FORMATS",
    "Chunk",
    "Inputs",
    "ReadOptions",
    "align_labels",
    "example_rows",
    "from_lists",
    "open_inputs",
    "parse_item",
    "read_dataset",
    "require_trainable",
]
