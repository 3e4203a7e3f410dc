"""These are the errors that users are meant to see."""

import errno
import re

# Libraries in Rust and C++ report a full disk in errors of their own, with the system's words or number.
_NO_ROOM = re.compile(r"no space left|not enough space|disk quota|disk is full", re.IGNORECASE)
# torch, safetensors and ONNX Runtime report a failed allocation in errors of their own too.
_NO_MEMORY = re.compile(
    r"DefaultCPUAllocator|(can't|Cannot|Failed to) allocate memory|CUDA.*out of memory|bad_alloc"
)


class InputError(ValueError):
    """The input or the usage is wrong. The message says what is wrong, where, and what to do."""


class UnavailableError(InputError):
    """An encoder, parser or library is not available. A model that the user did not name is skipped."""


class TooCostlyError(InputError):
    """A model needs more time or memory than there is. A comparison skips it."""

    def __init__(self, message: str, seconds_short: float | None = None) -> None:
        super().__init__(message)
        self.seconds_short = seconds_short


def is_out_of_memory(error: BaseException | None) -> bool:
    # Our own messages may quote a user's text, so only their causes count.
    while isinstance(error, InputError):
        error = error.__cause__
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM or (error.errno is None and bool(_NO_MEMORY.search(str(error))))
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


def is_full_disk(error: BaseException | None) -> bool:
    while error is not None:
        if getattr(error, "errno", None) == errno.ENOSPC or _NO_ROOM.search(str(error)):
            return True
        error = error.__cause__ or error.__context__
    return False
