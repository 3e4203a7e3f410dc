"""The labelling page, by keyboard in a real browser, and its guards."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import toy
from fastapi.testclient import TestClient
from playwright.sync_api import expect

import textverdict as tv
from textverdict.labelling.folder import open_session
from textverdict.options.labelling import LabelOptions
from textverdict.server.labelling import TAB_HEADER, create_page

MARKUP = "<img src=x onerror=alert(1)></script>{{7*7}}"
TRUTH = {f"{text} {MARKUP}": label for text, _, label in toy.sentences(toy.FRAMES)}


@pytest.fixture(autouse=True)
def texts_file(run):
    toy.write_csv(Path("texts.csv"), [(text,) for text in TRUTH], ("text",))
    Path("names.txt").write_text("good\nbad\nso-so\n")


@contextmanager
def labelling(*flags, port=0, **environment):
    command = [
        sys.executable,
        "-m",
        "textverdict",
        "label",
        "texts.csv",
        "--encoder",
        "none",
        "--port",
        str(port),
    ]
    with subprocess.Popen(
        [*command, *flags], stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            yield (
                process,
                next(int(m[1]) for line in process.stderr if (m := re.search(r"127\.0\.0\.1:(\d+)/", line))),
            )
        finally:
            process.kill()


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
        assert not faults


def enter(page, words, key="Enter"):
    page.keyboard.type(words)
    page.keyboard.press(key)


def stored():
    data = tv.read("texts-label")
    return {
        t: label
        for part in (data, data.test)
        if part
        for t, label in zip(part.texts, part.targets, strict=True)
    }


def test_labelling_by_keyboard_outlasts_a_kill(page):
    given = {}

    def label(count):
        for _ in range(count):
            text = page.inner_text("#text")
            given[text] = TRUTH[text]
            if len(given) % 2:
                enter(page, TRUTH[text][:2])
            else:
                page.keyboard.press(
                    str(page.locator("#options .called").all_inner_texts().index(TRUTH[text]) + 1)
                )
            expect(page.locator("#labelled")).to_have_text(str(len(given)))

    with labelling("--labels", "names.txt") as (_, port):
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("#kind")).to_contain_text("at random")
        label(6)
        expect(page.locator("#model")).to_contain_text("TF-IDF", timeout=60_000)
        text = page.inner_text("#text")
        enter(page, MARKUP)
        expect(page.locator("#last")).to_have_text(f"Saved as {MARKUP}")
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#text")).to_have_text(text)
        enter(page, "other")
        expect(page.locator("#labelled")).to_have_text("7")
        enter(page, "oth", "F2")
        enter(page, TRUTH[text])
        expect(page.locator("#options li")).to_have_count(3)
        given[text] = TRUTH[text]
        label(2)
        expect(page.locator("#kind")).to_contain_text("best guesses")
        assert page.locator("img").count() == 0

    text = page.inner_text("#text")
    page.keyboard.press("1")
    expect(page.locator("#problem")).to_contain_text("Not saved")
    assert (page.inner_text("#text"), stored()) == (text, given)

    with labelling("--labels", "names.txt", port=port) as (process, _):
        label(1)
        page.reload()
        expect(page.locator("#labelled")).to_have_text("10")
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
    assert len(tv.read("texts-label/labels.csv")) == 10


def test_groups_sets_of_labels_and_the_token(page):
    with labelling("--task", "multilabel", TEXTVERDICT_TOKEN="open sesame") as (_, port):
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("#token")).to_be_focused()
        enter(page, "open sesame")
        expect(page.locator("#members li")).to_have_count(5, timeout=60_000)
        members = page.locator("#members bdi").all_inner_texts()
        enter(page, "1top 10")
        expect(page.locator("#labelled")).to_have_text("4")
        page.keyboard.press("Escape")
        expect(page.locator("#kind")).to_contain_text("at random")
        text = page.inner_text("#text")
        enter(page, "1fresh")
        page.keyboard.press("Enter")
        expect(page.locator("#labelled")).to_have_text("5")
    assert stored() == dict.fromkeys(members[1:], ("top 10",)) | {text: ("top 10", "fresh")}


@pytest.mark.parametrize(
    ("token", "headers", "status"),
    [
        (None, {}, 200),
        (None, {"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        (None, {TAB_HEADER: ""}, 403),
        (None, {"Origin": "http://127.0.0.1:2"}, 403),
        (None, {"Origin": "null"}, 403),
        (None, {"Sec-Fetch-Site": "same-site"}, 403),
        (None, {"Host": "rebound.invalid", "Sec-Fetch-Site": "same-origin"}, 403),
        ("secret", {}, 401),
        ("secret", {"Authorization": "Bearer wrong"}, 401),
        ("secret", {"Authorization": "Bearer secret", "Host": "proxy.invalid"}, 200),
    ],
)
def test_only_the_page_itself_reads_and_posts(token, headers, status):
    with open_session(LabelOptions("texts.csv", labels=["good"])) as session:
        client = TestClient(
            create_page(session, token=token), "http://127.0.0.1", headers={TAB_HEADER: "a"} | headers
        )
        replies = client.get("/state"), client.post("/actions", json={"do": "add_label", "name": "new"})
        assert [reply.status_code for reply in replies] == [status] * 2
        assert ("new" in session.record.state.labels) == (status == 200)
        asking_leave = client.options("/actions", headers={"Access-Control-Request-Method": "POST"})
        assert not any(
            name.startswith("access-control") for r in (*replies, asking_leave) for name in r.headers
        )
        assert "texts.csv" not in client.get("/").text
