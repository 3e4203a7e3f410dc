"""This module makes users' text safe to show on a terminal."""

import re

# C0, DEL and C1; line and paragraph separators; bidi embeddings, overrides and isolates; lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, *, keep_newlines: bool = False) -> str:
    r"""Replace each character that could control a terminal with its escape sequence.

    >>> print(printable("\x1b[2Jgone\n"))
    \x1b[2Jgone\n
    """

    def escape(match: re.Match[str]) -> str:
        if keep_newlines and match[0] == "\n":
            return "\n"
        return match[0].encode("unicode_escape").decode("ascii")

    return _UNPRINTABLE.sub(escape, text.replace("\r\n", "\n") if keep_newlines else text)
