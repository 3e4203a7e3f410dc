"""Phrases are joined into themes by the likeness of their vectors.

A phrase is a topic's name, or the words of an opinion that names no aspect. Themes are formed from the
commonest phrases. Every other phrase is then given to the nearest theme, so memory stays flat.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from textverdict.arrays import Floats
from textverdict.reviews.results import OTHER, OVERALL
from textverdict.reviews.subjects import SUBJECTS, VERDICTS

Embed = Callable[[Sequence[str]], Floats]

PHRASES_CLUSTERED = 1500
# With `overall` and `other`, that makes 25.
_MOST_THEMES = 23
# Most mentions are praise, so a complaint counts this many times when themes compete for a place.
_COMPLAINT_WEIGHT = 3
# Beyond the first few, a theme needs this much weight, this share of all the weight, and a name that recurs.
_THEMES_OF_ANY_SIZE, _SMALLEST_WEIGHT, _SMALLEST_SHARE, _FEWEST_USES_OF_A_NAME = 8, 6, 0.005, 3
# These are cosines of centred vectors: to be an example's paraphrase, to merge clusters, and to join a theme.
_PARAPHRASE, _MERGE, _JOIN = 0.6, 0.25, 0.3
# As a theme's name, a topic counts this many times, and a shared subject's noun this many times again.
_TOPIC_PREFERENCE, _NOUN_PREFERENCE = 6, 4
_NOUNS = frozenset(noun for subject in SUBJECTS for noun in subject.nouns)
# A word can name a theme if it has three letters, and is neither a verdict nor part of a contraction.
_WORD = re.compile(r"(?<![\w'’])[^\W\d]{3,}(?!\w| ?['’]t)")
_EMPTY_WORDS = (
    ENGLISH_STOP_WORDS | {word for verdict in VERDICTS for word in verdict.split()} | {"does", "little"}
)


class Phrase(NamedTuple):
    text: str
    mentions: int
    complaints: int
    is_topic: bool


@dataclass(frozen=True)
class _Space:
    """A space measures phrases from their common centre, which takes out what all short phrases share."""

    embed: Embed
    centre: Floats

    def place(self, vectors: Floats) -> Floats:
        return _unit(_unit(vectors) - self.centre)


class Themer:
    """A themer knows each theme's members, and gives any phrase to the theme that it is most like."""

    def __init__(self, space: _Space, members: Mapping[str, Floats], known: Mapping[str, str]) -> None:
        """`members` has the shape (phrases, width) for each theme. `known` maps phrases to their themes."""
        self._space, self._members, self._known = space, members, known

    def themes_of(self, phrases: Sequence[str]) -> list[str]:
        themes = dict.fromkeys(phrases, OTHER) | {p: self._known[p] for p in phrases if p in self._known}
        if self._members and (new := [phrase for phrase in themes if phrase not in self._known]):
            vectors, names = self._space.place(self._space.embed(new)), list(self._members)
            # (phrases, themes)
            likeness = np.stack([_likeness(vectors, members) for members in self._members.values()], axis=1)
            for phrase, row in zip(new, likeness, strict=True):
                if row.max() >= _JOIN:
                    themes[phrase] = names[row.argmax()]
        return [themes[phrase] for phrase in phrases]


def discover_themes(phrases: Sequence[Phrase], embed: Embed) -> Themer:
    """Form themes from the commonest phrases, and name each by its own commonest words."""
    space, vectors, examples = _measure(phrases, embed)
    counts = np.array([phrase.mentions for phrase in phrases])
    # (phrases, subjects), where subject 0 is the verdicts.
    nearest = np.stack([(vectors @ each.T).max(axis=1) for each in examples], axis=1)
    subjects = np.where(nearest.max(axis=1) >= _PARAPHRASE, nearest.argmax(axis=1), -1)
    # The square root keeps one very common word from speaking for its whole cluster.
    clusters = _cluster(vectors, np.sqrt(counts), subjects)
    weights = counts + (_COMPLAINT_WEIGHT - 1) * np.array([phrase.complaints for phrase in phrases])
    clusters.sort(key=lambda rows: -weights[rows].sum())

    themes = {OVERALL: next((rows for rows in clusters if 0 in subjects[rows]), [])}
    specific = [rows for rows in clusters if 0 not in subjects[rows]][:_MOST_THEMES]
    least = max(_SMALLEST_WEIGHT, _SMALLEST_SHARE * weights.sum())
    for rank, rows in enumerate(specific):
        name, uses = _name([phrases[row] for row in rows])
        if rank < _THEMES_OF_ANY_SIZE or (weights[rows].sum() >= least and uses >= _FEWEST_USES_OF_A_NAME):
            themes.setdefault(name, []).extend(rows)
    members = {name: [vectors[rows]] for name, rows in themes.items()}
    # A subject that is too rare for a theme keeps its phrases in `other`, out of themes that they do not fit.
    for subject, places in enumerate(examples):
        holders = (name for name, rows in themes.items() if subject in subjects[rows])
        members.setdefault(next(holders, OTHER if subject else OVERALL), []).append(places)
    known = {phrases[row].text: OTHER for row in np.flatnonzero(subjects >= 0).tolist()}
    known |= {phrases[row].text: name for name, rows in themes.items() for row in rows}
    return Themer(space, {name: np.concatenate(parts) for name, parts in members.items()}, known)


def follow_themes(wanted: Mapping[str, Sequence[str]], phrases: Sequence[Phrase], embed: Embed) -> Themer:
    """Use the user's own themes, each given as a name and its words."""
    space, _, examples = _measure(phrases, embed)
    words = {name: [word.lower() for word in (name, *more)] for name, more in wanted.items()}
    members = {name: space.place(embed(each)) for name, each in words.items()}
    # A theme that one shared subject alone paraphrases takes that subject's examples: "cost" gains "pricey".
    for subject in examples[1:]:
        near = [
            name for name in words if (members[name][: len(words[name])] @ subject.T).max() >= _PARAPHRASE
        ]
        if len(near) == 1:
            members[near[0]] = np.concatenate([members[near[0]], subject])
    # Bare verdicts would otherwise go to whichever theme happens to be least unlike them.
    members.setdefault(OTHER, examples[0])
    return Themer(space, members, {word: name for name, each in reversed(words.items()) for word in each})


def _measure(phrases: Sequence[Phrase], embed: Embed) -> tuple[_Space, Floats, list[Floats]]:
    """Return the space, the phrases' places in it, and the places of each shared subject's examples."""
    lists = [[phrase.text for phrase in phrases], VERDICTS, *(subject.examples for subject in SUBJECTS)]
    raw = embed([text for texts in lists for text in texts])
    space = _Space(embed, _unit(raw).mean(axis=0))
    vectors, *examples = np.split(space.place(raw), np.cumsum([len(texts) for texts in lists])[:-1])
    return space, vectors, examples


def _cluster(vectors: Floats, weights: Floats, subjects: Floats) -> list[list[int]]:
    """Merge by weighted average linkage. A subject's phrases start as one, and no two subjects merge."""
    clusters = [
        np.flatnonzero(subjects == subject).tolist() for subject in np.unique(subjects[subjects >= 0])
    ]
    has_subject = np.arange(len(clusters) + (subjects < 0).sum()) < len(clusters)
    clusters += [[row] for row in np.flatnonzero(subjects < 0).tolist()]
    sizes = np.array([weights[rows].sum() for rows in clusters])
    # The mean cosine between two clusters' members is the product of their mean vectors.
    means = np.array([np.average(vectors[rows], axis=0, weights=weights[rows]) for rows in clusters])
    likeness = means @ means.T
    likeness[np.ix_(has_subject, has_subject)] = -np.inf
    np.fill_diagonal(likeness, -np.inf)
    best = likeness.argmax(axis=1)
    while (scores := likeness[np.arange(len(best)), best]).max() >= _MERGE:
        kept = scores.argmax()
        gone = best[kept]
        # Minus infinity survives the average, so a barred pair stays barred.
        merged = np.average(likeness[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        likeness[kept] = likeness[:, kept] = merged
        likeness[gone] = likeness[:, gone] = -np.inf
        sizes[kept] += sizes[gone]
        clusters[kept], clusters[gone] = clusters[kept] + clusters[gone], []
        stale = np.flatnonzero((best == kept) | (best == gone))
        best[stale] = likeness[stale].argmax(axis=1)
    return [sorted(rows) for rows in clusters if rows]


def _likeness(vectors: Floats, members: Floats) -> Floats:
    """Average the precise cosine to a theme's nearest member and the steady one to its centre."""
    return np.asarray(((vectors @ members.T).max(axis=1) + vectors @ _unit(members.mean(axis=0))) / 2)


def _name(phrases: Sequence[Phrase]) -> tuple[str, int]:
    """Name a theme by its commonest phrase or two, and count the mentions that bear the name out."""

    def merit(phrase: Phrase) -> int:
        preference = _TOPIC_PREFERENCE if phrase.is_topic else 1
        return phrase.mentions * preference * (_NOUN_PREFERENCE if phrase.text in _NOUNS else 1)

    first, *rest = sorted(phrases, key=merit, reverse=True)
    words = Counter(word for phrase in phrases for word in set(_WORD.findall(phrase.text)) - _EMPTY_WORDS)
    word, uses = min(words.items(), key=lambda entry: (-entry[1], entry[0]), default=("", 0))
    # Where the phrases hardly repeat, a word that they share says more than any one of them.
    if uses > 2 * first.mentions and first.text not in _NOUNS:
        return word, uses
    stems = {word[:3] for word in first.text.split()}
    seconds = (
        phrase.text
        for phrase in rest
        if phrase.is_topic
        and phrase.mentions > 1
        and 2 * merit(phrase) >= merit(first)
        and stems.isdisjoint(word[:3] for word in phrase.text.split())
    )
    second = next(seconds, None)
    return f"{first.text} / {second}" if second else first.text, max(first.mentions, uses)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))
