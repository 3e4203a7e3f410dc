"""This package shows results as terminal tables and as pages."""
