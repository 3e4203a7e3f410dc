"""`--cluster`, without importing Dask for those who do not ask for it."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from textverdict.lazy import import_member

if TYPE_CHECKING:
    from textverdict.experiment.cluster import Cluster


def open_cluster(address: str | None, threads: int | None) -> "AbstractContextManager[Cluster | None]":
    if address is None:
        return nullcontext()
    opened: AbstractContextManager[Cluster] = import_member(
        "experiment.cluster:connect", "--cluster", "cluster"
    )(address, threads)
    return opened
