"""`dataset:NAME`: public data, downloaded once and pinned by hash. None of it ships with textverdict."""
