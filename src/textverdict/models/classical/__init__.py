"""This package trains models on TF-IDF features."""
