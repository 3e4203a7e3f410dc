"""A manifest names its scorer and extractor, and these tables say which class each name stands for."""

OPINION_SCORER, COMBINED_SCORER = "span-opinions", "combined"
# The keys are written into manifests, so they stay for good; the code behind them may move.
SCORERS = {
    "constant": "runtime.scorers:ConstantScorer",
    "linear": "runtime.scorers:LinearScorer",
    "trees": "runtime.trees:TreeScorer",
    "onnx": "runtime.scorers:OnnxScorer",
    "span": "runtime.span_scorer:SpanScorer",
    OPINION_SCORER: "runtime.opinion_scorer:OpinionScorer",
    COMBINED_SCORER: "runtime.combined:CombinedScorer",
    "aspect-network": "models.neural.aspects.scorer:AspectScorer",
}
QUICK_SCORERS = ("constant", "linear", "trees")
EXTRACTORS = {
    "span": SCORERS["span"],
    OPINION_SCORER: SCORERS[OPINION_SCORER],
    "words": "runtime.word_extractor:WordExtractor",
}
