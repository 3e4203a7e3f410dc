"""This recipe makes `ready:reviews` and `ready:reviews-multilingual`."""
