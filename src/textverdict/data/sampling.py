"""A fixed sample of rows serves for figures where an estimate is enough."""

import random
from collections.abc import Sequence

SAMPLE_ROWS = 10_000


def sample_rows(rows: int, limit: int = SAMPLE_ROWS) -> Sequence[int]:
    """Draw up to `limit` row numbers in a seeded order, so that any first few are a fair sample too."""
    return random.Random(0).sample(range(rows), min(rows, limit))
