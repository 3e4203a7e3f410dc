"""Splits decide which rows train, which validate and which test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textverdict.arrays import Flags, Floats, Integers
from textverdict.data.dataset import Dataset
from textverdict.data.examples import group_numbers, one_example_per_row, text_hashes
from textverdict.data.protocol import Design, Protocol
from textverdict.errors import InputError

SMALL_DATA = 1000
DEFAULT_FOLDS = 5
PAPER_FOLDS = 10
_MIXER = np.uint64(0xD6E8FEB86659FD93)


@dataclass(frozen=True)
class Split:
    train: Dataset
    validation: Dataset
    test: Dataset


@dataclass(frozen=True)
class Plan:
    """No row validates in more than one of `splits`, so pooled validation scores count each row once."""

    design: Design
    splits: tuple[Split, ...]


def plan_splits(
    data: Dataset,
    *,
    test: Dataset | None = None,
    validation: Dataset | None = None,
    folds: int | None = None,
    protocol: Protocol = "grouped",
    seed: int = 0,
    thrifty: bool = False,
) -> Plan:
    """`thrifty` cross-validates by default whatever the size, so that the saved model has every label."""
    if protocol == "paper":
        data, folds = one_example_per_row(data), folds or PAPER_FOLDS
    splitter = Splitter(data, seed, plain=protocol == "paper")
    if folds is None:
        small = (thrifty or data.examples < SMALL_DATA) and all(
            p is None for p in (test, validation, data.times)
        )
        folds = min(DEFAULT_FOLDS, splitter.group_count) if small and splitter.group_count >= 3 else 1
    if folds == 1:
        return Plan("holdout", (_holdout(splitter, test, validation),))
    if validation is not None or data.times is not None:
        flag = "--validation" if validation is not None else "--time-column"
        raise InputError(f"--folds and {flag} each decide which rows validate. Give only one of them.")
    return _out_of_fold(splitter, folds) if test is None else _shared_test(splitter, folds, test)


def validation_share(data: Dataset) -> float:
    """Hold out a tenth, or up to a fifth to reach 200 examples.

    Every contender has to score these rows, so they stop at 5,000, and at 1,000 where texts are long.
    """
    most = min(5000, max(1000, 1_200_000 * len(data) / sum(map(len, data.texts))))
    return min(max(0.1, min(0.2, 200 / data.examples)), most / data.examples)


class Splitter:
    """A splitter deals whole groups of rows into parts, so that each part gets its share of every label.

    Where a group goes follows from a hash of its own text or group value, and not from its place in the
    file. So nearly every row stays on its side when rows are added, removed or sorted.
    """

    def __init__(self, data: Dataset, seed: int, *, plain: bool = False) -> None:
        """A `plain` splitter does as the papers do: it deals single rows at random, whatever they hold."""
        self.data, self._seed, self._plain = data, seed, plain
        self._groups = np.arange(len(data)) if plain else group_numbers(data)
        self.group_count = int(self._groups.max()) + 1
        self._sizes = np.bincount(self._groups)
        self._strata = np.zeros(self.group_count, dtype=int) if plain else self._rarest_labels()
        self._shuffle = np.random.default_rng([seed, 1]).permutation(len(data))
        names = (
            data.texts
            if data.groups is None
            else [g or t for g, t in zip(data.groups, data.texts, strict=True)]
        )
        self._hashes = np.full(self.group_count, np.iinfo(np.uint64).max, dtype=np.uint64)
        np.minimum.at(self._hashes, self._groups, text_hashes(names))

    def _rarest_labels(self) -> Integers:
        counts = self.data.label_counts
        rank = {label: index for index, label in enumerate(sorted(counts, key=counts.__getitem__))}
        per_row = [min((rank[label] for label in row), default=len(rank)) for row in self.data.row_labels]
        strata = np.full(self.group_count, len(rank))
        np.minimum.at(strata, self._groups, per_row)
        return strata

    def deal(self, shares: Sequence[float], *, train_first: bool = False) -> Integers:
        """Return the part of each row. With `train_first`, part 0 gets a group of each label."""
        parts = self._deal_groups(shares, self._strata, train_first)
        return self._fill_empty(parts, shares, train_first)[self._groups]

    def deal_folds(self, folds: int, lent: float) -> tuple[Integers, Flags]:
        """Return each row's fold, and whether it is in the share of its fold that validates for another."""
        fold = self._fill_empty(self._deal_groups([1 / folds] * folds, self._strata), [1] * folds)
        is_lent = self._deal_groups([1 - lent, lent], self._strata * folds + fold, salt=1)
        parts = self._fill_empty(fold + folds * is_lent, [1] * folds + [lent] * folds)[self._groups]
        return parts % folds, parts >= folds

    def _deal_groups(
        self, shares: Sequence[float], strata: Integers, train_first: bool = False, salt: int = 0
    ) -> Integers:
        """Let each group in turn take the part that it likes best of those with room in its stratum."""
        if self._plain:
            return self._deal_plainly(shares, salt)
        draws = [self._uniform(salt, number) for number in range(len(shares) + 1)]
        with np.errstate(divide="ignore"):
            # In this race each part comes first for its share of the groups.
            likings = np.argsort(-np.log(draws[1:]).T / np.array(shares), axis=1).tolist()
        quotas = np.round(np.outer(np.bincount(strata, self._sizes), shares), 6)
        least, most = np.floor(quotas).tolist(), np.ceil(quotas).tolist()
        # This many of a stratum's rows are left once every part has had its least.
        spare = np.round(quotas.sum(axis=1) - np.floor(quotas).sum(axis=1)).tolist()
        held, parts = np.zeros(quotas.shape).tolist(), [0] * self.group_count
        sizes, stratum_of = self._sizes.tolist(), strata.tolist()
        for group in np.argsort(draws[0]).tolist():
            stratum = stratum_of[group]
            counts, room = held[stratum], (most if spare[stratum] > 0 else least)[stratum]
            if any(counts) or not train_first:
                parts[group] = next((part for part in likings[group] if counts[part] < room[part]), 0)
            part = parts[group]
            spare[stratum] -= max(min(sizes[group], counts[part] + sizes[group] - least[stratum][part]), 0)
            counts[part] += sizes[group]
        return np.array(parts)

    def _deal_plainly(self, shares: Sequence[float], salt: int) -> Integers:
        """Give each row, in a random order, to the part that is owed most."""
        parts, owed = np.zeros(self.group_count, dtype=int), np.zeros(len(shares))
        for row in np.random.default_rng(self._seed + salt).permutation(self.group_count):
            owed += shares
            parts[row] = owed.argmax()
            owed[parts[row]] -= 1
        return parts

    def _uniform(self, *salt: int) -> Floats:
        """Draw a number between 0 and 1 for each group, from its hash, the seed and `salt` alone."""
        bits = self._hashes
        for key in np.random.SeedSequence([self._seed, *salt]).generate_state(3, np.uint64):
            bits = (bits ^ (bits >> np.uint64(31)) ^ key) * _MIXER
        return ((bits >> np.uint64(12)) + 0.5) / 2**52

    def deal_by_time(self, shares: Sequence[float]) -> Integers:
        """Fill the parts with the oldest rows first. A group is as new as its newest row."""
        newest = np.full(self.group_count, -np.inf)
        np.maximum.at(newest, self._groups, np.asarray(self.data.times, dtype=float))
        order = np.argsort(newest, kind="stable")
        middles = (np.cumsum(self._sizes[order]) - self._sizes[order] / 2) / len(self.data)
        parts = np.zeros(self.group_count, dtype=int)
        parts[order] = np.searchsorted(np.cumsum(shares)[:-1], middles)
        if shares[-1]:
            parts[order[-1]] = len(shares) - 1
        parts[order[0]] = 0
        return parts[self._groups]

    def _fill_empty(self, parts: Integers, shares: Sequence[float], train_first: bool = False) -> Integers:
        """Give a group to each part that has none. The last part, which tests, is served first."""
        for part in reversed(range(len(shares))):
            if shares[part] and part not in parts:
                spare = np.flatnonzero(parts == np.bincount(parts).argmax())
                # Training keeps the only group that it has of a label.
                strata = self._strata[spare] * train_first
                if len(spare := spare[np.bincount(strata)[strata] > 1]):
                    parts[spare[self._sizes[spare].argmin()]] = part
        return parts

    def rows(self, chosen: Flags) -> Dataset:
        """Take the chosen rows in a seeded order, so that any first part of them is a fair sample."""
        return self.data.take(self._shuffle[chosen[self._shuffle]])

    def require_groups(self, needed: int) -> None:
        if self.group_count < needed:
            what = "groups" if self.data.groups else "different texts"
            raise InputError(
                f"{self.data.source.name} has {self.group_count} {what}, and this split needs {needed}. "
                "Add rows, ask for fewer --folds, or give a --test file."
            )


def _holdout(splitter: Splitter, test: Dataset | None, validation: Dataset | None) -> Split:
    data = splitter.data
    if test is None:
        splitter.require_groups(2)
    can_validate = validation is None and splitter.group_count > 1 + (test is None)
    held = (
        validation_share(data) if can_validate else 0.0,
        min(0.2, 20_000 / data.examples) if test is None else 0.0,
    )
    shares = (1 - sum(held), *held)
    parts = splitter.deal(shares, train_first=True) if data.times is None else splitter.deal_by_time(shares)
    if test is None and 2 not in parts:
        raise InputError(
            f"{data.source.name} has only one {'group' if data.groups else 'text'} for each label, so none "
            "can be held out for testing. Add rows that differ, or give a --test file."
        )
    return Split(
        splitter.rows(parts == 0),
        splitter.rows(parts == 1) if validation is None else validation,
        splitter.rows(parts == 2) if test is None else test,
    )


def _shared_test(splitter: Splitter, folds: int, test: Dataset) -> Plan:
    splitter.require_groups(folds)
    parts = splitter.deal([1 / folds] * folds)
    splits = (
        Split(splitter.rows(parts != fold), splitter.rows(parts == fold), test) for fold in range(folds)
    )
    return Plan("shared-test", tuple(splits))


def _out_of_fold(splitter: Splitter, folds: int) -> Plan:
    splitter.require_groups(folds)
    # A share of each fold, besides being tested with the rest of it, validates for the fold before.
    lent = (
        min(validation_share(splitter.data) * (folds - 1), 0.6) if splitter.group_count >= 2 * folds else 0.0
    )
    fold_of, is_lent = splitter.deal_folds(folds, lent)
    splits = []
    for fold in range(folds):
        tests, validates = fold_of == fold, is_lent & (fold_of == (fold + 1) % folds)
        splits.append(Split(*map(splitter.rows, (~tests & ~validates, validates, tests))))
    return Plan("out-of-fold", tuple(splits))
