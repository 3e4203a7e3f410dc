"""For `make test-base`: the package with no extra.

Extras hold some dependencies back, so a base install can have newer ones than any other test meets.
"""

import json
import os
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import textverdict as tv
from textverdict.data.demo import DEMOS, REVIEWS
from textverdict.labelling.learner import Learner
from textverdict.labelling.messages import Lesson, Setup

# An encoder that a full install has prepared in the user's cache would run here too.
scratch = tempfile.TemporaryDirectory()
os.environ.update(TEXTVERDICT_CACHE=scratch.name, HF_HOME=scratch.name, HF_HUB_OFFLINE="1")
# Without torch, an encoder is refused before its files are read.
encoder = Path(scratch.name, "encoder")
encoder.mkdir()
for name in ("config.json", "model.safetensors"):
    (encoder / name).write_text("{}")

assert not find_spec("torch")
for name in ("linear-svc", "boosting", "bert", "cascade", "aspect-tfidf", "span"):
    folder = Path(__file__).with_name("released") / "format-1" / name
    model, stored = tv.load(folder), json.loads(folder.with_suffix(".json").read_text())
    for found, expected in zip(model.predict(stored["inputs"]), stored["predictions"], strict=True):
        assert found.label == expected.get("label"), name
        assert [a.label for a in found.aspects or ()] == [a["label"] for a in expected.get("aspects", ())], (
            name
        )

(review,) = tv.load("ready:reviews").predict(["The screen is lovely, but it broke after two days."])
assert [(aspect.term, aspect.label) for aspect in review.aspects] == [("screen", "positive")]
assert [opinion.label for opinion in review.opinions] == ["positive", "negative"]
assert "battery" in tv.opinions(data=REVIEWS).summary[0]

results = {result.name: result for result in tv.compare(DEMOS[0].path, folds=1).models}
assert results["linear-svc"].test.accuracy > results["majority"].test.accuracy
assert "neural extra" in results["bert"].reason

texts = list(tv.read(DEMOS[0].path).texts)
learner = Learner(Setup(texts, 0, False, str(encoder), 1))
lesson = Lesson({"delivery": "", "refund": ""}, [], [], [], frozenset(), True)
while (advice := learner.advise(lesson)).catching_up:
    time.sleep(0.1)
assert advice.model == "TF-IDF" and advice.guesses and advice.groups, advice.model
assert "neural extra" in advice.warning, advice.warning
print(
    "The base install runs saved and ready models, compares TF-IDF ones, and guesses for the labelling page."
)
