"""Each module here is one published aspect network."""
