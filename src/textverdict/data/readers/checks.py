"""This module checks that a data set's labels can be learnt, and matches them with another's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from textverdict.data.dataset import Aspect, Dataset, Target
from textverdict.data.readers.cells import is_number
from textverdict.data.readers.labels import label_key
from textverdict.data.readers.reading import listed, quoted
from textverdict.errors import InputError
from textverdict.language.polarity import same_polarities


def require_trainable(dataset: Dataset) -> None:
    """Refuse a data set that has only one label, or nearly as many labels as rows."""
    counts, source = dataset.label_counts, dataset.source
    column = f" in the column {listed(source.columns.label)}" if source.columns.label else ""
    if not counts:
        raise InputError(
            f"{source.name} has no labelled examples{column}. Label some, or check --label-column."
        )
    if len(counts) == 1 and (dataset.task != "multilabel" or all(dataset.row_labels)):
        raise InputError(
            f"{source.name} has only the label {listed(counts)}{column}, so there is nothing to tell apart. "
            "The data may have been filtered to one label, or --label-column should name another column."
        )
    total = sum(counts.values())
    # Early in the labelling, most labels have been given only once.
    is_early = len(dataset.unlabelled) >= len(dataset)
    if total > 2 and not is_early and len(counts) > (0.5 if total >= 50 else 0.8) * total:
        cause = "a measurement: group it into ranges" if all(map(is_number, counts)) else "an id or free text"
        raise InputError(
            f"{source.name} has {len(counts):,} different labels{column} for {dataset.examples:,} examples "
            f"({listed(counts, 3)}). That looks like {cause}. Give another --label-column, or more examples "
            "of each label."
        )


def align_labels(dataset: Dataset, known: Sequence[str], *, allow_new: bool = False) -> Dataset:
    """Return `dataset` with its labels spelt as in `known`, and with warnings about those that differ."""

    def key(label: str) -> str:
        return label_key(label.strip(), numeric=is_number(label.strip()))

    spellings = {key(label): label for label in known}
    exact = set(known)
    strange = [label for label in dataset.labels if label not in exact]
    respelt = {label: spellings[key(label)] for label in strange if key(label) in spellings}
    if dataset.task == "aspect":
        respelt |= {old: new for old, new in same_polarities(dataset.labels, known).items() if old in strange}
    unseen = Counter({label: dataset.label_counts[label] for label in strange if label not in respelt})
    warnings = []
    if respelt:
        pairs = ", ".join(f"{quoted(old)} as {quoted(new)}" for old, new in list(respelt.items())[:5])
        like = "as elsewhere" if allow_new else "as in training"
        warnings.append(f"Labels in {dataset.source.name} are spelt {like}: read {pairs}.")
    if unseen and not allow_new:
        warnings.append(
            f"{dataset.source.name} has labels that training did not have: {listed(unseen)}. "
            f"Their {unseen.total():,} example(s) count as wrong."
        )

    def respell(target: Target) -> Target:
        if isinstance(target, str):
            return respelt.get(target, target)
        if dataset.task == "multilabel":
            return tuple(dict.fromkeys(respelt.get(str(label), str(label)) for label in target))
        return tuple(
            replace(a, label=respelt.get(a.label or "", a.label)) for a in target if isinstance(a, Aspect)
        )

    if not warnings:
        return dataset
    return replace(
        dataset,
        targets=list(map(respell, dataset.targets)) if respelt else dataset.targets,
        opinions=dataset.opinions
        and [
            tuple(replace(o, label=respelt.get(o.label or "", o.label)) for o in row)
            for row in dataset.opinions
        ],
        source=replace(dataset.source, warnings=tuple(dict.fromkeys((*dataset.source.warnings, *warnings)))),
    )
