"""This package turns options into trials, runs them under a budget, and scores the results."""
