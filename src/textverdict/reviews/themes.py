"""Phrases are joined into themes by the likeness of their vectors.

Themes are formed from the commonest phrases. Every other phrase is then given to the nearest theme, so memory
stays flat.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from textverdict.arrays import Flags, Floats, Integers, unit
from textverdict.reviews.results import OTHER, OVERALL
from textverdict.reviews.subjects import SUBJECTS, VERDICTS, core_of
from textverdict.reviews.theme_names import Phrase, count_words, name_theme

Embed = Callable[[Sequence[str]], Floats]

PHRASES_CLUSTERED = 1500
# With `overall` and `other`, that makes 25.
_MOST_THEMES = 23
# When themes compete for a place, complaints count for more than praise, and shared subjects for more than
# the products of a wide catalogue.
_COMPLAINT_WEIGHT, _SUBJECT_WEIGHT = 3, 2
# Beyond the first few, a theme needs this much weight, this share of all the weight, and a name that recurs.
_THEMES_OF_ANY_SIZE, _SMALLEST_WEIGHT, _SMALLEST_SHARE, _FEWEST_USES = 8, 6, 0.005, 3
# These are cosines of centred vectors: to be an example's paraphrase, to merge clusters, and to join a theme.
_PARAPHRASE, _MERGE, _JOIN = 0.6, 0.25, 0.3
# Topics with this share of the mentions are worth telling apart, so they need this cosine to share a theme.
_COMMON_SHARE, _MERGE_COMMON = 0.008, 0.5


@dataclass(frozen=True)
class _Space:
    """A space measures phrases from their common centre, which takes out what all short phrases share."""

    embed: Embed
    centre: Floats

    def place(self, phrases: Sequence[str]) -> Floats:
        return unit(_vectors(phrases, self.embed) - self.centre)


class Themer:
    """A themer knows each theme's members, and gives any phrase to the theme that it is most like."""

    def __init__(self, space: _Space, members: Mapping[str, Floats], known: Mapping[str, str]) -> None:
        """`members` has the shape (phrases, width) for each theme. `known` maps phrases to their themes."""
        self._space, self._members, self._known = space, members, known

    def themes_of(self, phrases: Sequence[str]) -> list[str]:
        themes = dict.fromkeys(phrases, OTHER) | {p: self._known[p] for p in phrases if p in self._known}
        if self._members and (new := [phrase for phrase in themes if phrase not in self._known]):
            vectors, names = self._space.place(new), list(self._members)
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
    subjects, words = _subjects_of(vectors, examples), count_words(phrases)
    common = np.array([phrase.is_topic for phrase in phrases])
    common &= counts >= max(_FEWEST_USES, _COMMON_SHARE * counts.sum())
    # The square root keeps one very common word from speaking for its whole cluster.
    clusters = _cluster(vectors, np.sqrt(counts), subjects, common)
    # A cluster of wordy phrases may paraphrase no subject, and yet be named after one.
    for rows in clusters:
        subjects[rows] = subjects[rows].max()
        if subjects[rows[0]] < 0:
            name, _ = name_theme([phrases[row] for row in rows], words)
            subjects[rows] = next((n for n, each in enumerate(SUBJECTS, 1) if name in each.examples), -1)
    clusters = _by_subject(subjects) + [rows for rows in clusters if subjects[rows[0]] < 0]
    weights = counts + (_COMPLAINT_WEIGHT - 1) * np.array([phrase.complaints for phrase in phrases])

    def standing(rows: list[int]) -> int:
        return int(weights[rows].sum()) * (_SUBJECT_WEIGHT if subjects[rows].max() > 0 else 1)

    themes = {OVERALL: next((rows for rows in clusters if 0 in subjects[rows]), [])}
    specific = sorted((rows for rows in clusters if 0 not in subjects[rows]), key=standing, reverse=True)
    least = max(_SMALLEST_WEIGHT, _SMALLEST_SHARE * weights.sum())
    for rank, rows in enumerate(specific[:_MOST_THEMES]):
        name, uses = name_theme([phrases[row] for row in rows], words)
        recurs = uses >= _FEWEST_USES or subjects[rows].max() > 0
        if rank < _THEMES_OF_ANY_SIZE or (standing(rows) >= least and recurs):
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
    members = {name: space.place(each) for name, each in words.items()}
    # The one theme that paraphrases a shared subject's name takes its examples: "cost" gains "pricey".
    for subject, places in zip(SUBJECTS, examples[1:], strict=True):
        nouns = places[: len(subject.nouns)]
        near = [name for name in words if (members[name][: len(words[name])] @ nouns.T).max() >= _PARAPHRASE]
        if len(near) == 1:
            members[near[0]] = np.concatenate([members[near[0]], places])
    # Bare verdicts would otherwise go to whichever theme happens to be least unlike them.
    members.setdefault(OTHER, examples[0])
    return Themer(space, members, {word: name for name, each in reversed(words.items()) for word in each})


def _measure(phrases: Sequence[Phrase], embed: Embed) -> tuple[_Space, Floats, list[Floats]]:
    """Return the space, the phrases' places in it, and the places of each shared subject's examples."""
    lists = [[phrase.text for phrase in phrases], VERDICTS, *(subject.examples for subject in SUBJECTS)]
    raw = _vectors([text for texts in lists for text in texts], embed)
    space = _Space(embed, raw.mean(axis=0))
    vectors, *examples = np.split(unit(raw - space.centre), np.cumsum([len(texts) for texts in lists])[:-1])
    return space, vectors, examples


def _subjects_of(vectors: Floats, examples: Sequence[Floats]) -> Integers:
    """Return the subject that each vector paraphrases, where 0 is the verdicts and -1 is none."""
    nearest = np.stack([(vectors @ each.T).max(axis=1) for each in examples], axis=1)  # (vectors, subjects)
    return np.where(nearest.max(axis=1) >= _PARAPHRASE, nearest.argmax(axis=1), -1)


def _by_subject(subjects: Integers) -> list[list[int]]:
    return [np.flatnonzero(subjects == subject).tolist() for subject in np.unique(subjects[subjects >= 0])]


def _cluster(vectors: Floats, weights: Floats, subjects: Integers, common: Flags) -> list[list[int]]:
    """Merge by weighted average linkage.

    A subject's phrases start as one. No two subjects merge, and a `common` topic joins another, or a subject,
    only if they are close.
    """
    clusters = _by_subject(subjects)
    has_subject = np.arange(len(clusters) + (subjects < 0).sum()) < len(clusters)
    clusters += [[row] for row in np.flatnonzero(subjects < 0).tolist()]
    sizes = np.array([weights[rows].sum() for rows in clusters])
    # The mean cosine between two clusters' members is the product of their mean vectors.
    means = np.array([np.average(vectors[rows], axis=0, weights=weights[rows]) for rows in clusters])
    likeness = means @ means.T
    likeness[np.ix_(has_subject, has_subject)] = -np.inf
    leads = has_subject | common[[rows[0] for rows in clusters]]
    likeness[np.outer(leads, leads) & (unit(means) @ unit(means).T < _MERGE_COMMON)] = -np.inf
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
    return np.asarray(((vectors @ members.T).max(axis=1) + vectors @ unit(members.mean(axis=0))) / 2)


def _vectors(phrases: Sequence[str], embed: Embed) -> Floats:
    cores = {core: row for row, core in enumerate(dict.fromkeys(map(core_of, phrases)))}
    return unit(embed(list(cores)))[[cores[core_of(phrase)] for phrase in phrases]]
