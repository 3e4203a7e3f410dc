"""`export` writes only what running needs, and its card's script gives the model's own answers."""

import re
import shutil

import pytest
import toy

import textverdict as tv

TEXTS = ["the soup is awful", "a [SEP] lovely 😀 room", "the soup is awful " * 9 + "but our bed was superb"]


@pytest.mark.parametrize(("task", "prompt"), [("text", None), ("multilabel", "the room ")])
def test_the_cards_script_answers_as_the_model_does(tiny_encoder, tmp_path, monkeypatch, task, prompt):
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    if prompt:
        (encoder / "config_sentence_transformers.json").write_text(
            f'{{"prompts": {{"query": "{prompt}"}}, "default_prompt_name": "query"}}'
        )
    data = toy.dataset(task)
    spec = f"embedding,encoder={encoder},max_pieces=20"
    model = tv.train(data, spec, validation=data, test=data, threads=1).model
    exported = tv.export(model, out=tmp_path / "small")
    assert not (tmp_path / "small" / "encoder").exists()
    assert (tmp_path / "small" / "prompt.txt").exists() == bool(prompt)
    assert exported.predict(TEXTS) == model.predict(TEXTS)

    monkeypatch.chdir(tmp_path / "small")
    card = (tmp_path / "small" / "MODEL_CARD.md").read_text("utf-8")
    script = re.search(r"```python\n(.*?)```", card, re.S)[1]
    assert "textverdict" not in script
    exec(script, defined := {})
    assert model.predict(TEXTS)[-1].truncated
    for text, prediction in zip(TEXTS, model.predict(TEXTS), strict=True):
        assert defined["probabilities"](text) == pytest.approx(prediction.probabilities, abs=1e-4)


def test_the_members_of_a_stack_lose_their_float_weights_too(tiny_encoder, tmp_path):
    data = toy.dataset("text")
    model = tv.train(data, f"stack,encoder={tiny_encoder}", validation=data, test=data, threads=1).model
    assert tv.export(model, out=tmp_path / "small").predict(TEXTS) == model.predict(TEXTS)
    assert list(tmp_path.rglob("encoder.onnx")) and not list(tmp_path.rglob("model.safetensors"))
    with pytest.raises(tv.InputError, match="--overwrite"):
        tv.export(model, out=tmp_path / "small")
