"""These benchmarks measure `opinions` with the ready model."""
