"""Time the labelling page in Chromium, by keyboard alone: python -m benchmarks.labelling_page

The file has 100,000 distinct rows, made from Banking77's training texts. The run labels 50 of them, undoes
one, adds and merges a label, kills the server, resumes and compares. Any step that goes wrong fails it.
"""

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, product
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, expect, sync_playwright

import textverdict as tv
from benchmarks.machine import cpu_and_cores, machine
from benchmarks.manual import publish
from textverdict.data.dataset import text_key

_ROWS, _ANSWERS, _READING_SECONDS = 100_000, 50, 0.4
_OPENINGS = ["", "Hi. ", "Hello. ", "Hi there. ", "Good morning. ", "Good evening. ", "Quick question. "]
_OPENINGS += ["Dear team, ", "Sorry to bother you. ", "One more thing. ", "Me again. "]
_COMMAND = [sys.executable, "-m", "textverdict"]
# This notes the time from each key to the frame that shows the next text.
_STOPWATCH = """
window.waits = [];
addEventListener("keydown", (event) => window.pressed = event.timeStamp, true);
const note = () => waits.push(performance.now() - pressed);
new MutationObserver(() => requestAnimationFrame(() => setTimeout(note)))
  .observe(document.getElementById("text"), {childList: true});
"""


@contextmanager
def page_opened(page: Page, folder: Path, shown: str, *flags: str) -> Iterator[float]:
    """Start the command, and yield the seconds until `shown` is on the page. The server is killed after."""
    started = time.perf_counter()
    command = [*_COMMAND, "label", "texts.csv", "--port", "0", *flags]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            page.goto(next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line))))
            page.wait_for_selector(shown, timeout=120_000)
            yield time.perf_counter() - started
        finally:
            server.kill()


def enter(page: Page, words: str, key: str = "Enter") -> None:
    page.keyboard.type(words)
    page.keyboard.press(key)


def label_texts(page: Page, truth: dict[str, str], given: dict[str, str]) -> list[str]:
    """Label texts by number where the right label has one, or else by search. Return the models seen."""
    models = []
    while len(given) < _ANSWERS:
        time.sleep(_READING_SECONDS)
        text, offered = page.text_content("#text"), page.locator("#options .called").all_text_contents()[:9]
        given[text] = label = truth[text]
        models.append(page.text_content("#model"))
        if label in offered:
            page.keyboard.press(str(offered.index(label) + 1))
        else:
            page.keyboard.insert_text(label[:-1])
            enter(page, label[-1])
        expect(page.locator("#labelled")).to_have_text(str(len(given)))
    return models


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--screenshots", type=Path, help="a folder to save pictures of the page in")
    pictures = parser.parse_args().screenshots
    expect.set_options(timeout=60_000)
    data = tv.read("dataset:banking77")
    rows = product(_OPENINGS, zip(data.texts, data.targets, strict=True))
    distinct = {text_key(opening + text): (opening + text.strip(), label) for opening, (text, label) in rows}
    truth, given = dict(islice(distinct.values(), _ROWS)), {}

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, named = Path(scratch), ("--labels", "names.txt")
        with (folder / "texts.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(truth)])
        (folder / "names.txt").write_text("\n".join(data.labels))
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-component-update"],
            chromium_sandbox=os.geteuid() != 0,
        )
        page = browser.new_page(viewport={"width": 1180, "height": 720})

        def picture(name: str) -> None:
            for theme in ("dark", "light") if pictures else ():
                page.emulate_media(color_scheme=theme)
                page.screenshot(path=pictures / f"{name}-{theme}.png")

        with page_opened(page, folder, "#members li", "--out", "groups") as first_group:
            picture("groups")
        with page_opened(page, folder, "#options li", *named) as first_text:
            picture("random")
            page.evaluate(_STOPWATCH)
            models = label_texts(page, truth, given)
            time.sleep(_READING_SECONDS)
            waits = page.evaluate("waits")
            text, label = given.popitem()
            page.keyboard.press("ArrowLeft")
            expect(page.locator("#labelled")).to_have_text(str(_ANSWERS - 1))
            assert page.text_content("#text") == text
            picture("guesses")
            enter(page, "a label of my own")
            expect(page.locator("#options li")).to_have_count(len(data.labels) + 1)
            enter(page, "a label of my", "F2")
            page.keyboard.type(label)
            picture("merge")
            page.keyboard.press("Enter")
            expect(page.locator("#options li")).to_have_count(len(data.labels))
            given[text] = label
        with page_opened(page, folder, "#options li", *named) as resumed:
            expect(page.locator("#labelled")).to_have_text(str(_ANSWERS))

        kept = tv.read(folder / "texts-label")
        assert (
            dict(zip([*kept.texts, *kept.test.texts], [*kept.targets, *kept.test.targets], strict=True))
            == given
        )
        compare = [*_COMMAND, "compare", "texts-label", "--budget", "45s", "--json", "--quiet"]
        results = json.loads(subprocess.run(compare, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)
        assert results["data"]["test"] == _ANSWERS // 5

    assert len(waits) == _ANSWERS
    print(f"Answers by model: {dict(Counter(models))}. compare chose {results['recommended']}.")
    table = [
        [f"{len(truth):,} rows, {len(data.labels)} labels, {cpu_and_cores(machine())}", "time"],
        ["From the command to the first text", f"{first_text:.1f} s"],
        ["The same, resuming after a kill", f"{resumed:.1f} s"],
        ["To the first group, with no names", f"{first_group:.1f} s"],
        [f"From a key to the next text, median of {_ANSWERS}", f"{np.median(waits):.0f} ms"],
        ["The slowest of them", f"{max(waits):.0f} ms"],
    ]
    publish("labelling.md", "speed", table)


if __name__ == "__main__":
    main()
