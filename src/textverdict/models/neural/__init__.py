"""Networks. With the parser, the only code that loads torch."""
