import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import toy

import textverdict as tv
from textverdict.labelling.folder import open_session
from textverdict.labelling.learner import Learner
from textverdict.labelling.messages import Setup
from textverdict.options.labelling import LabelOptions
from textverdict.runtime.model import manifest_of

TRUTH = {text: label for text, _, label in toy.sentences(toy.FRAMES)}


@pytest.fixture(autouse=True)
def texts_file(run):
    toy.write_csv(Path("texts.csv"), [(f"{n:03}", text) for n, text in enumerate(TRUTH)], ("id", "text"))


def opened(data="texts.csv", **options):
    return open_session(LabelOptions(data, **{"out": "out", "labels": list(toy.OPINIONS)} | options))


def answer(session, count, truth=TRUTH, tab="tab"):
    cards = []
    for _ in range(count):
        cards.append(card := session.card(tab))
        labels = truth[card.texts[0].text]
        session.answer(tab, card.texts[0].id, [labels] if isinstance(labels, str) else labels)
    return cards


def sheet(path="out/labels.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def labelled():
    return {row[1]: row[2] for row in sheet()[1:] if row[2]}


def learner_for(session, encoder="none"):
    return Learner(Setup(session.texts.texts, session.texts.reserved, session.multilabel, encoder, 1))


def test_compare_tests_on_the_random_rows_even_after_a_kill(run):
    before = Path("texts.csv").read_bytes()
    with opened() as session:
        cards = answer(session, 30)
    shutil.copy("out/labels.csv", "behind.csv")
    with opened() as session:
        cards += answer(session, 20)
    assert [card.random for card in cards] == [True, False, False, False, False] * 10
    assert [row[:2] for row in sheet()] == sheet("texts.csv")
    assert labelled() == {card.texts[0].text: TRUTH[card.texts[0].text] for card in cards}
    assert Path("texts.csv").read_bytes() == before

    shutil.copy("behind.csv", "out/labels.csv")
    data = tv.read("out")
    assert set(data.test.texts) == {card.texts[0].text for card in cards if card.random}
    assert set(data.texts) == {card.texts[0].text for card in cards if not card.random}
    status, out, _ = run("compare", "out", "--model", "logistic", "--json")
    assert (status, json.loads(out)["data"]["test"]) == (0, 10)


def test_the_random_texts_get_no_guess_and_teach_nothing():
    with opened() as session:
        learner = learner_for(session)
        answer(session, 40)
        session.advice = learner.advise(lesson := session.lesson())
        cards = answer(session, 5)
    assert [card.guess is None for card in cards] == [card.random for card in cards]
    guesses = session.advice.guesses
    assert [card.guess for card in cards[1:]] == list(guesses.values())[:4]
    assert sum(g.likeliest[0] == TRUTH[session.texts.texts[i]] for i, g in guesses.items()) > 0.7 * len(
        guesses
    )
    wrong = [(index, ("bad" if labels == ("good",) else "good",)) for index, labels in lesson.test]
    misled = learner.advise(replace(lesson, test=wrong))
    assert misled.guesses == session.advice.guesses
    assert min(misled.guesses) >= session.texts.reserved
    last = session.advice.score.curve[-1]
    assert (last.labels, session.advice.score.texts) == (40, 8)
    assert last.accuracy > 0.7 > 0.3 > misled.score.curve[-1].accuracy


def test_an_encoder_takes_over_and_a_missing_one_leaves_tfidf(tiny_encoder):
    with opened() as session:
        answer(session, 10)
        found = {}
        for name in (str(tiny_encoder), "./no-such-encoder"):
            learner = learner_for(session, name)
            assert learner.advise(session.lesson()).model.startswith("TF-IDF")
            learner._encoder._thread.join()
            advice = learner.advise(session.lesson())
            found[advice.model] = (bool(advice.guesses), advice.catching_up, bool(advice.warning))
    assert found == {tiny_encoder.name: (True, False, False), "TF-IDF": (True, False, True)}


def test_groups_are_named_or_discarded_and_stay_so():
    with opened(labels=None) as session:
        assert session.card("tab").kind == "waiting"
        session.advice = advice = learner_for(session).advise(session.lesson())
        first = session.card("tab")
        ids = [text.id for text in first.texts]
        session.name_group("tab", ids, ids[1:], "mine")
        second = session.card("tab")
        session.name_group("tab", [text.id for text in second.texts], [], None)
    assert labelled() == {text.text: "mine" for text in first.texts[1:]}
    with opened(labels=None) as session:
        session.advice = advice
        assert session.card("tab").groups_left == first.groups_left - 2
        session.leave_groups("tab")
        assert session.card("tab").kind == "text"


def test_two_tabs_lose_nothing():
    with opened() as session:
        one, two = (session.card(tab).texts[0] for tab in ("one", "two"))
        assert one != two and session.card("one").texts[0] == one
        session.answer("one", one.id, ["good"])
        session.rename("one", "good", "fine")
        session.card("one")
        session.answer("two", two.id, ["good"])
        session.answer("two", one.id, None)
        session.card("two")
        session.undo("one")
        session.undo("one")
        session.undo("one")
        assert session.card("one").texts[0] == one
    assert labelled() == {two.text: "fine"}


def test_merged_labels_stay_merged_and_skipped_texts_come_last():
    with opened() as session:
        skipped = session.card("tab").texts[0]
        session.answer("tab", skipped.id, None)
        answer(session, len(TRUTH) - 1)
        session.rename("tab", "so-so", " BAD ")
    with opened() as session:
        assert session.record.state.labels == ["good", "bad"]
        assert session.card("tab").skipped_before
        answer(session, 1)
        assert session.card("tab").kind == "done"
    assert labelled() == {text: label.replace("so-so", "bad") for text, label in TRUTH.items()}


def test_awkward_texts_and_sets_of_labels_come_back_as_they_were():
    truth = {
        "@bob =1+1": ("-ve", "a, b"),
        'two\r\nlines "here"': (),
        "=cmd()": ("[x]",),
        "plain one": ("-ve",),
    }
    rows = [{"text": text} for text in [*truth, "", "PLAIN  one"]]
    with opened(rows, task="multilabel") as session:
        answer(session, 4, truth)
    assert not any(cell.startswith(("=", "@", "-")) for row in sheet() for cell in row)
    data = tv.read("out")
    found = {
        t: labels
        for part in (data, data.test)
        if part
        for t, labels in zip(part.texts, part.targets, strict=True)
    }
    assert found == truth | {"PLAIN  one": ("-ve",)}


def test_labels_in_the_input_are_carried_on_and_may_grow():
    rows = [(text, label * (n < 6), n) for n, (text, label) in enumerate(TRUTH.items())]
    toy.write_csv(Path("part.csv"), rows[:60], ("text", "Category", "n"))
    with opened("part.csv", labels=None) as session:
        asked = {card.texts[0].text for card in answer(session, 10)}
        session.rename("tab", "good", "fine")
    toy.write_csv(Path("part.csv"), rows[::-1], ("text", "Category", "n"))
    with opened("part.csv", labels=None) as session:
        assert session.counts()[1] == 16
    header, *written = sheet()
    assert (header, len(written)) == (["text", "Category", "n"], len(TRUTH))
    assert {row[0]: row[1] for row in written if row[1]} == {
        text: TRUTH[text].replace("good", "fine") for text in [*asked, *list(TRUTH)[:6]]
    }


def test_the_sheet_may_become_the_input_and_an_unused_folder_may_change_its_task():
    with opened(task="multilabel"):
        pass
    with opened() as session:
        answer(session, 10)
    shutil.copy("out/labels.csv", "texts.csv")
    with opened():
        pass
    data = tv.read("out")
    assert (data.task, len(data), len(data.test), len(data.unlabelled)) == ("text", 8, 2, len(TRUTH) - 10)


def test_training_gets_the_folders_names_and_descriptions():
    names = {"good": "", "bad": "", "so-so": "", "unused": "no row has it"}
    with opened(labels=names) as session:
        answer(session, 20)
        session.rename("tab", "unused", "spare")
    with opened(labels=names):
        pass
    for given in (None, [*toy.OPINIONS, ("spare", "no row has it")]):
        result = tv.train("out", "naive-bayes", labels=given)
        assert (manifest_of(result.model).descriptions["spare"], result.test.examples) == ("no row has it", 4)
        assert set(result.model.labels) == {*toy.OPINIONS, "spare"}


def test_a_full_label_column_is_left_alone():
    with opened("data.csv") as session:
        answer(session, 10)
    assert sheet()[0] == ["text", "label", "new_label"]
    assert len(tv.read("out")) == 8


def test_edits_to_the_sheet_are_taken_in():
    with opened() as session:
        first = answer(session, 10)[1].texts[0].text
    rows = sheet()
    with opened() as session:
        answer(session, 10)
    expected = labelled() | {first: "edited"}
    # A spreadsheet that was open all along saves its older rows, with the columns moved.
    moved = [(("edited" if text == first else label), text, number) for number, text, label in rows[1:]]
    toy.write_csv(Path("out/labels.csv"), moved, ("label", "text", "id"))
    edited = Path("out/labels.csv").read_bytes()
    assert tv.read("out").label_counts["edited"] == 1
    with opened():
        pass
    assert labelled() == expected
    assert [path.read_bytes() for path in Path("out").glob("labels-edited-*.csv")] == [edited]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([{"text": "something else"}], {}, "about other texts"),
        ("texts.csv", {"task": "multilabel"}, "begun with --task 'text'"),
        ("texts.csv", {"task": "aspect"}, "marks no aspects"),
        ("texts.csv", {"out": "new", "label_column": "text"}, "holds the texts"),
        ("texts.csv", {"out": "."}, "did not write"),
        ("out/labels.csv", {}, "would replace"),
        ("out", {}, "would replace"),
    ],
)
def test_a_wrong_start_is_refused_and_changes_nothing(data, options, message):
    with opened() as session:
        answer(session, 3)
        with pytest.raises(tv.InputError, match="Another run"), opened():
            pass
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    with pytest.raises(tv.InputError, match=message), opened(data, **options):
        pass
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
