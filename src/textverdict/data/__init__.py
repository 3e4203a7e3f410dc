"""This package reads, checks and splits labelled text, and writes tables."""
