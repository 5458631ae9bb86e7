"""Drives the dashboard in a headless browser, through browse.js."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode

import pytest

from harness import ROOT, heaplock, started, wait_until

KINDS = ["chromium", pytest.param("firefox", marks=pytest.mark.unsanitized)]
PROGRAMS = {"chromium": ["chromium"], "firefox": ["firefox-esr", "firefox"]}


class Page:
    """Any other method is an action of browse.js. An error in the page fails it."""

    def __init__(self, driver: Any) -> None:
        self.driver = driver

    def __getattr__(self, action: str) -> Any:
        def act(*arguments: Any) -> Any:
            print(json.dumps([action, *arguments]), file=self.driver.stdin, flush=True)
            answer = json.loads(self.driver.stdout.readline())
            assert not answer["errors"], "\n".join(answer["errors"])
            return answer.get("value")
        return act

    def export(self, capture: Path, *options: Any, **state: Any) -> None:
        file = capture.with_name("page.html")
        heaplock("export", "--force", "-o", file, *options, capture)
        self.open(f"{file.as_uri()}#{urlencode(state, doseq=True)}")

    def go(self, **state: Any) -> None:
        """Follows a link to this state, within the page."""
        self.evaluate(f"history.pushState(null, '', {json.dumps('#' + urlencode(state, True))});"
                      "void dispatchEvent(new Event('hashchange'))")

    def state(self) -> dict[str, str]:
        return {key: values[0]
                for key, values in parse_qs(self.evaluate("location.hash.slice(1)")).items()}

    def each(self, selector: str, expression: str) -> list[Any]:
        """The expression's value for each visible element, `it`."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             f".filter((it) => it.checkVisibility()).map((it) => {expression})")

    def texts(self, selector: str) -> list[str]:
        return self.each(selector, "it.textContent")

    def text(self, selector: str = "body") -> str:
        return " ".join(self.each(selector, "it.innerText"))

    def await_text(self, wanted: str, selector: str = "body") -> None:
        wait_until(lambda: wanted in self.text(selector))

    def cells(self, table: str, column: str = "name") -> list[str]:
        return self.texts(f'table[aria-label="{table}"] td.{column}')

    def values(self, table: str, column: str) -> dict[str, float | None]:
        """A column's figures, by each row's whole name."""
        return dict(self.each(
            f'table[aria-label="{table}"] td.{column}',
            "[it.parentNode.querySelector('.name').title, Number(it.dataset.value)]"))

    def headlines(self) -> dict[str, float | None]:
        return dict(self.each(".headline", "[it.dataset.key, Number(it.dataset.value)]"))

    def button(self, name: str) -> None:
        self.click(f'role=button[name="{name}"]')

    def view(self, name: str) -> None:
        self.click(f"nav a[data-key={name}]")
        self.wait(f"nav a[data-key={name}][aria-current]")


@contextmanager
def browser(kind: str) -> Iterator[Page]:
    path = next(filter(None, map(shutil.which, PROGRAMS[kind])), None)
    if not path:
        pytest.skip(f"{kind} is not installed")
    with started("node", ROOT / "tests/e2e/browse.js", kind, path) as driver:
        yield Page(driver)
        driver.stdin.close()
        driver.wait()
