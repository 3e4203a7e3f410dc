"""Save a tiny model of each kind, for later releases to open.

    python tests/released/save_models.py FOLDER ENCODER [KIND ...]

Run it when the format version goes up, or name the kinds that a release adds. Give it a new folder, as the
older ones are never written again.
"""

import json
import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import toy
import toy_opinions

import textverdict as tv

KINDS = {
    "majority": "text",
    "linear-svc": "multilabel",
    "boosting": "text",
    "bert": "text",
    "cascade": "text",
    "aspect-tfidf": "aspect",
    "span": "aspect",
    "bert4gcn": "aspect",
    "cdt": "aspect",
    "few-shot": "text",
    "span-opinions": "aspect",
}
INPUTS = [
    {"text": "The soup is AWFUL 😀, and the café's bed was superb.", "aspects": ["soup", "bed"]},
    {"text": "our screen was lovely 很好", "aspects": ["screen"]},
    "the camera is broken",
]


def main(folder, encoder, *kinds):
    for name in kinds or KINDS:
        task, learner = KINDS[name], name.removesuffix("-opinions")
        data = toy.dataset(task) if learner == name else toy_opinions.reviews(60)
        # An untrained network's spans lie near the threshold, where int8 could tip them on another CPU.
        exact = {} if learner == name else {"int8": False}
        spec = toy.quick_spec(learner, encoder, parser="none", rounds=5, tag_width=4, **exact)
        model = tv.train(data, spec, test=data, validation=data, threads=1).model
        model.save(Path(folder, name))
        if name != "bert4gcn":
            for floats in list(Path(folder, name).rglob("encoder")):
                shutil.rmtree(floats)
        expected = {"inputs": INPUTS, "predictions": [p.as_json(task) for p in model.predict(INPUTS)]}
        Path(folder, f"{name}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
