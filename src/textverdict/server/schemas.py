"""These classes describe the routes' requests and responses, for validation and for OpenAPI."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MOST_INPUTS, MOST_CHARACTERS, MOST_ASPECTS, MOST_BYTES = 1000, 100_000, 100, 4 * 2**20
# An explanation costs some forty predictions.
MOST_EXPLAINED = 16

Text = Annotated[str, Field(max_length=MOST_CHARACTERS)]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Offsets(BaseModel):
    """Offsets count Unicode characters, and `end` is exclusive. Other keys are ignored."""

    model_config = ConfigDict(strict=True)
    start: Annotated[int, Field(ge=0)]
    end: Annotated[int, Field(ge=1)]


class Input(_Strict):
    text: Text | None
    aspects: Annotated[list[Text | Offsets], Field(max_length=MOST_ASPECTS)] | None = Field(
        None, description="Terms or offsets. Leave it out to have the aspects found."
    )


class Question(_Strict):
    inputs: Annotated[list[Text | Input | None], Field(max_length=MOST_INPUTS)] = Field(
        examples=[["The screen is superb but the battery is awful."]]
    )
    explain: bool = Field(
        False, description=f"Add the words that mattered, for up to {MOST_EXPLAINED} inputs."
    )


class Word(BaseModel):
    word: str
    start: int
    end: int
    weight: float


class RatedAspect(BaseModel):
    term: str
    start: int
    end: int
    label: str
    confidence: float
    probabilities: dict[str, float]
    accepted: bool | None = None
    explanation: list[Word] | None = None


class Opinion(BaseModel):
    term: str
    start: int
    end: int
    label: str
    confidence: float
    aspect: int | None = Field(
        description="An index into `aspects`, or null where the text names no subject."
    )


class Prediction(BaseModel):
    """The task decides which of `label`, `labels` and `aspects` it has. With no text, `label` is null."""

    label: str | None = None
    labels: list[str] | None = None
    aspects: list[RatedAspect] | None = None
    opinions: list[Opinion] | None = None
    confidence: float | None = None
    probabilities: dict[str, float] | None = None
    truncated: bool
    accepted: bool | None = None
    familiarity: float | None = Field(
        None, description="The share of held-out texts that were stranger to the model than this one."
    )
    unfamiliar: bool | None = Field(None, description="Its familiarity is below 0.05.")
    explanation: list[Word] | None = None


class Answer(BaseModel):
    predictions: list[Prediction]


class Health(BaseModel):
    status: Literal["ok"]


class About(BaseModel):
    name: str
    spec: str
    task: Literal["text", "multilabel", "aspect"]
    labels: list[str]
    encoder: str | None
    learnt_from: str
    calibrated: bool
    textverdict_version: str


class Refusal(BaseModel):
    detail: str
