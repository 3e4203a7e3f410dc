"""These benchmarks score the ready models."""
