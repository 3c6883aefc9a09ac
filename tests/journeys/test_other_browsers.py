"""Firefox and WebKit, as Debian builds them. Playwright drives only its own builds, so this uses WebDriver."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.filming import filmed
from tests.journeys.test_own_page import page_of
from tests.journeys.test_procedure import open_folder
from tests.journeys.test_video import open_study
from tests.studies.folders import gif

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("video")]

WATCH_FOR_ERRORS = """
window.errors = [];
for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"])
  addEventListener(kind, () => errors.push(kind));
"""


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on PATH")


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


@contextmanager
def webkit():
    """It has no headless mode."""
    driver, command = program("WebKitWebDriver"), [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as screen:
        try:
            environment = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}"}
            service = webdriver.WebKitGTKService(
                driver, env=environment | {"WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
            )
            with webdriver.WebKitGTK(service=service) as browser:
                yield browser
        finally:
            screen.terminate()


@pytest.fixture(scope="module")
def studies(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("film")
    (folder / "cuts.csv").write_text("cut,question,options\n1,What next?,Left|Right\n")
    small = {"conditions": 1, "training_trials": 1, "test_grids_per_level": 1, "more_models": ""}
    film = filmed(folder / "film.mp4", seconds=2)
    return {
        "other-grid": open_study(site, "other-grid", "gridworld", **small, questionnaires=False),
        "other-video": open_study(site, "other-video", "video", film, folder / "cuts.csv"),
    }


def take(browser, url):
    """Returns the answers that were given, and the stimuli that were drawn or played to their end."""

    def found(selector, within=browser):
        return within.find_elements(By.CSS_SELECTOR, selector)

    wait, given, shown = WebDriverWait(browser, 60, 0.05), [], set()
    browser.get(url)
    browser.execute_script(WATCH_FOR_ERRORS)
    wait.until(lambda _: found("#welcome:not([hidden]) #begin"))[0].click()
    while True:
        (button,) = wait.until(lambda _: found(".card:not(#welcome) .primary:enabled, .controls .urgent"))[:1]
        if found("#completion-code"):
            assert browser.execute_script("return errors") == []
            return given, shown
        if "urgent" in button.get_attribute("class"):
            button.click()
            continue
        shown |= {"grid" for board in found("svg.board") if board.size["height"] > 200}
        shown |= {
            "video"
            for clip in found("video")
            if clip.get_property("ended") and clip.get_property("videoWidth")
        }
        for fieldset in found("fieldset"):
            field = found("input", fieldset)[0]
            field.send_keys("34") if field.get_attribute("type") == "text" else field.click()
            given.append(field.get_property("value"))
        # A press within a moment of the screen's appearing is taken for a double click.
        wait.until(lambda _, button=button: has_left(button))


@pytest.fixture(scope="module")
def own_study(site, tmp_path_factory):
    trials = "trial,stimulus,playback,name,question,options\n"
    trials += "own,own.html,,origin,Origin,\nframes,lights.gif,step,next,Next?,a|b"
    page = page_of('fetch("/healthz", {mode: "no-cors"}).catch(() => onlooker.answer({origin}))')
    files = {"trials.csv": trials, "own.html": page, "lights.gif": gif("red", "green", "blue")}
    return open_folder(site, tmp_path_factory.mktemp("own"), "other-own", files)


def step_through(browser, url):
    """Waits for the page of the lab's own to answer, and then steps to an animation's last frame."""
    wait = WebDriverWait(browser, 60, 0.05)
    browser.get(url)
    wait.until(lambda _: browser.find_element(By.CSS_SELECTOR, "#welcome:not([hidden]) #begin")).click()
    onward = wait.until(lambda _: browser.find_element(By.CSS_SELECTOR, ".controls .strong"))
    wait.until(lambda _: onward.click() or browser.find_elements(By.CSS_SELECTOR, "fieldset"))
    return browser.find_element(By.TAG_NAME, "video").get_property("currentTime")


def has_left(button):
    try:
        if button.is_enabled():
            button.click()
    except StaleElementReferenceException:
        return True
    return False


@pytest.mark.parametrize("start", [firefox, webkit], ids=["firefox", "webkit"])
def test_a_gridworld_a_video_a_page_of_ones_own_and_stepping_all_work(site, studies, own_study, start):
    with start() as browser:
        taken = {slug: take(browser, url) for slug, url in studies.items()}
        assert step_through(browser, own_study) == pytest.approx(1.25, abs=0.25)
    assert site.export("other-own", "responses")[-1]["answer"] == "null"
    for slug, (given, shown) in taken.items():
        assert [row["answer"] for row in site.export(slug, "responses")][-len(given) :] == given
        assert shown == {slug.removeprefix("other-")}
