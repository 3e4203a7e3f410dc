"""A reader for each format. Every one gives a `Table`."""
