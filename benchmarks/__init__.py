"""Measurements beside peers and papers. Not part of the package."""
