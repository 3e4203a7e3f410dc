"""Models built from other models' predictions."""
