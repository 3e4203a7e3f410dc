"""This package finds a text's words, sentences, language and parse."""
