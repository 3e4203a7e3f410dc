"""This package times textverdict and its peers in one run, with the same texts and threads."""
