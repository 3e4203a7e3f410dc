"""This package trains models that are built from other models' predictions."""
