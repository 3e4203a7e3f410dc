"""The opening summary says, in five sentences or fewer, what a manager could act on."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from textverdict.reviews.dates import period_name
from textverdict.reviews.results import OTHER, Change, Difference, Opinions, Theme
from textverdict.reviews.subjects import core_of, is_verdict

_SENTENCES, _THEMES_NAMED, _LONGEST_WORDS, _COMMON_USES = 5, 3, 32, 3
_FEWEST_REVIEWS = 10


def share(fraction: float) -> str:
    """Write a share in whole percent, with a decimal where it is small."""
    return f"{100 * fraction:.{1 if 0 < fraction < 0.0295 else 0}f}%"


def telling_words(uses: Mapping[str, int], theme: str) -> list[str]:
    """Keep the short opinion words that say different things, with those that give a reason first.

    >>> telling_words({"awful": 9, "loose": 4, "very loose": 2, "odd": 1, "falls out": 1, "fit": 1}, "fit")
    ['loose', 'falls out', 'odd', 'awful']
    """

    def vagueness(phrase: str) -> tuple[bool, bool]:
        return is_verdict(phrase), uses[phrase] < _COMMON_USES and " " not in core_of(phrase)

    kept: list[str] = []
    for phrase in sorted(uses, key=vagueness):
        if len(phrase) <= _LONGEST_WORDS and phrase != theme and not any(core_of(k) in phrase for k in kept):
            kept.append(phrase)
    return kept


class Wording:
    """This words the findings. A page passes a `text` that escapes, and a `theme` that links."""

    def __init__(
        self, found: Opinions, text: Callable[[str], str] = str, theme: Callable[[str], str] = "“{}”".format
    ) -> None:
        self._found, self._text, self._theme = found, text, theme

    def summary(self) -> list[str]:
        if not self._found.overall.mentions:
            return [self._text("No opinion was found in these reviews.")]
        faults = [
            self._commonest_complaints(),
            *self._latest_change(),
            *self._costliest(),
            *map(self.difference, self._found.differences[:1]),
            *self._most_disliked(),
        ]
        return [*faults[: _SENTENCES - 1], *self._commonest_praise()]

    def change(self, change: Change) -> str:
        assert self._found.timeline is not None
        subject = self._text(
            "Complaints that fit no theme" if change.theme == OTHER else "Complaints about {}"
        )
        return self._text("{} {} from {} to {} of reviews, starting in {}.").format(
            subject.format(self._theme(change.theme)),
            "rose" if change.after > change.before else "fell",
            share(change.before),
            share(change.after),
            period_name(self._found.timeline.period, change.since),
        )

    def difference(self, difference: Difference) -> str:
        return self._text("In reviews of “{}”, {} {} {}, against {} of the rest.").format(
            difference.group,
            share(difference.share),
            "complain about" if difference.side == "complaints" else "praise",
            self._theme(difference.theme),
            share(difference.rest),
        )

    def _leaders(self, side: str) -> list[Theme]:
        """Return the specific themes that lead by `praised_in` or by `faulted_in`."""
        named = (theme for theme in self._found.themes if theme.is_specific and getattr(theme, side))
        return sorted(named, key=lambda theme: -getattr(theme, side))[:_THEMES_NAMED]

    def _commonest_complaints(self) -> str:
        named = [
            self._with_figure(theme, theme.faulted_in, rank, telling_words(theme.complaints, theme.name)[:2])
            for rank, theme in enumerate(self._leaders("faulted_in"))
        ]
        if not named:
            return self._text("No review complains about a particular theme.")
        return self._text("The commonest complaints are about {}.").format(self._listed(named))

    def _commonest_praise(self) -> Iterator[str]:
        leaders = enumerate(self._leaders("praised_in"))
        if named := [self._with_figure(theme, theme.praised_in, rank) for rank, theme in leaders]:
            yield self._text("The commonest praise is for {}.").format(self._listed(named))

    def _with_figure(self, theme: Theme, reviews: int, rank: int, words: Sequence[str] = ()) -> str:
        return self._text("{} ({}{}{})").format(
            self._theme(theme.name),
            share(reviews / self._found.reviews),
            "" if rank else " of reviews",
            f", as in “{'” or “'.join(words)}”" if words else "",
        )

    def _listed(self, parts: Sequence[str]) -> str:
        *others, last = parts
        return self._text("{} and {}").format(self._text(", ").join(others), last) if others else last

    def _most_disliked(self) -> Iterator[str]:
        """A theme that few raise still matters where nearly all who do are unhappy."""
        raised = (theme for theme in self._found.themes if theme.reviews >= _FEWEST_REVIEWS)
        disliked = [theme for theme in raised if theme.is_specific and theme.clear_side < 0]
        if theme := min(disliked, key=lambda theme: theme.interval[1], default=None):
            yield self._text(
                "The sorest point is {}: of the {:,} reviews that bring it up, {} complain."
            ).format(self._theme(theme.name), theme.reviews, share(theme.faulted_in / theme.reviews))

    def _latest_change(self) -> Iterator[str]:
        """A rise that still lasts matters more than one that is over."""
        lasting = [change for change in self._found.changes if change.until is None]
        if lasting:
            rises = (each for each in lasting if each.after > each.before and each.theme != OTHER)
            yield self.change(next(rises, lasting[0]))
        elif (timeline := self._found.timeline) and len(timeline.starts) > 1:
            yield self._text("No kind of complaint rose or fell by more than chance would explain.")

    def _costliest(self) -> Iterator[str]:
        if not (ratings := self._found.ratings) or not self._found.drivers:
            return
        driver = next((driver for driver in self._found.drivers if driver.interval[0] > 0), None)
        if driver is None:
            yield self._text("No kind of complaint clearly goes with lower ratings.")
            return
        yield self._text(
            "The costliest complaint is {}: reviews that fault it give {:.1f} fewer {}, "
            "which is {:.2f} off the average rating of {:.2f}."
        ).format(self._theme(driver.theme), driver.stars, ratings.unit, driver.cost, ratings.mean)
