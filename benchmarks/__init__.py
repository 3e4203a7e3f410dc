"""These benchmarks measure textverdict beside peers and papers. They are not part of the package."""
