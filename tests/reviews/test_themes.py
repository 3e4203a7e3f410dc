import csv
import gc
import json
import pickle
import tempfile
from dataclasses import asdict

import pytest
from python_calamine import CalamineWorkbook

import textverdict as tv

REVIEWS = [
    *["the price is awful. the battery is lovely"] * 3,
    "the fee is awful but i love it",
    "it arrived late",
    *["the courier is lovely"] * 2,
    "the charger is awful. junk",
    "nothing to say",
]


def test_topics_and_unnamed_opinions_are_joined_by_meaning(analyse):
    found = analyse(REVIEWS)
    themes = {theme.name: theme for theme in found.themes}
    assert {name: theme.topics for name, theme in themes.items()} == {
        "battery": ("battery", "charger"),
        "price": ("price", "fee"),
        "courier": ("courier",),
        "overall": (),
        "other": (),
    }
    courier = themes["courier"]
    assert (courier.praise, courier.complaints) == ({"lovely": 2}, {"arrived late": 1})
    assert (courier.praised_in, courier.faulted_in) == (2, 1)
    assert courier.examples[-1].sentence[slice(*courier.examples[-1].opinion)] == "arrived late"
    assert sum(theme.mentions for theme in found.themes) == found.overall.mentions == 13
    assert sum(topic.mentions for topic in found.topics) == 10
    assert found.reviews_without_mentions == 1
    assert found.summary[0].startswith(
        "The commonest complaints are about “price” (44% of reviews, as in “awful”)"
    )


def test_what_fits_none_of_the_largest_themes_stays_in_other(analyse):
    things = [f"the thing{n}x is awful" for n in range(40) for _ in range(3)]
    themes = analyse([*things, "love it"]).themes
    assert len(themes) == 25
    assert (themes[-1].name, themes[-1].mentions) == ("other", 3 * (40 - 23))


def test_opinions_on_the_thing_reviewed_go_to_the_theme_of_their_reason(analyse):
    reviews = [
        *["this kettle is arrived late", "this kettle is junk"] * 3,
        *["this price is awful"] * 6,
        *REVIEWS,
    ]
    found = analyse(reviews)
    assert set(found.to_frame().filter(topic="kettle").select("opinion", "theme").rows()) == {
        ("arrived late", "courier"),
        ("junk", "overall"),
    }
    assert {topic.name: topic.theme for topic in found.topics[:2]} == {"price": "price", "kettle": "overall"}
    assert analyse(reviews, theme=["kettle"]).themes[0].topics == ("kettle",)


@pytest.mark.parametrize("saved_as", [None, "utf-8-sig", "utf-16"])
def test_the_users_own_themes_take_the_place_of_discovered_ones(analyse, tmp_path, saved_as):
    lines = ["Money: cost", "Post: delivery, parcel", "Café"]
    (tmp_path / "themes.txt").write_text("\r\n".join(lines), saved_as or "utf-8")
    found = analyse(REVIEWS, **({"themes": tmp_path / "themes.txt"} if saved_as else {"theme": lines}))
    assert [(theme.name, theme.mentions) for theme in found.themes] == [
        ("Money", 4),
        ("Post", 3),
        ("Café", 0),
        ("other", 6),
    ]


@pytest.mark.parametrize(
    ("options", "message"), [({"theme": ": cost"}, "has no name"), ({"themes": "absent.txt"}, "Cannot read")]
)
def test_a_bad_list_of_themes_is_refused(analyse, options, message):
    with pytest.raises(tv.InputError, match=message):
        analyse(REVIEWS, **options)


def test_without_the_encoder_themes_go_by_spelling_and_say_so(span_model):
    found = tv.opinions(span_model, [{"text": "the screen is superb but the battery is awful"}])
    assert {theme.name for theme in found.themes} == {"screen", "battery", "other"}
    assert found.theme_encoder is None
    assert "spelt alike" in found.warnings[-1]


def test_the_tables_hold_the_inputs_own_columns_and_keep_text_as_text(analyse, tmp_path):
    rows = [
        {"id": 7, "text": "the =1+1 is awful. junk", "theme": "@dark", "shop": "<b>"},
        {"id": 8, "text": "", "theme": "", "shop": ""},
    ]
    found = analyse(rows, group_column="shop", out=tmp_path)
    frame = found.to_frame()
    assert frame.select("topic", "theme", "opinion", "id", "theme_2").rows() == [
        ("=1+1", "=1+1", "awful", 7, "@dark"),
        (None, "overall", "junk", 7, "@dark"),
    ]
    assert all(row["text"][row["start"] : row["end"]] == row["term"] for row in frame.to_dicts())
    with (tmp_path / "mentions.csv").open(encoding="utf-8-sig", newline="") as file:
        header, first, _ = csv.reader(file)
    assert header == frame.columns
    assert not any(cell.startswith(("=", "@")) for cell in first)
    workbook = CalamineWorkbook.from_path(tmp_path / "opinions.xlsx")
    assert workbook.get_sheet_by_name("mentions").to_python()[1][2] == "=1+1"
    for name in workbook.sheet_names[1:]:
        assert workbook.get_sheet_by_name(name).to_python()[0] == found.to_frame(name).columns
    assert "<b></b>" not in (page := (tmp_path / "opinions.html").read_text("utf-8"))
    assert "&lt;b&gt;" in page
    assert found.to_dict() == json.loads((tmp_path / "results.json").read_text())
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted([*found.run.outputs, "results.json"])


def test_a_result_keeps_its_mentions_for_as_long_as_it_lives(analyse, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    found = analyse(REVIEWS)
    json.dumps(asdict(found))
    copy, mentions = pickle.loads(pickle.dumps(found)), found.to_dict(mentions=True)["mentions"]
    del found
    gc.collect()
    assert not list(tmp_path.iterdir())
    assert copy.to_frame().to_dicts() == mentions
    with pytest.raises(tv.InputError, match="no table 'drivers'"):
        copy.to_frame("drivers")


def test_a_review_too_long_for_a_cell_is_cut_only_in_the_workbook(analyse, tmp_path):
    text = "the price is awful. " + "😀 more " * 6000
    assert analyse([text], out=tmp_path).to_frame()["text"][0] == text
    sheet = CalamineWorkbook.from_path(tmp_path / "opinions.xlsx").get_sheet_by_name("mentions")
    assert sheet.to_python()[1][-1].endswith("(whole in mentions.csv)")
