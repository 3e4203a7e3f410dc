"""This module finds phrases and columns that give the label away, and so make scores too good."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from textverdict.data.dataset import Dataset, Target
from textverdict.data.sampling import sample_rows
from textverdict.data.wording import listed, place, quoted
from textverdict.language.words import occurrences, word_spans

MIN_ROWS = 10
MAX_LABELS = 100
# A giveaway is in nearly all of a label's texts, and few of the texts that hold it have another label.
MIN_COVERAGE = 0.9
MAX_STRAY_SHARE = 0.05
# A plain word in no fixed place needs more evidence: narrow labels have such words by nature.
PLAIN_MIN_COVERAGE = 0.995
PLAIN_MIN_ROWS = 50
PLAIN_MIN_LABEL_SHARE = 0.1
TEMPLATE_WORDS = 5

# A column's rarer values are pooled: an id "determines" the label only by never recurring.
MIN_VALUE_ROWS = 5
# A giveaway column leaves at most this share of the errors made by guessing the commonest label.
MAX_ERROR_SHARE = 0.05

_NEARLY_ALL = 0.97
_PROBE_TEXTS = 8
_SEED_WORDS = 4
_PHRASE_WORDS = 16
_END_CHARACTERS = 1000
_MARKUP = re.compile(r"[#\[\]<>{}()|=_*]|\w ?:")


@dataclass(frozen=True)
class _Giveaway:
    label: str
    phrase: str
    coverage: float
    row: int
    # False for a label's name that is no more than a telling word, unless most labels do the same.
    certain: bool


def giveaway_phrases(dataset: Dataset) -> list[str]:
    """Warn if a tag, a template line or the label's name marks the texts of some labels."""
    sample = dataset.take(rows := sample_rows(len(dataset)))
    texts = {row: _ends(text).lower().strip() for row, text in zip(rows, sample.texts, strict=True)}
    members: dict[str, dict[int, str]] = defaultdict(dict)
    for row, labels in zip(rows, sample.row_labels, strict=True):
        for label in labels:
            members[label][row] = texts[row]
    judged = [label for label, own in members.items() if MIN_ROWS <= len(own) <= len(texts) - MIN_ROWS]
    judged = sorted(judged, key=lambda label: (-len(members[label]), label))[:MAX_LABELS]

    found = [giveaway for label in judged if (giveaway := _find(label, members[label], texts))]
    if len(found) < max(2, MIN_COVERAGE * len(judged)):
        found = [giveaway for giveaway in found if giveaway.certain]
    if not found:
        return []
    examples = [
        f"{quoted(one.phrase)} is in {one.coverage:.0%} of the texts labelled {quoted(one.label)} "
        f"(see {place(dataset, one.row)})"
        for one in found
    ]
    return [
        f"A phrase gives the label away{_sampled(len(rows), len(dataset))}: {listed(examples, len(found))}. "
        "Hardly any other text has it. Unless new texts will have it too, remove it, "
        "or the scores will be too good."
    ]


def _ends(text: str) -> str:
    if len(text) <= 2 * _END_CHARACTERS:
        return text
    return f"{text[:_END_CHARACTERS]}\n{text[-_END_CHARACTERS:]}"


def _sampled(sample: int, rows: int) -> str:
    return f" in a sample of {sample:,} rows" if sample < rows else ""


def _find(label: str, own: Mapping[int, str], texts: Mapping[int, str]) -> _Giveaway | None:
    name = label.lower()
    stray_limit = int(MAX_STRAY_SHARE * min(len(own), len(texts) - len(own)))
    plain_counts = len(own) >= max(PLAIN_MIN_ROWS, PLAIN_MIN_LABEL_SHARE * len(texts))
    doubtful = None
    for seed in _shared_phrases(own.values()):
        strays = (row for row, text in texts.items() if row not in own and _holds(text, seed))
        if next(islice(strays, stray_limit, None), None) is not None:
            continue
        holders = {row: text for row, text in own.items() if _holds(text, seed)}
        coverage = len(holders) / len(own)
        if coverage < MIN_COVERAGE:
            continue
        phrase = _grown(seed, list(holders.values())[:200])
        if _looks_planted(phrase, list(holders.values())) or (
            plain_counts and coverage >= PLAIN_MIN_COVERAGE
        ):
            return _Giveaway(label, phrase, coverage, min(holders), certain=True)
        if name in phrase:
            doubtful = _Giveaway(label, phrase, coverage, min(holders), certain=False)
    return doubtful


def _holds(text: str, phrase: str) -> bool:
    return phrase in text and any(occurrences(text, phrase))


def _shared_phrases(texts: Iterable[str]) -> list[str]:
    """Shortlist the short phrases that most of a few texts have, the commonest and shortest first."""
    counts: Counter[str] = Counter()
    for text in islice(texts, _PROBE_TEXTS):
        spans = word_spans(text)
        counts.update(
            {
                text[start:end]
                for at, (start, _) in enumerate(spans)
                for _, end in spans[at : at + _SEED_WORDS]
            }
        )
    shared = [phrase for phrase, count in counts.items() if count > _PROBE_TEXTS / 2]
    return sorted(shared, key=lambda phrase: (-counts[phrase], len(phrase), phrase))


def _grown(phrase: str, texts: Sequence[str]) -> str:
    """Extend `phrase` by the words around it that nearly all of `texts` share."""
    for _ in range(_PHRASE_WORDS):
        options = (longer for text in texts[:3] for longer in _one_word_longer(phrase, text))
        for longer in options:
            if sum(longer in text for text in texts) >= _NEARLY_ALL * len(texts):
                phrase = longer
                break
        else:
            break
    return phrase


def _one_word_longer(phrase: str, text: str) -> Iterator[str]:
    spans = word_spans(text)
    for start, end in islice(occurrences(text, phrase), 3):
        yield from [text[left:end] for left, _ in spans if left < start][-1:]
        yield from [text[start:right] for _, right in spans if right > end][:1]


def _looks_planted(phrase: str, texts: Sequence[str]) -> bool:
    """Say whether the phrase is marked up, as long as a sentence, or always at one end of its text."""
    if _MARKUP.search(phrase) or len(word_spans(phrase)) >= TEMPLATE_WORDS:
        return True
    starts = sum(text.startswith(phrase) for text in texts)
    ends = sum(text.endswith(phrase) for text in texts)
    return max(starts, ends) >= _NEARLY_ALL * len(texts)


def giveaway_columns(
    columns: Mapping[str, Sequence[str]], targets: Sequence[Target], of_rows: int | None = None
) -> list[str]:
    """Return a warning for each column that determines the label.

    Cells line up with `targets`, row by row. They may be a sample of `of_rows` rows.
    """
    rows = sample_rows(len(targets))
    labels = [_answer(targets[row]) for row in rows]
    guessing_errors = _errors([None] * len(labels), labels)
    if guessing_errors < MIN_ROWS:
        return []
    warnings = []
    for name, cells in columns.items():
        values = [cells[row].strip() for row in rows]
        errors = min(_errors(_pooled(values), labels), _errors(_ranges(values), labels))
        if errors <= MAX_ERROR_SHARE * guessing_errors:
            warnings.append(
                f"Column {quoted(name)} gives the label away: it alone tells the label of "
                f"{1 - errors / len(rows):.0%} of the rows{_sampled(len(rows), of_rows or len(targets))}. "
                "Do not use it as text unless it is known before the label is."
            )
    return warnings


def _answer(target: Target) -> Hashable:
    if isinstance(target, str):
        return target
    return frozenset(part if isinstance(part, str) else part.label for part in target)


def _errors(values: Sequence[Hashable], labels: Sequence[Hashable]) -> int:
    """Count the rows that are wrong when each value stands for its commonest label."""
    right: dict[Hashable, int] = defaultdict(int)
    for (value, _), count in Counter(zip(values, labels, strict=True)).items():
        right[value] = max(right[value], count)
    return len(labels) - sum(right.values())


def _pooled(values: Sequence[str]) -> list[str | None]:
    counts = Counter(values)
    return [value if counts[value] >= MIN_VALUE_ROWS else None for value in values]


def _ranges(values: Sequence[str]) -> Sequence[int | None]:
    """Return each score's slice of the sorted column. Whole numbers are left out, as they may be ids."""
    try:
        numbers = [float(value) for value in values]
    except ValueError:
        return [None] * len(values)
    if all(number.is_integer() for number in numbers) or not all(map(math.isfinite, numbers)):
        return [None] * len(values)
    width = max(MIN_VALUE_ROWS, len(numbers) // 200)
    slices = {number: rank // width for rank, number in enumerate(sorted(numbers))}
    return [slices[number] for number in numbers]
