"""These recipes made the weights that ship with the package."""
