"""This package runs saved models. Training uses the same code, and none of it imports torch."""
