"""This package keeps a person's labels, chooses the next text to ask about, and scores a model on the way."""
