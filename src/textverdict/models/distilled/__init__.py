"""A fast student learns from a slow teacher."""
