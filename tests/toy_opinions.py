"""Toy reviews with opinions, which a tiny encoder can learn."""

import random

import toy

from textverdict.data.dataset import Aspect, Dataset, Opinion

POLARITIES = {"good": "positive", "bad": "negative", "so-so": "neutral"}


def reviews(count=160):
    """Reviews that name no thing, one thing, two things with one opinion, or two things with one each."""
    draw, rows = random.Random(0), []
    for number in range(count):
        first, second = draw.sample(toy.THINGS, 2)
        labels = draw.choices(list(toy.OPINIONS), k=2)
        one, other = (draw.choice(toy.OPINIONS[label]) for label in labels)
        text, triplets = [
            (f"honestly {one} today", [(None, one, 0)]),
            (f"the {first} is {one}", [(first, one, 0)]),
            (f"our {first} and {second} was {one}", [(first, one, 0), (second, one, 0)]),
            (f"the {first} is {one} but the {second} is {other}", [(first, one, 0), (second, other, 1)]),
        ][number % 4]
        opinions = []
        for thing, word, clause in triplets:
            start = text.rindex(word) if clause else text.index(word)
            aspect = thing and (text.index(thing), text.index(thing) + len(thing))
            opinions.append(Opinion(start, start + len(word), POLARITIES[labels[clause]], aspect))
        rows.append((text, tuple(Aspect(*o.aspect, o.label) for o in opinions if o.aspect), tuple(opinions)))
    texts, aspects, opinions = map(list, zip(*rows, strict=True))
    return Dataset("aspect", texts, aspects, opinions=opinions)
