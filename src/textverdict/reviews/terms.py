"""Terms for the same thing are joined by plain rules, so that a reader can see why they were."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence

from textverdict.language.words import LETTER, MARK, is_unspaced, kind_of

# Reviewers use each of these lists for one thing. The page lists what each topic took in.
_SYNONYMS = (
    "screen,display",
    "battery,battery life",
    "price,cost,pricing,price tag",
    "staff,wait staff,employee,personnel",
    "waiter,waitress",
    "atmosphere,ambience,ambiance,vibe",
    "decor,decoration",
    "portion,portion size,serving",
    "taste,flavor,flavour",
    "color,colour",
    "delivery,shipping",
    "customer service,customer support,customer care",
    "tech support,technical support",
    "touchpad,trackpad,mousepad",
    "hard drive,hard disk,hdd",
    "operating system,os",
    "processor,cpu",
    "app,application",
    "sound,audio,sound quality",
    "charger,power adapter",
    "bathroom,restroom",
    "appetizer,appetiser,starter",
    "reservation,booking",
    "reception,front desk",
)
_ARTICLE = re.compile(r"^(?:the|an?|my|our|their|its|this|these)\s+(?=\w)|['’]s$")
_PLURALS = (("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"))
_SHORTEST_SINGULAR = 3
# Their singulars are other things.
_NOT_PLURALS = {"windows", "glasses", "news", "goods", "specials", "greens"}


def term_key(term: str) -> str:
    """Strip a term of case, a leading article, spaces and punctuation: "The Wi-Fi" becomes "wifi"."""
    plain = _ARTICLE.sub("", unicodedata.normalize("NFKC", term).casefold().strip())
    return "".join(c for c in plain if kind_of(c) in (LETTER, MARK) or is_unspaced(c) or c in "+#") or plain


class Joiner:
    def __init__(self, same: Sequence[str], is_mentioned: Callable[[str], bool]) -> None:
        """Each entry of `same` lists terms with commas between them, and overrules the built-in lists."""
        self._is_mentioned = is_mentioned
        self._leaders: dict[str, str] = {}
        for number, group in enumerate((*_SYNONYMS, *same)):
            keys = [term_key(term) for term in group.split(",")]
            self._leaders |= dict.fromkeys(keys, f" {number}")  # No key has a space.

    def topic_of(self, key: str) -> str:
        """A plural joins its singular only where that is known too, so no language needs a dictionary."""
        if key in self._leaders:
            return self._leaders[key]
        known = (form for form in _singulars(key) if form in self._leaders or self._is_mentioned(form))
        singular = next(known, key)
        return self._leaders.get(singular, singular)


def _singulars(key: str) -> Iterator[str]:
    for plural, singular in _PLURALS:
        form = key.removesuffix(plural) + singular
        if (
            key.endswith(plural)
            and len(form) >= _SHORTEST_SINGULAR
            and key not in _NOT_PLURALS
            and not key.endswith("ss")
        ):
            yield form
