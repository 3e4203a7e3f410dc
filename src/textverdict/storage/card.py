"""The model card tells someone who is handed a model what they should know of it."""

import re
from collections.abc import Iterator, Sequence

from textverdict.evaluation.scores import Scores
from textverdict.language.printable import printable
from textverdict.storage.manifest import Manifest

ONE_TARGET = (
    "The training data marks only one target per text, so the model is poor at extracting aspects. "
    "Name them with --term or an aspect column."
)
UNCALIBRATED = (
    "The model is not calibrated, as no held-out labels have checked it. Its confidences rank its guesses, "
    "and are not the chances of being right."
)
_SCORE_NAMES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "extraction_f1": "extraction F1",
    "end_to_end_f1": "end-to-end F1",
    "opinion_f1": "opinion F1",
    "triplet_f1": "triplet F1",
}


def model_card(manifest: Manifest, scores: Scores | None, notes: Sequence[str]) -> str:
    """Write the card in Markdown. `notes` say how the test `scores` came about."""
    origin = manifest.origin
    sections = {
        "Data": [
            f"It learnt the {manifest.task} task from {origin.examples:,} examples of {_text(origin.name)}. "
            f"Language: {origin.language}.",
            "",
            f"Labels: {', '.join(map(_text, manifest.labels))}.",
        ],
        "Training": [
            f"textverdict {manifest.textverdict_version}, seed {manifest.seed}: {_text(manifest.spec)}"
        ],
        "Scores": list(_scores(scores, notes)),
        "Limits": [f"- {limit}" for limit in _limits(manifest)],
        "Licences": [
            "- The training data's terms apply to this model too.",
            *(
                f"- It holds weights of {_text(name)}, whose card states "
                + (
                    f"the licence {_text(licence)}."
                    if licence
                    else "no licence that could be read. Ask its makers."
                )
                for name, licence in manifest.licences.items()
            ),
        ],
    }
    body = (f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items())
    return "\n\n".join([f"# Model card: {manifest.name}", *body]) + "\n"


def _scores(scores: Scores | None, notes: Sequence[str]) -> Iterator[str]:
    if scores is None:
        advice = "It was not scored on a test set. Run `textverdict evaluate` on rows that it has not seen."
        yield " ".join([*(_text(note) for note in notes if note != UNCALIBRATED), advice])
        return
    values = {name: getattr(scores, key) for key, name in _SCORE_NAMES.items()}
    said = ", ".join(f"{name} {value:.1%}" for name, value in values.items() if value is not None)
    yield " ".join([f"On {scores.examples:,} test examples: {said}.", *map(_text, notes)])
    yield from ("", "| label | examples | precision | recall | F1 |", "|---|---|---|---|---|")
    for label, row in scores.per_label.items():
        yield f"| {_text(label)} | {row.support:,} | {row.precision:.1%} | {row.recall:.1%} | {row.f1:.1%} |"


def _limits(manifest: Manifest) -> Iterator[str]:
    yield "Scores and confidences hold for texts like the training data. Check them on any other kind."
    yield "It knows no labels but these, and it repeats any bias in how they were given."
    if not manifest.calibrated:
        yield UNCALIBRATED
    if manifest.origin.one_target:
        yield ONE_TARGET
    yield (
        "Its vocabulary holds words of the training texts, hashed or as written, and it keeps a short "
        "hash of each text. Whoever has this folder can test whether a word or a text was among them."
    )


def _text(value: str) -> str:
    """Escape a user's text, so that Markdown shows just its characters."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(value))
