"""`--cluster`, without importing Dask for those who do not ask for it."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from textverdict.models.catalogue import import_member

if TYPE_CHECKING:
    from textverdict.workflows.cluster import Cluster


def open_cluster(address: str | None, threads: int | None) -> "AbstractContextManager[Cluster | None]":
    if address is None:
        return nullcontext()
    opened: AbstractContextManager[Cluster] = import_member(
        "workflows.cluster:connect", "--cluster", "cluster"
    )(address, threads)
    return opened
