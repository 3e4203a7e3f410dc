"""Each option is declared once, as a field that is both a Python keyword and a flag of the command line."""
