"""This module lists the accuracy runs, with the published scores that they are compared with."""

from dataclasses import dataclass, field

_BERT = "bert,encoder=google-bert/bert-base-uncased"
_CHINESE_BERT = "bert,encoder=google-bert/bert-base-chinese"
_CHINESE_EXAMPLE = "这家酒店的风景和服务都非常糟糕"
_BEST_AT_BASE_SIZE = {"laptop-xml": 0.838, "restaurant-xml": 0.893, "mams": 0.845}
_CHINESE_STUDY = (
    f"--budget none --tolerance 0 --model boosting --model {_CHINESE_BERT},epochs=1,batch_size=16"
)
_IMDB_LEARNERS = {
    "voting": 0.9007,
    "ridge": 0.8990,
    "linear-svc": 0.8989,
    "logistic": 0.8949,
    "passive-aggressive": 0.8931,
    "naive-bayes": 0.8771,
}


@dataclass(frozen=True)
class Run:
    command: str
    data: str
    flags: str = ""
    # These are published test scores by model. The one under "recommended" goes beside compare's choice.
    published: dict[str, float] = field(default_factory=dict)
    # Data without a test part is split at random, as in the study, and this share of it tests.
    test_share: float | None = None
    # That split keeps the repeats of a text on one side, which the study's does not.
    repeats_together: bool = False
    # A budget has the test rows sampled, so `evaluate` scores the saved model on all of them afterwards.
    scored_whole: bool = False
    # The saved model labels this sentence.
    sentence: str | None = None


RUNS = {
    "laptop-bert4gcn": Run(
        "train",
        "laptop",
        "--model bert4gcn,encoder=google-bert/bert-base-uncased,epochs=4",
        {"bert4gcn": 0.7749},
    ),
    **{
        f"span-{data}": Run(
            "train",
            data,
            f"--threads 1 --model span,encoder=FacebookAI/roberta-base,epochs={epochs}",
            {"span": _BEST_AT_BASE_SIZE[data]},
        )
        for data, epochs in (("laptop-xml", 4), ("restaurant-xml", 4), ("mams", 3))
    },
    **{
        f"span-{data}-30m": Run("train", data, "--budget 30m --from ready:reviews", {"span": best})
        for data, best in _BEST_AT_BASE_SIZE.items()
    },
    "restaurant-default": Run("compare", "restaurant-xml"),
    "tweets-2m": Run("compare", "disaster-tweets", "--budget 2m --tolerance 0", {"recommended": 0.8361}),
    "tweets-10m": Run("compare", "disaster-tweets", "--budget 10m --tolerance 0", {"recommended": 0.8361}),
    "banking77-2m": Run("compare", "banking77", "--budget 2m --tolerance 0", {"recommended": 0.931}),
    "portuguese-5m": Run("compare", "portuguese-news", "--budget 5m --tolerance 0", test_share=0.25),
    "chinese-30m": Run(
        "compare", "chinese-hotels", "--budget 30m --tolerance 0", {"recommended": 0.9381}, 0.15
    ),
    "goemotions-20m": Run("compare", "goemotions", "--budget 20m --tolerance 0", {"recommended": 0.46}),
    "imdb-10m": Run("compare", "imdb", "--budget 10m --tolerance 0", {"recommended": 0.9387}),
    "imdb-60m": Run(
        "compare", "imdb", "--budget 60m --tolerance 0", {"recommended": 0.9387}, scored_whole=True
    ),
    "study-imdb": Run(
        "compare",
        "imdb",
        "--budget none " + " ".join(f"--model {name},words=1-2,characters=none" for name in _IMDB_LEARNERS),
        _IMDB_LEARNERS,
    ),
    # Reviews are read as far as BERT reaches, and small batches give more steps to a part of an epoch.
    "study-imdb-bert-150m": Run(
        "train", "imdb", f"--budget 150m --model {_BERT},max_pieces=512,batch_size=8", {"bert": 0.9387}
    ),
    "study-tweets": Run(
        "compare",
        "disaster-tweets",
        f"--budget none --model automl --model {_BERT},clean=tweets",
        {"automl": 0.7875, "bert": 0.8361},
    ),
    "study-portuguese": Run(
        "compare",
        "portuguese-news",
        "--budget none --model boosting --model bert,epochs=4",
        {"boosting": 0.8480, "bert": 0.9093},
        0.25,
    ),
    "study-chinese": Run(
        "compare",
        "chinese-hotels",
        _CHINESE_STUDY,
        {"boosting": 0.7399, "bert": 0.9381},
        0.15,
        sentence=_CHINESE_EXAMPLE,
    ),
    "study-chinese-grouped": Run(
        "compare", "chinese-hotels", _CHINESE_STUDY, test_share=0.15, repeats_together=True
    ),
    "study-chinese-longer": Run(
        "train",
        "chinese-hotels",
        f"--budget none --model {_CHINESE_BERT},epochs=2,batch_size=16",
        {"bert": 0.9381},
        0.15,
        sentence=_CHINESE_EXAMPLE,
    ),
}
