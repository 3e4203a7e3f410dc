"""This package downloads the public data behind `dataset:NAME` once, and checks its hash. None ships."""
