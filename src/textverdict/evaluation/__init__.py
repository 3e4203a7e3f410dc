"""This package turns predictions into scores, intervals, a recommendation and a verdict."""
