"""This package holds the neural models. Apart from the parser, no other code imports torch."""
