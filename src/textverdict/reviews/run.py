"""This module reads the reviews, and writes the tables and the page."""

import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from textverdict.clock import OnProgress, Progress
from textverdict.data.writers import open_writer
from textverdict.errors import InputError
from textverdict.language.detect import detect_language
from textverdict.language.sentences import sentence_around, sentence_starts
from textverdict.options.opinions import OpinionsOptions
from textverdict.reviews.mentions import Mention, MentionStore
from textverdict.reviews.polarity import polarities
from textverdict.reviews.results import Opinions, Written
from textverdict.runtime.model import Model, files_of, manifest_of
from textverdict.runtime.prediction import Prediction
from textverdict.runtime.streaming import Predictor, Stream, predict_file
from textverdict.storage.card import ONE_TARGET
from textverdict.storage.guard import protect_inputs
from textverdict.storage.manifest import write_json
from textverdict.storage.output import RESULTS, SCHEMA_VERSION, claim, remove
from textverdict.version import __version__

PAGE, MENTIONS, TOPICS, TOPICS_BY_GROUP = "opinions.html", "mentions.csv", "topics.csv", "topics-by-group.csv"
_TOPICS_KEPT, _GROUPS_KEPT = 100, 24
# This much of a sentence is kept on each side of the mention.
_CHARACTERS_KEPT = 300
_LONGEST_GROUP_NAME = 200
_TEXTS_FOR_LANGUAGE = 200

log = logging.getLogger(__name__)


def run_opinions(
    model: Model, options: OpinionsOptions, render: Callable[[Opinions], str], cluster: Predictor | None
) -> Opinions:
    """Analyse the reviews. `render` makes the page, and is passed in because pages are a layer above."""
    source, reading, out = options.data, options.reading, options.out
    if model.task != "aspect":
        raise InputError(
            f"opinions needs an aspect model, and this one is for the {model.task} task. "
            "Train one: textverdict train dataset:restaurant-xml --model span --budget 10m"
        )
    if reading.time_column:
        raise InputError("opinions splits by --group-column. Name a column of months or products there.")
    signs = polarities(model.labels, options.positive, options.negative)
    protect_inputs(out, [source, *files_of(model)])
    with ExitStack() as stack:
        path = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="textverdict-")) if out is None else out
        )
        output = stack.enter_context(claim(path))
        if output.written_files() and not options.overwrite:
            raise InputError(
                f"{path} holds another run's output. Add --overwrite to replace it, or choose another --out."
            )
        stream = predict_file(model, source, reading, options.terms, cluster=cluster)
        remove(output.work)
        output.work.mkdir()
        stack.callback(remove, output.work)
        store = stack.enter_context(closing(MentionStore(output.work / "mentions.sqlite")))
        counts, language = _read(stream, signs, store, options.progress)
        if not counts["reviews"]:
            raise InputError(f"{stream.source().name} has no texts. Name their column with --text-column.")
        store.join_terms(options.same)

        grouped, origin = reading.group_column is not None, manifest_of(model).origin
        groups = store.largest_groups(_GROUPS_KEPT) if grouped else ()
        warnings = [ONE_TARGET] * (origin.one_target and not options.terms)
        if language not in (None, origin.language):
            warnings.append(
                f"The reviews are in {language}, and the model learnt from {origin.language} ones."
            )
            log.warning(warnings[-1])
        with output.staging() as draft:
            _write_tables(store, draft, grouped=grouped)
            found = Opinions(
                schema_version=SCHEMA_VERSION,
                name=stream.source().name,
                model=manifest_of(model).name,
                learnt_from=origin,
                polarity=signs,
                reviews=counts["reviews"],
                blank_rows=counts["blank"],
                reviews_without_mentions=counts["silent"],
                overall=store.overall(),
                topic_count=store.count("names"),
                topics=store.largest_topics(
                    _TOPICS_KEPT, [group.name for group in groups], examples=options.examples
                ),
                group_count=store.count("groups") if grouped else 0,
                groups=groups,
                warnings=tuple(warnings),
                run=Written(tuple(sorted([PAGE, *(entry.name for entry in draft.iterdir())])), __version__),
            )
            write_json(draft / RESULTS, found)
            (draft / PAGE).write_text(render(found), encoding="utf-8", errors="replace")
    return found


def _read(
    stream: Stream, signs: Mapping[str, int], store: MentionStore, progress: OnProgress | None
) -> tuple[Counter[str], str | None]:
    """Store every mention, and return the counts of rows and the language of the first reviews."""
    counts: Counter[str] = Counter()
    sample: list[str] = []
    for batch in stream.batches:
        reviews = [
            (place, _storable(group[:_LONGEST_GROUP_NAME]) or "(blank)", item.text, prediction)
            for place, group, item, prediction in zip(
                batch.places, batch.groups, batch.items, batch.predictions, strict=True
            )
            if prediction.aspects is not None
        ]
        store.add(
            (review[1] for review in reviews), (m for review in reviews for m in _mentions(*review, signs))
        )
        counts.update(
            reviews=len(reviews),
            blank=len(batch.items) - len(reviews),
            silent=sum(not r[3].aspects for r in reviews),
        )
        sample += [review[2] for review in reviews][: _TEXTS_FOR_LANGUAGE - len(sample)]
        if progress:
            progress(Progress(f"{counts['reviews']:,} reviews read", 0.0))
    language = detect_language(sample) if sample else None
    return counts, language.name if language and language.code != "und" else None


def _mentions(
    row: int | str, group: str, text: str, prediction: Prediction, signs: Mapping[str, int]
) -> Iterator[Mention]:
    starts = sentence_starts(text) if prediction.aspects else []
    for aspect in prediction.aspects or ():
        start, end = sentence_around(text, starts, (aspect.start, aspect.end))
        start, end = max(start, aspect.start - _CHARACTERS_KEPT), min(end, aspect.end + _CHARACTERS_KEPT)
        yield Mention(
            row,
            group,
            _storable(aspect.term),
            aspect.start,
            aspect.end,
            _storable(aspect.label),
            signs[aspect.label],
            round(aspect.confidence, 4),
            _storable(text[start:end]),
            start,
        )


def _storable(text: str) -> str:
    """SQLite takes no lone surrogates. Each becomes one question mark, which keeps the offsets."""
    return text.encode("utf-8", "replace").decode()


def _write_tables(store: MentionStore, folder: Path, *, grouped: bool) -> None:
    group = ["group"] * grouped
    columns = ["row", *group, "topic", "term", "start", "end", "label", "confidence", "sentence"]
    with open_writer(folder / MENTIONS, columns, overwrite=False) as writer:
        writer.write(row if grouped else (row[0], *row[2:]) for row in store.mentions())
    counts = ["mentions", "reviews", "positive", "neutral", "negative"]
    for name in (TOPICS, TOPICS_BY_GROUP)[: 1 + grouped]:
        by_group = name == TOPICS_BY_GROUP
        columns = ["topic", *["group"] * by_group, *counts, "net", "net_low", "net_high"]
        with open_writer(folder / name, columns, overwrite=False) as writer:
            writer.write(
                [
                    *names,
                    *(getattr(tally, count) for count in counts),
                    *(round(net, 3) for net in (tally.net, *tally.interval)),
                ]
                for names, tally in store.every_topic(by_group=by_group)
            )
