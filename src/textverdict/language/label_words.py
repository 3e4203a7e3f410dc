"""A label's name becomes words that an encoder can read."""

import re


def label_words(name: str, description: str = "") -> str:
    """Return the name as words, then its description. A number or a code says nothing, and is left out.

    >>> label_words("card_arrival"), label_words("LostOrStolen", "a missing card"), label_words("LABEL_2")
    ('card arrival', 'Lost Or Stolen: a missing card', '')
    """
    words = re.sub(r"(?<=\w[a-z])(?=[A-Z])|_|(?<=\w)[-.](?=\w)", " ", name).split()
    spoken = " ".join(words)
    if re.fullmatch(r"(?:label|class|category|[a-z])?[\W\d]*", spoken, re.IGNORECASE):
        spoken = ""
    return ": ".join(filter(None, (spoken, description.strip())))
