"""This package measures accuracy on public data."""
