"""This package writes tables chunk by chunk, in the format that the file's extension names."""

from textverdict.data.writers.output import ENDINGS, Writer, open_writer, whole_output

__all__ = ["ENDINGS", "Writer", "open_writer", "whole_output"]
