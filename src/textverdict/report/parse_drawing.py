"""This module draws a parse as arcs beside a column of words, so that a long sentence fits a phone."""

from dataclasses import dataclass

from textverdict.runtime.prediction import Rewiring

ROW = 20
_LEFT, _WIDEST = 104, 150


@dataclass(frozen=True)
class Drawing:
    block: int | None
    added: int
    pruned: int
    # Each arc is an SVG path with its CSS class.
    arcs: list[tuple[str, str]]


def draw_stages(graph: Rewiring) -> list[Drawing]:
    """Draw the graph after each block. An arc counts as pruned if either of its directions was pruned."""
    parse = {(min(word, head), max(word, head)) for word, head in enumerate(graph.heads) if word != head}
    if not graph.stages:
        return [Drawing(None, 0, 0, [(_arc(*edge), "kept") for edge in sorted(parse)])]
    drawings = []
    for stage in graph.stages:
        added, pruned = (
            {(min(edge), max(edge)) for edge in edges if edge[0] != edge[1]}
            for edges in (stage.added, stage.pruned)
        )
        kinds = (
            dict.fromkeys(sorted(parse), "kept")
            | dict.fromkeys(sorted(pruned), "pruned")
            | dict.fromkeys(sorted(added), "added")
        )
        drawings.append(
            Drawing(
                stage.block, len(added), len(pruned), [(_arc(*edge), kind) for edge, kind in kinds.items()]
            )
        )
    return drawings


def _arc(upper: int, lower: int) -> str:
    top, bottom = ROW * upper + ROW // 2, ROW * lower + ROW // 2
    reach = _LEFT + round(_WIDEST * (lower - upper) / (lower - upper + 7))
    return f"M{_LEFT} {top}C{reach} {top} {reach} {bottom} {_LEFT} {bottom}"
