"""Learners on TF-IDF features."""
