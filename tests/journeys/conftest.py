import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.mirror import mirror_of
from tests.site import PASSWORD, new_site

expect.set_options(timeout=30_000)

# With no graphics card, emulating one takes more of the processor than the tests do.
LEAN = ["--disable-gpu", "--disable-software-rasterizer"]

# Runs the page's clock and frames fast, so that the real animations play through in a fraction of the time.
FAST_CLOCK = """{
  const now = performance.now.bind(performance);
  performance.now = () => now() * 25;
  window.requestAnimationFrame = (draw) => setTimeout(draw);
  window.cancelAnimationFrame = (frame) => clearTimeout(frame);
}"""


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=chromium, args=LEAN)
        except Error as error:
            # On Ubuntu, the program on PATH may only say how to install the browser.
            pytest.skip(f"{chromium} does not start: {error}")
        yield browser


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    sources = Path(os.environ.get("ONLOOKER_TEST_DATA", home), "sources")
    with mirror_of(sources) as mirror, new_site(home, ONLOOKER_LIBRARY_URL=mirror.url) as site:
        site.add_login("ada")
        with site.serving():
            yield site


@pytest.fixture
def new_context(browser):
    """Each is a browser of its own. A script error, or anything that the page's policy blocks, fails the test."""
    contexts, errors = [], []

    def new(*, fast=True, **options):
        context = browser.new_context(**options)
        if fast:
            context.add_init_script(FAST_CLOCK)
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on(
            "console", lambda note: "Content Security Policy" in note.text and errors.append(note.text)
        )
        contexts.append(context)
        return context

    yield new
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def admin(site, new_context):
    page = new_context().new_page()
    page.goto(f"{site.url}/admin/")
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    return page
