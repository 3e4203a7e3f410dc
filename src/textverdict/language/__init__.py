"""What can be said of a text without its label: its words, language and parse."""
