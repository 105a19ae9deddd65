"""The report in headless Chromium. CI sets ADALDA_CHROMIUM, so there these tests cannot skip."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from adalda.report import write_report

OVERFLOWING_TEXT = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const box = text.getBoundingClientRect(), frame = text.closest("svg").getBoundingClientRect();
    return box.left < frame.left - 10 || box.right > frame.right + 10;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("ADALDA_CHROMIUM") or shutil.which("chromium")
    if not path:
        pytest.skip("Chromium is not on the PATH, and ADALDA_CHROMIUM does not name it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report offline, and return the page with all that it logged or asked for."""
    with browser.new_context(offline=True) as context:

        def visit(result, **options):
            file, page, events = tmp_path / "report.html", context.new_page(), []
            write_report(result, file, **options)
            page.on("request", lambda request: events.append(request.url))
            for kind in ("console", "pageerror", "dialog"):
                page.on(kind, lambda event: events.append(str(event)))
            page.goto(file.as_uri())
            return page, [e for e in events if e != file.as_uri() and not e.startswith("data:")]

        yield visit


def test_the_report_opens_cleanly_and_fits_screen_and_paper(visit, result):
    page, events = visit(result)
    assert events == []
    assert page.inner_text("h2") == result.verdict.headline
    assert page.locator("figure svg").count() >= 5
    for width, media in [(1200, "screen"), (400, "screen"), (680, "print")]:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(OVERFLOWING_TEXT) == []


def test_names_stay_text_in_the_page_and_in_the_plots(visit, results):
    names = results("names")
    page, events = visit(names, title="</title><b>t</b>", notes=["<b>n</b>"])
    assert events == []
    assert page.locator("b, script, img").count() == 0
    assert page.title() == "</title><b>t</b>"
    in_plots = page.locator("svg text").all_text_contents()
    assert {"<b>x</b>", "_$a_b$", "肝細胞癌", r"$\frac{$", "{{ 1 + 1 }}"} <= set(in_plots)
    assert any(text.startswith("_$a_b$ (AUC") for text in in_plots)
    assert "P12345;" * 40 in page.inner_text("#panel table")
