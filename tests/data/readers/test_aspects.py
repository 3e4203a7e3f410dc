import json

import pytest
from data.readers.samples import delimited, skipped, spans

from textverdict.data.dataset import Aspect, Item
from textverdict.data.readers import ReadOptions, example_rows, parse_item, read_dataset
from textverdict.errors import InputError
from textverdict.language.words import occurrences

TEXT = "Fine tea but slow table service"
WANTED = [("tea", 5, "pos"), ("table service", 18, "neg")]
TOKENS = TEXT.split()


def tagged(*tags):
    return "".join(f"{token} {tag}\n" for token, tag in zip(TOKENS, tags, strict=True)) + "\n"


FORMATS = {
    "terms": f"sentence,target,polarity\n{TEXT},tea,pos\n{TEXT},table service,neg\n",
    "unknown names": f"Satz,Ding,Urteil\n{TEXT},tea,pos\n{TEXT},table service,neg\n",
    "offsets": f"text,from,to,label\n{TEXT},5,8,pos\n{TEXT},18,31,neg\n",
    "three lines": "Fine $T$ but slow table service\ntea\npos\nFine tea but slow $T$\ntable service\nneg\n",
    "2014": f"""<sentences><sentence><text>{TEXT}</text><aspectTerms>
        <aspectTerm term="tea" polarity="pos" from="5" to="8"/>
        <aspectTerm term="table service" polarity="neg" from="18" to="31"/>
        </aspectTerms></sentence></sentences>""",
    "tags": tagged("O", "B-pos", "O", "O", "B-neg", "I-neg"),
    "unified tags": tagged("O", "T-pos", "O", "O", "T-neg", "T-neg"),
    "a block an aspect": tagged("O -100", "B-ASP pos", "O -100", "O -100", "B-ASP -100", "I-ASP -100")
    + tagged("O -100", "B-ASP -100", "O -100", "O -100", "B-ASP neg", "I-ASP neg"),
    "token offsets": json.dumps(
        [
            {
                "token": TOKENS,
                "aspects": [
                    {"term": ["tea"], "from": 1, "to": 2, "polarity": "pos"},
                    {"term": ["table", "service"], "from": 4, "to": 6, "polarity": "neg"},
                ],
            }
        ]
    ),
    "doccano": json.dumps({"text": TEXT, "label": [[5, 8, "pos"], [18, 31, "neg"]]}),
    "doccano entities": json.dumps(
        {
            "text": TEXT,
            "entities": [{"start_offset": a, "end_offset": a + len(t), "label": b} for t, a, b in WANTED],
        }
    ),
    "Label Studio": json.dumps(
        [
            {
                "data": {"review": TEXT},
                "annotations": [
                    {
                        "result": [
                            {"value": {"start": a, "end": a + len(t), "labels": [b]}} for t, a, b in WANTED
                        ]
                    }
                ],
            }
        ]
    ),
    "a list in a cell": delimited(
        [("text", "aspects"), (TEXT, [{"term": t, "label": b} for t, _, b in WANTED])]
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_one_text_with_its_spans(write, name):
    dataset = read_dataset(write(FORMATS[name], "data.txt"))
    assert (dataset.task, dataset.texts, spans(dataset), skipped(dataset)) == ("aspect", [TEXT], WANTED, [])


def test_terms_take_free_whole_words_first(write):
    text = "The teapot held tea, then more tea"
    rows = [(text, term, "pos") for term in ("tea", "tea", "THE", "pot", "milk")] + [("Nothing here", "", "")]
    dataset = read_dataset(write(delimited([("text", "aspect", "label"), *rows])))
    assert [span[:2] for span in spans(dataset)] == [("The", 0), ("pot", 7), ("tea", 16), ("tea", 31)]
    assert skipped(dataset) == [("row 6", "'milk' is not in the text")]
    assert dataset.targets[1] == ()


@pytest.mark.parametrize("span", [{"term": "tea", "start": 8, "end": 11}, {"start": 8, "end": 11}])
def test_offsets_counted_in_utf16_are_corrected(span):
    dataset = read_dataset([{"text": "😋 Fine tea here", "aspects": [span | {"label": "pos"}]}])
    assert spans(dataset) == [("tea", 7, "pos")]
    assert "corrected" in dataset.source.warnings[0]


def test_a_repeated_example_is_kept(write):
    dataset = read_dataset(write(FORMATS["three lines"] * 2 + "$T$ for $T$\ntea\npos\n", "data.seg"))
    assert dataset.texts == [TEXT, TEXT, "tea for tea"]
    assert spans(dataset) == [*WANTED, *WANTED, ("tea", 0, "pos")]


def test_conflict_and_null_are_listed_and_survive_a_round_trip(write):
    content = f"""<Reviews><Review><sentences><sentence><text>{TEXT}</text><Opinions>
        <Opinion target="tea" polarity="conflict" from="5" to="8"/>
        <Opinion target="NULL" polarity="neg" from="0" to="0"/>
        <Opinion target="table service" polarity="neg" from="18" to="31"/>
        </Opinions></sentence><sentence><text>We left.</text></sentence></sentences></Review></Reviews>"""
    dataset = read_dataset(write(content, "data.xml"))
    assert dataset.targets == [(Aspect(5, 8), Aspect(18, 31, "neg")), ()]
    assert [reason for _, reason in skipped(dataset)] == ["'tea' is labelled conflict", "the target is NULL"]
    assert read_dataset(list(example_rows(dataset))).targets == dataset.targets


def test_aspects_are_not_read_as_another_task(write):
    with pytest.raises(InputError, match="--task aspect"):
        read_dataset(write(FORMATS["2014"]), ReadOptions(task="text"))


def test_parse_item():
    assert parse_item("Tea") == parse_item({"text": "Tea"}) == parse_item(Item("Tea")) == Item("Tea")
    assert parse_item({"text": "Tea", "aspects": []}).aspects == ()
    item = parse_item({"text": "tea, teapot, tea", "aspects": ["tea", {"start": 5, "end": 11}]})
    assert item.aspects == (Aspect(0, 3), Aspect(13, 16), Aspect(5, 11))
    assert parse_item({"text": "Tea, TEAPOT, tea", "aspects": ["tea"]}).aspects == (
        Aspect(0, 3),
        Aspect(13, 16),
    )


@pytest.mark.parametrize(
    ("term", "found"),
    [("battery", ["Batteries", "battery"]), ("box", ["boxes"]), ("plan", ["plans"]), ("knife", ["knives"])],
)
def test_a_term_may_match_its_plural(term, found):
    text = "Batteries, boxes, planes, plans, knives and a battery"
    assert [text[a:b] for a, b in occurrences(text, term, any_case=True, plural=True)] == found


@pytest.mark.parametrize(
    "aspects",
    ["tea", ["milk"], [""], [3], [{"start": 0}], [{"start": 2, "end": 9}], [{"start": False, "end": 2}]],
)
def test_bad_items_are_refused(aspects):
    with pytest.raises(InputError):
        parse_item({"text": "tea", "aspects": aspects})
