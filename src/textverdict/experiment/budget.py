"""The `Budget` is the one clock of a run. Each fit is handed a `TimeLimit` from it, and never sees more."""

import math

from textverdict.clock import now

_TEST_SHARE = 0.25


class Budget:
    def __init__(self, seconds: float) -> None:
        self.seconds, self._started = seconds, now()
        # Once this is spent, the test rows are sampled.
        self.for_testing = _TEST_SHARE * seconds
        # This is kept back from training, for the refit, the scores and the files.
        self.reserved = 0.0

    @property
    def spent(self) -> float:
        return now() - self._started

    @property
    def left(self) -> float:
        """This many seconds remain for training."""
        return math.inf if math.isinf(self.seconds) else self.seconds - self.spent - self.reserved

    def charge(self, seconds: float) -> None:
        """Count work that an earlier start did, as the budget is for the whole run."""
        self._started -= seconds

    def advice(self, seconds_short: float) -> str:
        minutes = math.ceil((self.seconds + 1.2 * seconds_short) / 60)
        return f"it does not fit the budget; about --budget {minutes}m would admit it"
