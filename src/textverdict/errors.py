"""The errors that users are meant to see."""


class InputError(ValueError):
    """Bad input or usage. The message says what is wrong, where, and what to do."""


class UnavailableError(InputError):
    """An encoder, parser or library cannot be had. A contender that the user did not name is skipped."""
