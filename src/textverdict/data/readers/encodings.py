"""Guessing the encoding of bytes that carry no mark."""

import re
from collections import Counter

_MULTIBYTE = ("gb18030", "cp932", "cp949", "cp950", "euc_jp")
_OTHER_SCRIPTS = ("cp1251", "koi8_r", "cp866", "cp1253", "cp1255", "cp1256", "cp874")
# The Latin code pages differ in a few letters only, and charset-normalizer scores them alike. They are
# told apart by whether their letters make up one language's alphabet. The commoner pages come first.
_WESTERN = ("àâæçéèêëîïôœùûü", "äöüßé", "áéíñóúü¿¡", "áàâãçéêíóôõúü", "àèéìíòóùúïç", "åäöæøé", "áðéíóúýþæö")
_CENTRAL = ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ")
_ALPHABETS = {
    "cp1252": _WESTERN,
    "cp1250": _CENTRAL,
    "cp1254": ("çğıİöşüâî",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž", "äöõüšž"),
    "iso8859_2": _CENTRAL,
    "cp1258": ("àáâăèéêíóôơùúưđ\u0300\u0301\u0303\u0309\u0323",),
    "mac_roman": _WESTERN[:-1],
    "cp850": _WESTERN[:-1],
}
_COMMON_SIGNS = "‘’“”„–—…€£°«»•©®™´ºª½\xa0"
_ASCII = bytes(range(128))
_SAMPLE_BYTES = 1 << 16


def count_non_ascii(data: bytes) -> int:
    return len(data.translate(None, _ASCII))


def guess_wide(data: bytes) -> str | None:
    """UTF-16 without a mark: its blanks, separators and line ends have a zero byte, all on one side."""
    data = data[:4096]
    if b"\0" not in data:
        return None
    units = Counter(zip(data[::2], data[1::2], strict=False))
    little = sum(count for (low, high), count in units.items() if high == 0 and 9 <= low < 127)
    big = sum(count for (high, low), count in units.items() if high == 0 and 9 <= low < 127)
    if max(little, big) < max(2, len(data) / 200) or min(little, big) * 2 > max(little, big):
        return None
    # Stray zero bytes in narrow text leave most of its line ends without one.
    if data.count(b"\n\0" if little > big else b"\0\n") * 2 < data.count(b"\n"):
        return None
    return "utf-16-le" if little > big else "utf-16-be"


def is_mostly_utf8(data: bytes) -> bool:
    text = data.decode("utf-8", "replace")
    faults = text.count("\ufffd") - data.count("\ufffd".encode())
    sound = len(text) - (len(data) - count_non_ascii(data)) - faults
    return sound >= faults


def guess_code_page(data: bytes) -> str:
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())[:_SAMPLE_BYTES]
    # Accents stand alone among ASCII letters; other scripts come in runs.
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample)))
    latin, fit = _best_latin(sample)
    if in_runs > 0.4 * count_non_ascii(sample) or (fit < 0.5 and in_runs):
        return _best_other_script(sample) or latin
    return latin


def _best_latin(sample: bytes) -> tuple[str, float]:
    fits = {page: _alphabet_fit(sample.decode(page, "replace"), _ALPHABETS[page]) for page in _ALPHABETS}
    # English borrows its few accents from many languages at once.
    if count_non_ascii(sample) < len(sample) / 100:
        fits["cp1252"] = _alphabet_fit(sample.decode("cp1252", "replace"), ("".join(_WESTERN[:-1]),))
    best = max(fits, key=lambda page: fits[page] + (0.02 if page == "cp1252" else 0))
    return (best if fits[best] >= 0.9 else "cp1252"), fits[best]


def _alphabet_fit(text: str, alphabets: tuple[str, ...]) -> float:
    """The share of non-ASCII characters that one language would write where they stand."""
    found = Counter(re.findall(r"([a-zA-Z]?)([^\0-\x7f])(?=([a-zA-Z]?))", text))
    signs = 0
    letters: Counter[str] = Counter()
    for (before, character, after), count in found.items():
        if character in _COMMON_SIGNS:
            signs += 0 if before and after and character not in "‘’´–—…\xa0" else count
        elif character.isupper() or character in "¿¡":
            letters[character] += count if (before or after) and not before.islower() else 0
        else:
            letters[character] += count
    in_alphabet = max(sum(letters[letter] for letter in {*known, *known.upper()}) for known in alphabets)
    return (signs + in_alphabet) / max(1, found.total())


def _best_other_script(sample: bytes) -> str | None:
    from charset_normalizer import from_bytes

    pages = [*_MULTIBYTE, *_OTHER_SCRIPTS, "cp1252"]
    matches = list(from_bytes(sample, cp_isolation=pages, preemptive_behaviour=False))
    # charset-normalizer rules an encoding out for a single bad byte, so it also sees a mended sample.
    for page in _MULTIBYTE:
        text = sample.decode(page, "replace")
        if 0 < text.count("\ufffd") <= max(1, 0.01 * count_non_ascii(sample)):
            mended = text.replace("\ufffd", "").encode(page, "ignore")
            matches += from_bytes(mended, cp_isolation=[page], preemptive_behaviour=False)
    return min(matches).encoding if matches else None
