"""Small data sets that any model can learn, and SPECs that learn them in a moment."""

import csv
import random
from dataclasses import fields, replace
from itertools import product

from textverdict.data.dataset import Aspect, Dataset
from textverdict.models.catalogue import learner_type
from textverdict.models.spec import join_spec

THINGS = ["screen", "battery", "soup", "room", "staff", "price", "bed", "camera"]
OPINIONS = {
    "good": ["lovely", "superb", "great"],
    "bad": ["awful", "broken", "poor"],
    "so-so": ["average", "plain", "usual"],
}
FRAMES = ["the {} is {}", "our {} was {} today", "i found this {} {}", "honestly , that {} seems {} to me"]
FILLER = ["i", "found", "this", "today", "honestly", "to", "me", "and", "."]
WORDS = sorted(
    {*THINGS, *(w for words in OPINIONS.values() for w in words), *" ".join(FRAMES).split(), "but", "and"}
    - {"{}"}
)


def sentences(frames):
    """(text, thing, label), with the labels in turn."""
    rows = []
    for number, (frame, thing, label) in enumerate(product(frames, THINGS, OPINIONS)):
        rows.append((frame.format(thing, OPINIONS[label][number // 3 % 3]), thing, label))
    return rows


def dataset(task, frames=FRAMES[:1]):
    """24 examples per frame."""
    rows = sentences(frames)
    targets = {
        "text": [label for _, _, label in rows],
        "multilabel": [
            tuple(sorted({label, *(["gadget"] if thing in ("screen", "camera") else [])} - {"so-so"}))
            for _, thing, label in rows
        ],
        "aspect": [
            (Aspect(text.index(thing), text.index(thing) + len(thing), label),) for text, thing, label in rows
        ],
    }[task]
    return Dataset(task, [text for text, _, _ in rows], targets)


def contrasts(count=300):
    """Sentences with none to two aspects, each with its own label."""
    draw, texts, targets = random.Random(0), [], []
    for number in range(count):
        clauses = min(number % 4, 2)
        # A tiny encoder can tell two clauses apart only where they keep their places.
        filler = draw.choices(FILLER, k=(draw.randrange(2, 20), draw.randrange(17), 0)[clauses])
        text, aspects = " ".join(filler), []
        for clause in range(clauses):
            thing, label = draw.choice(THINGS), draw.choice(list(OPINIONS))
            text = f"{text} {'but ' * clause}the ".lstrip()
            aspects.append(Aspect(len(text), len(text) + len(thing), label))
            text += f"{thing} is {draw.choice(OPINIONS[label])}"
        texts.append(text)
        targets.append(tuple(aspects))
    return Dataset("aspect", texts, targets)


def with_other_labels(data):
    """The same texts and spans, each with the next row's labels."""
    following = [*data.targets[1:], data.targets[0]]
    if data.task == "aspect":
        following = [
            (replace(own[0], label=other[0].label),)
            for own, other in zip(data.targets, following, strict=True)
        ]
    return replace(data, targets=following)


def write_csv(path, rows, header=("text", "label")):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def labelled_csv(path, frames=FRAMES):
    return write_csv(path, [(text, label) for text, _, label in sentences(frames)])


_QUICK = {
    "epochs": "25",
    "batch_size": "8",
    "rate": "0.01",
    "encoder_rate": "0.004",
    "weight_decay": "0",
    "patience": "0",
    "dropout": "0.1",
    "units": "16",
    "trials": "2",
    "leaf_rows": "1",
    "reader_layers": "1",
    "tag_width": "4",
    "exchanges": "1",
    "graph_layers": "1",
    "inner_dropout": "0",
    "classifier_width": "32",
    "pooling": "mean",
    "set_penalty": "0.05",
    "plain_norm_start": "true",
}


def quick_spec(name, encoder, **changes):
    settings = {**_QUICK, "encoder": str(encoder), **changes}
    known = {field.name for field in fields(learner_type(name).settings_type)}
    return join_spec(name, {key: str(value) for key, value in settings.items() if key in known})
