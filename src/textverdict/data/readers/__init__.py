"""Reading the files that people have.

Every format in `formats` gives a `Table`. One decoder (`decoding`), table finder (`headers`), column
chooser (`columns`) and label normaliser (`labels`) serve them all. `datasets` turns a table into labelled
examples, and `inputs` streams one for prediction.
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
