"""`textverdict demo` runs on these examples."""

from dataclasses import dataclass
from pathlib import Path

from textverdict.data.dataset import Item, Task

# These reviews have dates, ratings and products, and no labels.
REVIEWS = Path(__file__).with_name("headphones.csv")


@dataclass(frozen=True)
class Demo:
    task: Task
    about: str
    path: Path
    folds: int
    inputs: tuple[Item, ...]


DEMOS = (
    Demo(
        "text",
        "What does each message to a shop want?",
        Path(__file__).with_name("messages.csv"),
        3,
        (
            Item("It's been two weeks and the box still hasn't turned up."),
            Item("Why is there a second charge on my card?"),
            Item("Does the blue one come in a larger size?"),
        ),
    ),
    Demo(
        "aspect",
        "What does each review say of the things that it mentions?",
        Path(__file__).with_name("reviews.jsonl"),
        # Fine-tuning two networks three times over would leave each too few steps to learn from.
        1,
        (
            Item("The screen is superb but the battery is awful."),
            Item("Our waiter was rude, though the soup was lovely."),
        ),
    ),
)
