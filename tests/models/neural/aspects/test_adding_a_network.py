import re
import sys
from pathlib import Path

import toy

import textverdict as tv
from textverdict.models import catalogue
from textverdict.models.neural.aspects import networks

PAGE = Path(__file__).parents[4] / "docs" / "aspect-models.md"


def test_the_example_in_the_docs_trains_saves_and_predicts(tiny_encoder, tmp_path, monkeypatch):
    module, line = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "neighbours.py").write_text(module, encoding="utf-8")
    monkeypatch.setattr(networks, "__path__", [*networks.__path__, str(tmp_path)])
    entry = eval(line, vars(catalogue))
    monkeypatch.setitem(catalogue.CATALOGUE, entry.name, entry)

    # Here the opinion is the aspect's neighbour, which is as far as one convolution sees.
    data = toy.dataset("aspect", ["{} {}"])
    spec = toy.quick_spec("neighbours", tiny_encoder, parser="none")
    try:
        result = tv.train(data, spec, test=data, validation=data, threads=1)
        result.model.save(tmp_path / "model")
        (answer,) = tv.load(tmp_path / "model").predict([{"text": "soup awful", "aspects": ["soup"]}])
    finally:
        sys.modules.pop(f"{networks.__name__}.neighbours", None)
    assert result.test.accuracy >= 0.85
    assert answer.aspects[0].label == "bad"
