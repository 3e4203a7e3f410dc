"""An encoder and a linear head are saved to run without torch, in int8 where that keeps the answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from textverdict.arrays import Floats
from textverdict.evaluation.intervals import paired_difference
from textverdict.models.contract import Context, ModelFiles, Problem, TrainingRecord
from textverdict.models.neural.encoder.network import FOLDER, Encoder
from textverdict.models.settings import Settings, setting
from textverdict.runtime.features import Clean
from textverdict.runtime.hub import EncoderFiles
from textverdict.runtime.scorers import LinearHead
from textverdict.runtime.tokens import EncoderTokenizer, Tokens

LEAST_AGREEMENT = 0.98
SAMPLES_FOR_INT8 = 16
_MOST_CHECKED, _FEWEST_CHECKED = 1000, 200
_SHARE_OF_TIME_FOR_CHECK = 0.06


@dataclass(frozen=True)
class Int8Settings(Settings):
    int8: bool | None = setting(None, "save in int8; auto does where it gives the float model's labels")


@dataclass(frozen=True)
class ExportSettings(Int8Settings):
    max_pieces: int = setting(256, "a longer text keeps its head and tail", low=8)
    clean: Clean = setting("none", "tweets turns links, mentions and hashtags into fixed words")


@dataclass(frozen=True)
class Int8Check:
    passed: bool
    note: str
    figures: dict[str, float] | None = None


def texts_to_check(problem: Problem, context: Context, float_seconds: float) -> int:
    affordable = _SHARE_OF_TIME_FOR_CHECK * context.time_limit.seconds_left() / float_seconds
    return int(
        min(_MOST_CHECKED, max(_FEWEST_CHECKED, affordable), len(problem.validation) + len(problem.train))
    )


def check_int8(exact: Floats, quantised: Floats, problem: Problem) -> Int8Check:
    """Compare float32 and int8 logits of the same texts, which start with the validation rows."""
    if problem.multilabel:
        agreement = float(((exact > 0) == (quantised > 0)).all(axis=1).mean())
    else:
        agreement = float((exact.argmax(axis=1) == quantised.argmax(axis=1)).mean())
    figures, loss = {"agreement": agreement}, None
    if validated := min(len(exact), problem.validation.examples):
        before, after = problem.judge(exact[:validated]), problem.judge(quantised[:validated])
        figures |= {"float32": before.value(problem.metric), "int8": after.value(problem.metric)}
        loss = paired_difference(before, after, problem.metric, problem.seed)
    found = f"the float model's labels on {agreement:.1%} of {len(exact):,} texts"
    if agreement < LEAST_AGREEMENT:
        return Int8Check(
            False, f"Kept in float32, as int8 gave {found}, short of {LEAST_AGREEMENT:.0%}.", figures
        )
    if loss and loss.interval[0] > 0:
        return Int8Check(
            False, f"Kept in float32, as int8 lost {100 * loss.difference:.1f} points on validation.", figures
        )
    return Int8Check(True, f"Saved in int8, which gave {found}.", figures)


def head_of(layer: nn.Linear) -> LinearHead:
    return LinearHead(layer.weight.detach().cpu().numpy().T, layer.bias.detach().cpu().numpy())


def finish_folder(
    folder: Path,
    files: EncoderFiles,
    encoder: Encoder,
    tokenizer: EncoderTokenizer,
    head: LinearHead,
    settings: Int8Settings,
    training: TrainingRecord,
    check: Int8Check,
) -> ModelFiles:
    """Write every file of the model except the ONNX graph."""
    encoder.save(folder)
    tokenizer.save(folder)
    head.save(folder)
    training = replace(
        training,
        encoder=files.id,
        precision="int8" if check.passed else "float32",
        int8_check=check.figures,
        notes=(check.note,) if check.note else None,
    )
    return ModelFiles(
        "onnx",
        {"unknown_piece": tokenizer.unknown},
        replace(settings, int8=check.passed),
        training,
        encoder_revision=files.revision,
        licences=files.licences,
        optional_files=(f"{FOLDER}/model.safetensors", f"{FOLDER}/config.json"),
    )


def for_whole_texts(
    fitted: ModelFiles, limit: int, clean: Clean, inputs: Sequence[Tokens], validation_logits: Floats | None
) -> ModelFiles:
    """Complete `fitted` for a model that reads each text as one input. `inputs` are the training texts."""
    notes = fitted.training.notes or ()
    if cut := sum(tokens.truncated for tokens in inputs):
        notes += (f"{cut:,} training texts were over {limit} tokens, and kept their head and tail.",)
    return replace(
        fitted,
        config={"max_pieces": limit, "clean": clean, **fitted.config},
        training=replace(fitted.training, notes=notes or None),
        validation_logits=validation_logits,
    )
