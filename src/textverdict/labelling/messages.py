"""The session and the learner exchange these. A text is known by its index in `Texts`."""

from dataclasses import dataclass, field

from textverdict.labelling.score import Score

# An example is a text and its labels.
Example = tuple[int, tuple[str, ...]]


@dataclass(frozen=True)
class Setup:
    texts: list[str]
    reserved: int  # The texts before this one are the random ones, which the learner never offers.
    multilabel: bool
    encoder: str | None  # None takes the default, and "none" keeps to TF-IDF.
    threads: int


@dataclass(frozen=True)
class Lesson:
    """This is all that has been answered so far."""

    # Each label comes with the words that say what it means.
    labels: dict[str, str]
    train: list[Example]  # The oldest is first.
    # For each training example, how many labels had been given before it, the random ones included.
    given_before: list[int]
    test: list[Example]
    closed: frozenset[int]
    wants_groups: bool


@dataclass(frozen=True)
class Guess:
    likeliest: tuple[str, ...]
    # For sets of labels, these are the ones that the model would give.
    chosen: tuple[str, ...] = ()


@dataclass(frozen=True)
class Group:
    typical: tuple[int, ...]
    members: frozenset[int]
    share: float


@dataclass(frozen=True)
class Advice:
    model: str = "starting"
    # The texts most worth asking about come first.
    guesses: dict[int, Guess] = field(default_factory=dict)
    score: Score | None = None
    groups: list[Group] | None = None
    # An encoder is still at work, so the same lesson may soon give other advice.
    catching_up: bool = False
    warning: str | None = None
