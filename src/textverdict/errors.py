"""The errors that users are meant to see."""


class InputError(ValueError):
    """Bad input or usage. The message says what is wrong, where, and what to do."""


class UnavailableError(InputError):
    """An encoder, parser or library cannot be had. A contender that the user did not name is skipped."""


class TooCostlyError(InputError):
    """A model does not fit the time or memory at hand. As a contender it is skipped."""

    def __init__(self, message: str, seconds_short: float | None = None) -> None:
        super().__init__(message)
        self.seconds_short = seconds_short
