"""A theme is named by its own commonest words."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from textverdict.reviews.subjects import SUBJECTS, VERDICTS

# As a name, a topic counts this many times, and a shared subject's noun this many times again.
_TOPIC_PREFERENCE, _NOUN_PREFERENCE = 6, 4
_NOUNS = frozenset(noun for subject in SUBJECTS for noun in subject.nouns)
_EXAMPLES = frozenset(example for subject in SUBJECTS for example in subject.examples)
# A word can be a name if it has three letters, and is neither a verdict nor part of a contraction.
_WORD = re.compile(r"(?<![\w'’])[^\W\d]{3,}(?!\w| ?['’]t)")
_EMPTY_WORDS = ENGLISH_STOP_WORDS | {"does", "little", "keeps", *" ".join(VERDICTS).split()}
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|e|s)$")


class Phrase(NamedTuple):
    """A phrase is a topic's name, or the words of an opinion that names no aspect."""

    text: str
    mentions: int
    complaints: int
    is_topic: bool


def count_words(phrases: Sequence[Phrase]) -> Counter[str]:
    """Count the phrases that hold each word, leaving out the words that are known to name something."""
    names = _EXAMPLES | {phrase.text for phrase in phrases if phrase.is_topic}
    return Counter(word for phrase in phrases for word in set(_WORD.findall(phrase.text)) - names)


def name_theme(phrases: Sequence[Phrase], in_file: Counter[str]) -> tuple[str, int]:
    """Return a theme's name, and how many uses bear it out. `in_file` is `count_words` of all phrases.

    >>> crashes = [Phrase("keeps crashing", 3, 3, False), Phrase("crashes on startup", 2, 2, False)]
    >>> name_theme(crashes, Counter())[0]
    'crashes'
    >>> name_theme([Phrase("muy caro", 3, 3, False), Phrase("muy costoso", 2, 2, False)], Counter(muy=40))[0]
    'muy caro'
    """
    first, *rest = sorted(phrases, key=_merit, reverse=True)
    word, spread = _shared_word(phrases, in_file)
    uses = max(first.mentions, spread)
    # A word that several phrases share says more than a rare phrase does, or than a clause.
    is_clause = " " in first.text and not first.is_topic
    if first.text not in _NOUNS and spread > (1 if is_clause else 2 * first.mentions):
        return word, uses
    stems = {word[:3] for word in first.text.split()}
    seconds = (
        phrase.text
        for phrase in rest
        if phrase.is_topic
        and phrase.mentions > 1
        and 2 * _merit(phrase) >= _merit(first)
        and stems.isdisjoint(word[:3] for word in phrase.text.split())
    )
    second = next(seconds, None)
    return f"{first.text} / {second}" if second else first.text, uses


def _merit(phrase: Phrase) -> int:
    preference = _TOPIC_PREFERENCE if phrase.is_topic else 1
    return phrase.mentions * preference * (_NOUN_PREFERENCE if phrase.text in _NOUNS else 1)


def _shared_word(phrases: Sequence[Phrase], in_file: Counter[str]) -> tuple[str, int]:
    """Return the word that the most phrases hold in some form, and their number."""
    # In any language, a word that is mostly used in other themes says nothing about this one.
    empty = _EMPTY_WORDS | {word for word, uses in count_words(phrases).items() if 2 * uses < in_file[word]}
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for phrase in phrases:
        for word in sorted(set(_WORD.findall(phrase.text)) - empty):
            forms[_ENDING.sub("", word)][word] += 1
    spelt = max(forms.values(), key=Counter.total, default=Counter())
    return max(spelt, key=lambda word: (word in _NOUNS, spelt[word]), default=""), spelt.total()
