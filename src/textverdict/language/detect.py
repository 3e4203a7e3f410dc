"""This module finds the main language and script of a corpus, which decide the default encoder."""

import random
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from textverdict.language.words import is_unspaced, word_spans

SAMPLE_TEXTS = 500
SAMPLE_CHARACTERS = 300
# From this share of texts in other languages, an English-only encoder is the wrong default.
FOREIGN_SHARE = 0.2
# Keywords and very short texts fall below this confidence, and count for no language.
MIN_CONFIDENCE = 0.5
MIN_LANGUAGE_SHARE = 0.1

# py3langid gives only codes. A language that is not named here is reported as unknown.
_NAMES = """
    am:Amharic ar:Arabic bg:Bulgarian bn:Bengali ca:Catalan cs:Czech da:Danish de:German el:Greek en:English
    es:Spanish et:Estonian fa:Persian fi:Finnish fr:French gu:Gujarati he:Hebrew hi:Hindi hr:Croatian
    hu:Hungarian hy:Armenian id:Indonesian it:Italian ja:Japanese ka:Georgian km:Khmer kn:Kannada ko:Korean
    lo:Lao ml:Malayalam mr:Marathi ms:Malay my:Burmese ne:Nepali nl:Dutch no:Norwegian pa:Punjabi pl:Polish
    pt:Portuguese ro:Romanian ru:Russian si:Sinhala sk:Slovak sr:Serbian sv:Swedish sw:Swahili ta:Tamil
    te:Telugu th:Thai tl:Tagalog tr:Turkish uk:Ukrainian ur:Urdu vi:Vietnamese zh:Chinese und:Unknown
"""
NAMES = dict(entry.split(":") for entry in _NAMES.split())
_SCRIPT_OF_PREFIX = {"CJK": "Han", "IDEOGRAPHIC": "Han", "HIRAGANA": "Japanese", "KATAKANA": "Japanese"}

# Links, addresses, handles and markup are in Latin letters whatever the language.
_NOT_LANGUAGE = re.compile(r"(?:https?://|www\.)[!-~]+|[\w.+-]*@[\w.]+|</?\w[^<>]*>|&\w+;", re.ASCII)


@dataclass(frozen=True)
class Language:
    """A corpus's main language has an ISO 639-1 `code`, which is "und" when it is not known."""

    code: str
    name: str
    script: str
    spaced: bool
    # The share of texts that show a language other than English.
    foreign_share: float = 0.0

    @property
    def english(self) -> bool:
        """Say whether an English-only encoder suits the corpus."""
        return self.code in ("en", "und") and self.script == "Latin" and self.foreign_share < FOREIGN_SHARE


def detect_language(texts: Sequence[str]) -> Language:
    """Return the language that most texts of a fixed sample are written in.

    >>> detect_language(["Onde está o meu pedido?", "Não gostei, veio com defeito."]).name
    'Portuguese'
    """
    # A random sample, as an even stride could keep in step with a file that alternates languages.
    rows = random.Random(0).sample(range(len(texts)), min(len(texts), SAMPLE_TEXTS))
    cleaned = (_NOT_LANGUAGE.sub(" ", texts[row][:SAMPLE_CHARACTERS]).lower() for row in sorted(rows))
    sample = [text for text in cleaned if any(map(str.isalpha, text))]
    if not sample:
        return Language("und", NAMES["und"], script="Latin", spaced=True)

    codes = [_identifier().classify(text)[0] for text in sample]
    scripts = list(map(_main_script, sample))
    foreign = sum(
        code not in ("en", "und") or script != "Latin"
        for code, (script, _) in zip(codes, scripts, strict=True)
    )
    votes = Counter(code for code in codes if code in NAMES and code != "und")
    code = next(
        (code for code, count in votes.most_common(1) if count >= MIN_LANGUAGE_SHARE * len(sample)), "und"
    )
    script, spaced = Counter(scripts).most_common(1)[0][0]
    return Language(code, NAMES[code], script, spaced, round(foreign / len(sample), 3))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(
        MODEL_FILE, norm_probs=True, min_confidence=MIN_CONFIDENCE
    )
    # The longer codes are mostly dialects, which would take confidence from their standard language.
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])
    return identifier


def _main_script(text: str) -> tuple[str, bool]:
    """Return the script of most words in `text`, and whether it is written with spaces."""
    text = unicodedata.normalize("NFKC", text)
    counts = Counter(_script(text[start]) for start, _ in word_spans(text) if text[start].isalpha())
    # Brand names stay in Latin letters in every language, while English seldom borrows another script.
    latin = ("Latin", True)
    return max(counts, key=lambda script: counts[script] * (1 if script == latin else 2), default=latin)


@cache
def _script(letter: str) -> tuple[str, bool]:
    prefix = re.split("[ -]", unicodedata.name(letter, "UNKNOWN"))[0]
    return _SCRIPT_OF_PREFIX.get(prefix, prefix.title()), not is_unspaced(letter)
