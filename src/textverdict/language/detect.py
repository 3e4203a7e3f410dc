"""The language of a corpus, from its scripts and its commonest words.

The statistical detectors on offer weigh hundreds of megabytes, lack wheels, or take most of a second to load
and then misjudge short texts. Judging a whole corpus is an easier job than judging one sentence.
"""

import random
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from textverdict.language.common_words import COMMON_WORDS, NAMES
from textverdict.language.words import word_spans

SAMPLE_TEXTS = 500
SAMPLE_CHARACTERS = 300
# From this share of texts in other languages, an English-only encoder is the wrong default.
FOREIGN_SHARE = 0.2
# A language's common words make up a third of its prose; a neighbour's list catches far fewer.
MIN_COVERAGE = 0.08
MIN_KANA_SHARE = 0.1

UNKNOWN = ("und", "Unknown")

# Scripts that nearly always mean one language.
_LANGUAGE_OF_SCRIPT = {
    "Han": ("zh", "Chinese"),
    "Japanese": ("ja", "Japanese"),
    "Hangul": ("ko", "Korean"),
    "Armenian": ("hy", "Armenian"),
    "Bengali": ("bn", "Bengali"),
    "Ethiopic": ("am", "Amharic"),
    "Georgian": ("ka", "Georgian"),
    "Greek": ("el", "Greek"),
    "Gujarati": ("gu", "Gujarati"),
    "Gurmukhi": ("pa", "Punjabi"),
    "Hebrew": ("he", "Hebrew"),
    "Kannada": ("kn", "Kannada"),
    "Khmer": ("km", "Khmer"),
    "Lao": ("lo", "Lao"),
    "Malayalam": ("ml", "Malayalam"),
    "Myanmar": ("my", "Burmese"),
    "Sinhala": ("si", "Sinhala"),
    "Tamil": ("ta", "Tamil"),
    "Telugu": ("te", "Telugu"),
    "Thai": ("th", "Thai"),
}
_UNSPACED_SCRIPTS = {"Han", "Japanese", "Thai", "Lao", "Khmer", "Myanmar"}
_SCRIPT_OF_PREFIX = {"CJK": "Han", "IDEOGRAPHIC": "Han", "HIRAGANA": "Japanese", "KATAKANA": "Japanese"}

# Links, addresses, handles and markup are in Latin letters whatever the language.
_NOT_LANGUAGE = re.compile(r"(?:https?://|www\.)[!-~]+|[\w.+-]*@[\w.]+|</?\w[^<>]*>|&\w+;", re.ASCII)


@dataclass(frozen=True)
class Language:
    """The main language of a corpus: an ISO 639-1 `code`, or "und" when unsure."""

    code: str
    name: str
    script: str
    spaced: bool
    # The share of texts that show a language other than English.
    foreign_share: float = 0.0

    @property
    def english(self) -> bool:
        """Whether an English-only encoder suits the corpus."""
        return self.code in ("en", "und") and self.script == "Latin" and self.foreign_share < FOREIGN_SHARE


def detect_language(texts: Sequence[str]) -> Language:
    """Judge a fixed sample of `texts`.

    >>> detect_language(["Onde está o meu pedido?", "Não gostei, veio com defeito."]).name
    'Portuguese'
    """
    # A random sample, as an even stride could keep in step with a file that alternates languages.
    rows = random.Random(0).sample(range(len(texts)), min(len(texts), SAMPLE_TEXTS))
    by_script: dict[str, list[list[str]]] = {}
    for row in sorted(rows):
        if words := _words(texts[row]):
            by_script.setdefault(_main_script(words), []).append(words)
    if not by_script:
        return Language(*UNKNOWN, script="Latin", spaced=True)

    judged = sum(map(len, by_script.values()))
    latin = by_script.pop("Latin", [])
    foreign_latin = [words for words in latin if _looks_foreign(words)]
    foreign_share = 1 - (len(latin) - len(foreign_latin)) / judged

    script, sample = max([("Latin", latin), *by_script.items()], key=lambda entry: len(entry[1]))
    code, name = _LANGUAGE_OF_SCRIPT.get(script) or _by_common_words(script, sample)
    if code == "en" and len(foreign_latin) > len(latin) / 2:
        code, name = UNKNOWN
    return Language(code, name, script, script not in _UNSPACED_SCRIPTS, round(foreign_share, 3))


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text[:SAMPLE_CHARACTERS]).replace("’", "'")
    text = _NOT_LANGUAGE.sub(" ", text).lower()
    return [text[start:end] for start, end in word_spans(text) if text[start].isalpha()]


@cache
def _script(letter: str) -> str:
    prefix = re.split("[ -]", unicodedata.name(letter, "UNKNOWN"))[0]
    return _SCRIPT_OF_PREFIX.get(prefix, prefix.title())


def _main_script(words: list[str]) -> str:
    counts = Counter(_script(word[0]) for word in words)
    if counts["Japanese"] > MIN_KANA_SHARE * counts["Han"]:
        counts["Japanese"] += counts.pop("Han", 0)
    # Brand names stay in Latin letters in every language, while English seldom borrows another script.
    return max(counts, key=lambda script: counts[script] * (1 if script == "Latin" else 2))


def _looks_foreign(words: list[str]) -> bool:
    distinct = set(words)
    hits = {code: len(distinct & common) for code, common in COMMON_WORDS["Latin"].items()}
    english = hits.pop("en")
    accented = sum(not word.isascii() for word in distinct)
    return max(*hits.values(), accented) > english


def _by_common_words(script: str, sample: list[list[str]]) -> tuple[str, str]:
    counts = Counter(word for words in sample for word in set(words))
    hits = Counter(
        {code: sum(counts[word] for word in common) for code, common in COMMON_WORDS.get(script, {}).items()}
    )
    if not hits:
        return UNKNOWN
    (code, best), (_, second) = hits.most_common(2)
    return (code, NAMES[code]) if best > second and best >= MIN_COVERAGE * counts.total() else UNKNOWN
