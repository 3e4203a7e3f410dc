"""This module reads the XML of SemEval 2014 to 2016, and of the corpora that copy it."""

from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from textverdict.data.readers import limits
from textverdict.data.readers.decoding import TextStream
from textverdict.data.readers.reading import Reading
from textverdict.data.readers.table import Roles, Table, in_batches
from textverdict.errors import InputError


class _Sentences(TreeBuilder):
    """This builder collects sentences as they close, with names in lower case and without namespaces."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.rows: list[tuple[str, list[dict[str, str | None]]]] = []
        self._name = name
        self._depth = 0

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        self._depth += 1
        if self._depth > limits.NESTING:
            raise limits.nested_too_deep(self._name)
        return super().start(_local(tag), {_local(key): value for key, value in attributes.items()})

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        element = super().end(_local(tag))
        if element.tag == "sentence":
            text = element.find("text")
            spans = [_span(child) for child in element.iter() if child.tag in ("aspectterm", "opinion")]
            self.rows.append(("" if text is None else "".join(text.itertext()), spans))
            element.clear()
        return element


def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()


def _span(element: Element) -> dict[str, str | None]:
    term = element.get("term", element.get("target", "NULL"))
    return {
        "term": term,
        "start": element.get("from"),
        "end": element.get("to"),
        "label": element.get("polarity"),
    }


def read_semeval(text: TextStream, reading: Reading) -> Table:
    sentences = _Sentences(reading.name)
    parser = DefusedXMLParser(target=sentences)
    try:
        for number, block in enumerate(text.blocks()):
            parser.feed(block if number else block.lstrip())
        parser.close()
    except DefusedXmlException:
        raise InputError(
            f"{reading.name} declares XML entities, which are never expanded. Remove its DOCTYPE."
        ) from None
    except ParseError as error:
        raise InputError(f"{reading.name} is not well-formed XML: {error}. Fix it there.") from None
    if not sentences.rows:
        raise InputError(
            f"{reading.name} has no <sentence> elements. Only SemEval's XML is read; save other data as CSV."
        )
    reading.unit = "sentence"
    is_marked = any(spans for _, spans in sentences.rows)
    rows = [(sentence, spans if is_marked else None) for sentence, spans in sentences.rows]
    return Table(("text", "aspects"), in_batches(enumerate(rows, 1)), Roles(text=(0,), spans=1))
