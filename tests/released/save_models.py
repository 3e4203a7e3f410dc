"""Save a tiny model of each kind, for later releases to open.

    python tests/released/save_models.py FOLDER ENCODER

Run it when the format version goes up, into a new folder. The older folders are never written again.
"""

import json
import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import toy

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
}
INPUTS = [
    {"text": "The soup is AWFUL 😀, and the café's bed was superb.", "aspects": ["soup", "bed"]},
    {"text": "our screen was lovely 很好", "aspects": ["screen"]},
    "the camera is broken",
]


def main(folder, encoder):
    for name, task in KINDS.items():
        data, spec = toy.dataset(task), toy.quick_spec(name, encoder, parser="none", rounds=5, tag_width=4)
        model = tv.train(data, spec, test=data, validation=data, threads=1).model
        model.save(Path(folder, name))
        if name != "bert4gcn":
            for floats in list(Path(folder, name).rglob("encoder")):
                shutil.rmtree(floats)
        expected = {"inputs": INPUTS, "predictions": [p.as_json(task) for p in model.predict(INPUTS)]}
        Path(folder, f"{name}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
