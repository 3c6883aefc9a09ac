"""The report as one file, in a browser. Its people are simulated."""

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from models_engine.scoring import report_page
from tests.engine.scoring.building import report_of
from tests.engine.scoring.simulated_people import by_level, rated


@pytest.mark.slow
def test_the_page_stands_alone_sorts_its_items_and_fits_a_phone(new_context, tmp_path):
    means = {"low": np.arange(6) * 10.0 + 10, "high": np.arange(6) * 10.0 + 35}
    near, far = (
        {level: own + 20 * (np.arange(6) == item) * size for level, own in means.items()}
        for item, size in ((1, 1), (4, 3))
    )
    report = report_of(rated(means, 12, np.random.default_rng(0), noise=2), by_level(near=near, far=far))
    (tmp_path / "report.html").write_text(report_page(report), encoding="utf-8")
    page = new_context(viewport={"width": 1280, "height": 800}, offline=True).new_page()
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".report-lead")).to_contain_text("near is")
    expect(page.locator(".report-conclusion figure")).to_be_in_viewport(ratio=1)
    items = page.locator(".report-item:visible strong")
    expect(items).to_have_count(3)
    expect(items.first).to_contain_text("i001")

    for summary in page.locator("summary").all():
        summary.click()
    expect(items).to_have_count(12)
    for order, first in (
        ("name", "i000, "),
        ("people’s mean", "i005, "),
        ("disagreement with near", "i001, "),
    ):
        page.get_by_role("combobox").select_option(label=order)
        expect(items.first).to_contain_text(first)
    with page.expect_download() as download:
        page.get_by_role("link", name="The items as a strip, as SVG").click()
    assert b"<svg" in download.value.path().read_bytes()

    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".report-conclusion img").bounding_box()["width"] <= 360
    assert [(each["id"], each["nodes"][0]["html"]) for each in Axe().run(page).response["violations"]] == []
