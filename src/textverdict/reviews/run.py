"""`opinions` stores the reviews, has a model read them, and writes the tables and the page.

The whole file is read before the model starts, so a fault in it stops the run at once, and the language and
the columns are judged on rows from all through it.
"""

import logging
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from textverdict.clock import Progress, now
from textverdict.data.dataset import Source
from textverdict.data.loading import as_input
from textverdict.data.readers import open_inputs
from textverdict.errors import InputError
from textverdict.language.detect import Language, detect_language
from textverdict.options.opinions import OpinionsOptions
from textverdict.reviews.analysis import Questions, answer, form_themes
from textverdict.reviews.columns import Columns
from textverdict.reviews.dates import store_dates
from textverdict.reviews.mentions import MentionStore, mentions_in
from textverdict.reviews.own_themes import own_themes
from textverdict.reviews.polarity import polarities
from textverdict.reviews.ratings import store_ratings
from textverdict.reviews.results import Opinions, Written
from textverdict.reviews.store import ReviewStore
from textverdict.reviews.summary import Wording
from textverdict.reviews.tables import file_names, tables_of, write_tables
from textverdict.reviews.vectors import phrase_encoder
from textverdict.runtime import ready
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import Model, files_of, manifest_of
from textverdict.runtime.streaming import Predictor, predict_chunks
from textverdict.storage.guard import protect_inputs
from textverdict.storage.manifest import write_json
from textverdict.storage.output import RESULTS, SCHEMA_VERSION, claim, remove
from textverdict.version import __version__

PAGE, MENTIONS = "opinions.html", "mentions.csv"
_ROWS_SAMPLED = 300

log = logging.getLogger(__name__)


def run_opinions(
    options: OpinionsOptions, render: Callable[[Opinions], str], cluster: Predictor | None
) -> Opinions:
    """Analyse the reviews. `render` makes the page, and is passed in because pages are a layer above."""
    model = None if options.model is None else options.load_model()
    if model and model.task != "aspect":
        raise InputError(
            f"opinions needs an aspect model, and this one is for the {model.task} task. "
            "Leave the model out to use a ready one, or train one with --model span."
        )
    protect_inputs(options.out, [options.data, options.themes, *(files_of(model) if model else ())])
    with nullcontext() if options.out is None else claim(Path(options.out)) as output:
        if output and output.written_files() and not options.overwrite:
            raise InputError(
                f"{output.path} holds another run's output. "
                "Add --overwrite to replace it, or choose another --out."
            )
        found, write = _Run(options, cluster).analyse(model)
        if output:
            try:
                with output.staging() as draft:
                    write(draft)
                    write_json(draft / RESULTS, found)
                    (draft / PAGE).write_text(render(found), encoding="utf-8", errors="replace")
            finally:
                remove(output.work)
    return found


class _Run:
    def __init__(self, options: OpinionsOptions, cluster: Predictor | None) -> None:
        self._options, self._cluster = options, cluster
        self._store = ReviewStore()
        self._warnings: list[str] = []

    def analyse(self, given: Model | None) -> tuple[Opinions, Callable[[Path], None]]:
        """Return the result, and a function that writes its tables into a folder."""
        options, store = self._options, self._store
        own = own_themes(options.theme, options.themes)
        source, names = self._read_file(given)
        texts, rows = store.sample(_ROWS_SAMPLED)
        columns = Columns(source.name, names, rows, source.columns.text, self._warn)
        dates = store_dates(store, columns, options.time_column)
        ratings = store_ratings(store, columns, options.rating_column)
        language = detect_language(texts)
        model, name = self._choose_model(given, language, source.name)
        signs = polarities(model.labels, options.positive, options.negative)

        mentions = self._find_mentions(model, signs)
        self._report("Joining the mentions into themes", 1.0)
        mentions.join_terms(options.same)
        hardware = Hardware.choose(options.threads, options.device)
        embed, encoder = phrase_encoder(language.english, hardware, self._warn)
        form_themes(mentions, own, embed, options.terms)

        asked = Questions(
            grouped=options.group_column is not None,
            date_column=dates.name if dates else None,
            rating_column=(ratings[0].name, ratings[1]) if ratings else None,
            own_themes=list(own),
            examples=options.examples,
        )
        found = Opinions(
            schema_version=SCHEMA_VERSION,
            name=source.name,
            model=name,
            learnt_from=manifest_of(model).origin,
            polarity=signs,
            theme_encoder=encoder,
            warnings=tuple(self._warnings),
            run=Written((), __version__),
            **answer(store, asked),
        )
        tables = tables_of(found, store, names)
        written = Written(tuple(sorted([PAGE, *file_names(tables)])), __version__)
        found = replace(found, summary=tuple(Wording(found).summary()), run=written)
        found.keep_tables(tables)
        return found, lambda folder: write_tables(folder, tables, found.summary)

    def _read_file(self, model: Model | None) -> tuple[Source, tuple[str, ...]]:
        """Store every row, and return how the file was read and the names of its columns."""
        remembered = manifest_of(model).columns if model else None
        reading = replace(self._options.reading, task="aspect", time_column=None, remembered=remembered)
        inputs = open_inputs(as_input(self._options.data), reading)
        for chunk in inputs.chunks():
            self._store.add(chunk)
            self._report(f"{self._store.reviews:,} reviews read", 0.0)
        source = inputs.source
        if not self._store.reviews:
            raise InputError(
                f"{source.name} has no reviews. Give a file with a review in each row, "
                "or name their column with --text-column."
            )
        for notice in source.notices:
            log.info(notice)
        for warning in source.warnings:
            self._warn(warning)
        return source, inputs.columns

    def _choose_model(self, given: Model | None, language: Language, file: str) -> tuple[Model, str]:
        """Return the model to use, and the name that the page calls it by."""
        if given is None:
            name = _ready_model_for(language, file)
            return replace(self._options, model=name).load_model(), name
        manifest, asked = manifest_of(given), self._options.model
        name = asked if asked in (ready.ENGLISH, ready.MULTILINGUAL) else manifest.name
        known = language.code in ready.LANGUAGES and name == ready.MULTILINGUAL
        if not known and language.code != "und" and language.name != manifest.origin.language:
            self._warn(
                f"The reviews are in {language.name}, "
                f"and the model learnt from {manifest.origin.language} ones."
            )
        return given, name

    def _find_mentions(self, model: Model, signs: Mapping[str, int]) -> MentionStore:
        store, terms, started, done = self._store, self._options.terms, now(), 0
        mentions = MentionStore(store)
        for batch in predict_chunks(
            model, store.chunks(), terms, plurals=True, cluster=self._cluster, warn=self._warn
        ):
            for review, item, prediction in zip(batch.places, batch.items, batch.predictions, strict=True):
                # Where the user names the aspects, only those are wanted.
                mentions.add(review, mentions_in(item.text, prediction, signs, unnamed=item.aspects is None))
            done += len(batch.items)
            left = (now() - started) * (store.reviews - done) / done
            self._report(f"Finding the opinions in {store.reviews:,} reviews", done / store.reviews, left)
        return mentions

    def _report(self, stage: str, fraction: float, seconds_left: float | None = None) -> None:
        if self._options.progress:
            self._options.progress(Progress(stage, fraction, seconds_left))

    def _warn(self, message: str) -> None:
        """A warning goes to the log now, and on to the page."""
        self._warnings.append(message)
        log.warning(message)


def _ready_model_for(language: Language, file: str) -> str:
    """Choose the ready model, and say which it is."""
    if language.english:
        name, spoken = ready.ENGLISH, "in English"
    elif language.code in ready.LANGUAGES:
        name = ready.MULTILINGUAL
        spoken = "not all in English" if language.code == "en" else f"in {language.name}"
    else:
        spoken = "a language that could not be told" if language.code == "und" else language.name
        raise InputError(
            f"The reviews in {file} are in {spoken}, which neither ready model knows. "
            "Train a model on labelled sentences in that language, "
            f"or try the nearest by name: textverdict opinions {ready.MULTILINGUAL} DATA"
        )
    log.info(f"The reviews are {spoken}, so {name} reads them.")
    return name
