"""Three inference engines run a BERT encoder in int8, each converted by its makers' own tools.

An engine offers several ways to run, and the benchmark keeps the fastest for each kind of work.
"""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.machine import THREADS

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

Ids = Sequence[int]
# This maps a batch to its last states, (texts, longest, width), and so many calls may run at once.
Runner = tuple[Callable[[Sequence[Ids]], Any], int]
Ways = Iterator[tuple[str, Callable[[], Runner]]]
# The cores serve either separate calls or one call together.
_LAYOUTS = tuple(dict.fromkeys([(THREADS, 1), (1, THREADS)]))
_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


def states_of(runner: Runner, texts: Sequence[Ids], tokens_a_batch: int) -> list[Any]:
    """Run texts in batches of neighbours in length, longest first. Return each text's own states."""
    run, calls = runner
    order, batches = sorted(range(len(texts)), key=lambda row: -len(texts[row])), []
    while order:
        size = max(tokens_a_batch // len(texts[order[0]]), 1)
        batches, order = [*batches, order[:size]], order[size:]
    if calls == 1 or len(batches) == 1:
        outputs = [run([texts[row] for row in batch]) for batch in batches]
    else:
        with ThreadPoolExecutor(calls) as pool:
            outputs = list(pool.map(run, ([texts[row] for row in batch] for batch in batches)))
    states = {
        row: text
        for batch, output in zip(batches, outputs, strict=True)
        for row, text in zip(batch, output, strict=True)
    }
    return [states[row][: len(texts[row])] for row in range(len(texts))]


def _padded(batch: Sequence[Ids]) -> dict[str, Any]:
    ids, mask = (np.zeros((len(batch), max(map(len, batch))), dtype=np.int64) for _ in range(2))
    for row, text in enumerate(batch):
        ids[row, : len(text)], mask[row, : len(text)] = text, 1
    return dict(zip(_INPUTS, (ids, mask, np.zeros_like(ids)), strict=True))


def _traceable(encoder: Path, attention: str) -> Any:
    """Wrap the encoder so that it takes its mask in the form that the engines' fusions look for."""
    import torch
    import transformers

    class States(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = transformers.AutoModel.from_pretrained(encoder, attn_implementation=attention)

        def forward(self, input_ids: Any, attention_mask: Any, token_type_ids: Any) -> Any:
            mask = (1.0 - attention_mask.unsqueeze(1).unsqueeze(2).float()) * -10000.0
            states = self.model.embeddings(input_ids=input_ids, token_type_ids=token_type_ids)
            return self.model.encoder(states, attention_mask=mask)[0]

    return States().eval(), tuple(map(torch.from_numpy, _padded([[101, 7, 8, 102], [101, 102]]).values()))


def _fusable_attention(layer: Any, states: Any, attention_mask: Any, **_: Any) -> tuple[Any, None]:
    """ONNX Runtime's optimiser knows attention only in this order, which transformers no longer keeps."""
    heads, width = layer.num_attention_heads, layer.attention_head_size
    query, key, value = (
        projected.view(projected.size(0), projected.size(1), heads, width).permute(0, 2, 1, 3)
        for projected in (layer.query(states), layer.key(states), layer.value(states))
    )
    weights = (query @ key.transpose(-1, -2) / width**0.5 + attention_mask).softmax(-1)
    attended = (weights @ value).permute(0, 2, 1, 3).contiguous()
    return attended.view(attended.size(0), attended.size(1), heads * width), None


class OpenVino:
    """NNCF quantises states and weights after SmoothQuant. Products use bfloat16 where the CPU has it."""

    @staticmethod
    def convert(encoder: Path, samples: Sequence[Ids], out: Path) -> None:
        import nncf
        import openvino

        module, example = _traceable(encoder, "sdpa")
        model = openvino.convert_model(
            module, example_input=example, input=[(name, [-1, -1]) for name in _INPUTS]
        )
        calibration = nncf.Dataset([_padded([text]) for text in samples])
        static = nncf.quantize(
            model, calibration, model_type=nncf.ModelType.TRANSFORMER, subset_size=len(samples)
        )
        openvino.save_model(static, out / "static.xml")
        openvino.save_model(nncf.compress_weights(model), out / "dynamic.xml")

    @classmethod
    def ways(cls, out: Path) -> Ways:
        for scales, (calls, _) in product(("static", "dynamic"), _LAYOUTS):
            yield f"{scales} scales, {calls} at once", partial(cls._runner, out / f"{scales}.xml", calls)

    @staticmethod
    def _runner(path: Path, calls: int) -> Runner:
        from queue import SimpleQueue

        import openvino

        hint = "LATENCY" if calls == 1 else "THROUGHPUT"
        options = {"PERFORMANCE_HINT": hint, "NUM_STREAMS": calls, "INFERENCE_NUM_THREADS": THREADS}
        model, idle = openvino.Core().compile_model(path, "CPU", options), SimpleQueue()
        for _ in range(calls):
            idle.put(model.create_infer_request())

        def run(batch: Sequence[Ids]) -> Any:
            request = idle.get()
            states = request.infer(_padded(batch), share_inputs=True)[0]
            idle.put(request)
            return states

        return run, calls


class CTranslate2:
    @staticmethod
    def convert(encoder: Path, samples: Sequence[Ids], out: Path) -> None:
        from ctranslate2.converters import TransformersConverter

        TransformersConverter(str(encoder)).convert(str(out), quantization="int8", force=True)

    @classmethod
    def ways(cls, out: Path) -> Ways:
        for calls, threads in _LAYOUTS:
            yield f"{calls} at once", partial(cls._runner, out, calls, threads)

    @staticmethod
    def _runner(folder: Path, calls: int, threads: int) -> Runner:
        import ctranslate2

        encoder = ctranslate2.Encoder(
            str(folder), compute_type="int8", inter_threads=calls, intra_threads=threads
        )
        return lambda batch: np.array(encoder.forward_batch(list(batch)).last_hidden_state), calls


class OnnxOptimiser:
    """ONNX Runtime's transformer optimiser fuses the graph, and its quantiser gives it dynamic scales."""

    @staticmethod
    def convert(encoder: Path, samples: Sequence[Ids], out: Path) -> None:
        import onnx
        import torch
        from onnxruntime.quantization import quantize_dynamic
        from onnxruntime.transformers import fusion_options, optimizer

        module, example = _traceable(encoder, "eager")
        for layer in module.model.encoder.layer:
            layer.attention.self.forward = partial(_fusable_attention, layer.attention.self)
        config, traced = module.model.config, str(out / "traced.onnx")
        with warnings.catch_warnings(action="ignore"):
            # The optimiser's patterns are those of the tracing exporter.
            axes = {name: {0: "texts", 1: "length"} for name in _INPUTS}
            torch.onnx.export(
                module,
                example,
                traced,
                input_names=list(_INPUTS),
                dynamic_axes=axes,
                opset_version=17,
                dynamo=False,
            )
        for norms in ("fused", "plain"):
            options = fusion_options.FusionOptions("bert")
            options.enable_skip_layer_norm = norms == "fused"
            fused = optimizer.optimize_model(
                traced, "bert", config.num_attention_heads, config.hidden_size, options, opt_level=0
            )
            assert fused.get_fused_operator_statistics()["Attention"] == config.num_hidden_layers
            fused.save_model_to_file(str(out / f"{norms}.onnx"))
            types = {"DefaultTensorType": onnx.TensorProto.FLOAT}
            quantize_dynamic(
                out / f"{norms}.onnx",
                out / f"{norms}.onnx",
                per_channel=True,
                reduce_range=True,
                extra_options=types,
            )
        Path(traced).unlink()

    @classmethod
    def ways(cls, out: Path) -> Ways:
        for norms, (calls, threads) in product(("fused", "plain"), _LAYOUTS):
            yield (
                f"{norms} norms, {calls} at once",
                partial(cls._runner, out / f"{norms}.onnx", calls, threads),
            )

    @staticmethod
    def _runner(path: Path, calls: int, threads: int) -> Runner:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        kept_apart = ["SkipLayerNormFusion"] if path.stem == "plain" else []
        session = onnxruntime.InferenceSession(path, options, disabled_optimizers=kept_apart)
        return lambda batch: session.run(None, _padded(batch))[0], calls


ENGINES = {"OpenVINO": OpenVino, "CTranslate2": CTranslate2, "ONNX Runtime's optimiser": OnnxOptimiser}
