"""These name the ways in which data can be split."""

from typing import Literal

Protocol = Literal["grouped", "paper"]
# A run has one split; or K models that each score a fold of the data; or K that all score one test set.
Design = Literal["holdout", "out-of-fold", "shared-test"]
