"""This package holds the one training loop, with its step, pacing and checkpoints."""
