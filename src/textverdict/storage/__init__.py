"""This package keeps model folders and output folders on disk."""
