"""Open the page of the bundled reviews in Chromium, with each set of columns, at two widths, in both themes.

The pictures go to the `benchmarks` cache, and one goes to docs/images/opinions.png.
"""

import os
import shutil
from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

import polars
from playwright.sync_api import Page, sync_playwright

from benchmarks.manual import DOCS
from benchmarks.opinions.reviews import analyse
from textverdict.cache import cache_folder
from textverdict.data.demo import REVIEWS

_COLUMNS, _WIDTHS, _SCHEMES = ("date", "stars", "product"), (360, 1000), ("light", "dark")
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_BROKEN_LINKS = "[...document.links].filter(link => !document.getElementById(link.hash.slice(1))).length"


def measure() -> dict[str, Any]:
    folder, views = cache_folder("benchmarks") / "pages", []
    folder.mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=_FLAGS, chromium_sandbox=os.geteuid() != 0
        )
        page = browser.new_page()
        for columns in (some for count in range(4) for some in combinations(_COLUMNS, count)):
            out, data = folder / "-".join(["review", *columns]), folder / REVIEWS.name
            polars.read_csv(REVIEWS).select("review", *columns).write_csv(data)
            analyse(data, group_column="product" if "product" in columns else None, out=out, overwrite=True)
            for width, scheme in product(_WIDTHS, _SCHEMES):
                page.set_viewport_size({"width": width, "height": 800})
                page.emulate_media(color_scheme=scheme)
                page.goto((out / "opinions.html").as_uri())
                page.screenshot(path=f"{out}-{width}-{scheme}.png", full_page=True)
                views.append({"columns": columns, "width": width, "scheme": scheme, **_faults(page, width)})
        page.emulate_media(color_scheme="light")
        page.reload()
        page.screenshot(path=DOCS / "images" / "opinions.png")
    print(f"The pictures are in {folder}.")
    return {"views": views}


def table(figures: dict[str, Any]) -> Iterator[list[str]]:
    views = figures["views"]
    yield ["views", "wider than the screen", "with a broken link"]
    yield [
        str(len(views)),
        *(str(sum(view[fault] for view in views)) for fault in ("too_wide", "broken_link")),
    ]


def _faults(page: Page, width: int) -> dict[str, bool]:
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    return {
        "too_wide": page.evaluate("document.documentElement.scrollWidth") > width,
        "broken_link": page.evaluate(_BROKEN_LINKS) > 0,
    }
