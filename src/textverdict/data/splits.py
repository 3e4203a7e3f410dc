"""Splits decide which rows train, which validate and which test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textverdict.arrays import Flags, Integers
from textverdict.data.dataset import Dataset
from textverdict.data.examples import group_numbers, one_example_per_row
from textverdict.data.protocol import Design, Protocol
from textverdict.errors import InputError

SMALL_DATA = 1000
DEFAULT_FOLDS = 5
PAPER_FOLDS = 10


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
) -> Plan:
    if protocol == "paper":
        data, folds = one_example_per_row(data), folds or PAPER_FOLDS
    splitter = Splitter(data, seed, plain=protocol == "paper")
    if folds is None:
        small = data.examples < SMALL_DATA and test is None and validation is None and data.times is None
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
    """A splitter deals whole groups of rows into parts, so that each part gets its share of every label."""

    def __init__(self, data: Dataset, seed: int, *, plain: bool = False) -> None:
        self.data = data
        self._groups = np.arange(len(data)) if plain else group_numbers(data)
        self.group_count = int(self._groups.max()) + 1
        self._sizes = np.bincount(self._groups)
        self._strata = np.zeros(self.group_count, dtype=int) if plain else self._rarest_labels()
        shuffled = np.random.default_rng(seed).permutation(self.group_count)
        self._order = shuffled[np.argsort(self._strata[shuffled], kind="stable")]
        self._shuffle = np.random.default_rng([seed, 1]).permutation(len(data))

    def _rarest_labels(self) -> Integers:
        counts = self.data.label_counts
        rank = {label: index for index, label in enumerate(sorted(counts, key=counts.__getitem__))}
        per_row = [min((rank[label] for label in row), default=len(rank)) for row in self.data.row_labels]
        strata = np.full(self.group_count, len(rank))
        np.minimum.at(strata, self._groups, per_row)
        return strata

    def deal(self, shares: Sequence[float], *, train_first: bool = False) -> Integers:
        """Return the part of each row. With `train_first`, each label's first group goes to part 0."""
        parts = np.zeros(self.group_count, dtype=int)
        owed = [0.0] * len(shares)
        previous = -1
        # Groups come label by label, so paying the part that is owed most keeps every label in proportion.
        for group, size, stratum in zip(
            self._order.tolist(),
            self._sizes[self._order].tolist(),
            self._strata[self._order].tolist(),
            strict=True,
        ):
            owed = [debt + share * size for debt, share in zip(owed, shares, strict=True)]
            part = 0 if train_first and stratum != previous else owed.index(max(owed))
            owed[part] -= size
            parts[group], previous = part, stratum
        return self._fill_empty(parts, shares)[self._groups]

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

    def _fill_empty(self, parts: Integers, shares: Sequence[float]) -> Integers:
        """A few large groups can leave a part with none; the last part, which tests, is served first."""
        for part in reversed(range(len(shares))):
            spare = np.flatnonzero(parts == np.bincount(parts).argmax())
            if shares[part] and part not in parts and len(spare) > 1:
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
    # Each fold is dealt in two pieces. Both are tested together; the second validates for the fold before.
    lent = min(validation_share(splitter.data) * (1 - 1 / folds), 0.6 / folds)
    if splitter.group_count < 2 * folds:
        lent = 0.0
    pieces = splitter.deal([1 / folds - lent] * folds + [lent] * folds)
    splits = []
    for fold in range(folds):
        tests, validates = pieces % folds == fold, pieces == folds + (fold + 1) % folds
        splits.append(
            Split(splitter.rows(~tests & ~validates), splitter.rows(validates), splitter.rows(tests))
        )
    return Plan("out-of-fold", tuple(splits))
