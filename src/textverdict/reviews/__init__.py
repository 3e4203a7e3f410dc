"""This package turns raw reviews into tallies of what people praise and fault."""
