"""These limits keep a broken or hostile file from exhausting the machine."""

from textverdict.errors import InputError

TEXT_CHARACTERS = 10_000_000
UNPACKED_BYTES = 2 * 1024**3
# Text packs about 3 to 1. Judging by the ratio stops a bomb long before it reaches `UNPACKED_BYTES`.
PACKING_RATIO = 100
BYTES_AT_ANY_RATIO = 128 * 1024**2
ARCHIVE_MEMBERS = 250_000
NESTING = 100
COLUMNS = 20_000
SHEET_CELLS = 50_000_000


def text_too_long(where: str) -> InputError:
    return InputError(
        f"{where} has a text or line longer than the limit of {TEXT_CHARACTERS:,} characters. "
        "Split it, or check that this is the right file."
    )


def nested_too_deep(where: str) -> InputError:
    return InputError(f"{where} is nested deeper than the limit of {NESTING} levels. Save it as flat rows.")


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    if unpacked > UNPACKED_BYTES:
        limit = f"{UNPACKED_BYTES // 1024**3} GiB"
    elif unpacked > max(BYTES_AT_ANY_RATIO, packed * PACKING_RATIO):
        limit = f"{PACKING_RATIO} times its packed size"
    else:
        return
    raise InputError(f"{name} unpacks to more than the limit of {limit}. If you trust it, unpack it first.")


def check_members(name: str, count: int) -> None:
    if count > ARCHIVE_MEMBERS:
        raise InputError(
            f"{name} holds more than the limit of {ARCHIVE_MEMBERS:,} files. "
            "If you trust it, unpack it first."
        )


def check_columns(name: str, count: int) -> None:
    if count > COLUMNS:
        raise InputError(f"{name} has more than the limit of {COLUMNS:,} columns. Save one example a row.")
