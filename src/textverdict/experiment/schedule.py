"""Which contenders a run has, in what order, and how they share the budget: cheapest first."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import groupby

from textverdict.data.dataset import Task
from textverdict.experiment.study import Share, Study, with_members
from textverdict.models.catalogue import Family, entry_for, learner_for
from textverdict.models.spec import Spec
from textverdict.runtime.hardware import Hardware

FLOOR = Spec("majority")
_TEXT = ("linear-svc", "logistic", "naive-bayes", "nb-svm", "embedding", "bert", "stack", "cascade")
_ASPECT = ("aspect-tfidf", "span", "bert4gcn,epochs=4")
# bert4gcn joins by default only where it can be trained well enough to matter.
_FEWEST_EPOCHS = {_ASPECT[-1]: 2.0}
_ORDER: tuple[Family, ...] = ("floor", "tfidf", "transformer", "combined")
# A frozen encoder needs one pass where fine-tuning needs several, each three times the work.
# span is the likeliest model to ship, and the other networks' finder.
_WEIGHTS = {"embedding": 0.5, "span": 3.0}
_TFIDF_SHARE_BESIDE_NETWORKS = 0.2
_SECONDS_TO_LOAD_A_NETWORK = 4.0


def default_contenders(task: Task) -> list[Spec]:
    return [Spec.parse(text) for text in (_ASPECT if task == "aspect" else _TEXT)]


def check_named(specs: Sequence[Spec], task: Task, hardware: Hardware) -> None:
    for spec in with_members(specs):
        learner_for(spec, task).check(hardware)


class Schedule:
    def __init__(self, study: Study, specs: Sequence[Spec], *, essential: bool = False) -> None:
        """Where the contenders are `essential`, one that cannot be trained ends the run."""
        self._study, self._essential = study, essential
        self._specs = sorted(with_members(specs), key=lambda spec: (_wave(spec), _weight(spec)))

    @property
    def waiting(self) -> list[Spec]:
        entered = {contender.spec for contender in self._study.contenders}
        return [spec for spec in self._specs if spec not in entered]

    def climb(self, up_to: Family = "combined") -> None:
        study = self._study
        slots = study.workers.slots if study.workers else 1
        for (rung, _), group in groupby(self.waiting, _wave):
            wave = list(group)
            if rung <= _ORDER.index(up_to):
                at_once = min(slots, len(wave))
                # With no budget to share out, the cluster's own queue keeps every worker busy.
                workers = slots if math.isinf(study.options.budget) else slots // at_once
                try:
                    study.together([partial(self._enter, spec, at_once, workers) for spec in wave], at_once)
                finally:
                    study.contenders.sort(key=lambda contender: self._specs.index(contender.spec))

    def _enter(self, spec: Spec, at_once: int, workers: int) -> None:
        share = self._share(spec)
        fewest_epochs = 0.0 if self._study.options.models else _FEWEST_EPOCHS.get(str(spec), 0.0)
        share = Share(min(share.training * at_once, 1.0), share.testing, workers, fewest_epochs)
        if (shortfall := self._seconds_short(spec, share)) > 0:
            self._study.skip(spec, self._study.budget_advice(shortfall))
        else:
            self._study.enter(spec, share, essential=self._essential or spec == FLOOR)

    def _tfidf_seconds(self) -> list[float]:
        return [sum(t.record.seconds for t in c.trials) for c in self._study.done if c.family == "tfidf"]

    def _share(self, spec: Spec) -> Share:
        costly = [weight for weight in map(_weight, self.waiting) if weight]
        if _weight(spec):
            return Share(_weight(spec) / sum(costly), 1 / len(costly))
        if not costly:
            return Share(1.0, 1.0)
        return Share(_TFIDF_SHARE_BESIDE_NETWORKS if self._tfidf_seconds() else 1.0, 0.5)

    def _seconds_short(self, spec: Spec, share: Share) -> float:
        """A check before anything is imported or fitted. The first TF-IDF model always has its turn."""
        earlier = self._tfidf_seconds()
        if self._essential or not earlier or spec == FLOOR or entry_for(spec.name).has_members:
            return 0.0
        needed = _SECONDS_TO_LOAD_A_NETWORK if _weight(spec) else earlier[-1]
        return needed / share.training - self._study.seconds_left()


def _wave(spec: Spec) -> tuple[int, bool]:
    """Contenders of one wave need nothing of each other, so a cluster trains them at once."""
    entry = entry_for(spec.name)
    # After its members, which may be of its own family.
    family = "combined" if entry.has_members else "transformer" if entry.family == "network" else entry.family
    return _ORDER.index(family), spec.name != "span"


def _weight(spec: Spec) -> float:
    """Its claim on the time that the cheap models leave."""
    if entry_for(spec.name).family not in ("transformer", "network"):
        return 0.0
    return _WEIGHTS.get(spec.name, 1.0)
