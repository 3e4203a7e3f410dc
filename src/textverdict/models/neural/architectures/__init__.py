"""One aspect network per file."""
