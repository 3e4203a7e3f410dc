"""Each module of this package reads one family of file formats into a `Table`."""
