"""Labelled text: reading it, checking it, splitting it and writing predictions beside it."""
