"""`aspect-tfidf` is logistic regression on words that are weighted by their distance from the aspect."""

from dataclasses import replace

from textverdict.models.classical.learners import Logistic, MarginSettings
from textverdict.models.contract import Context, Problem


class AspectTfidf(Logistic):
    def plan(self, problem: Problem, context: Context) -> MarginSettings:
        # A word seen once beside an aspect is still evidence, however large the data.
        return replace(super().plan(problem, context), min_texts=self.settings.min_texts or 1)
