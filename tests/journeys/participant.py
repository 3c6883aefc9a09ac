"""Taking a study in a browser, as a person would."""

import random

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

DEVICES = {
    "laptop": {"viewport": {"width": 1280, "height": 760}},
    "phone": {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True},
}
# Films run fast, which the player would undo if it read their true rate.
FAST_FILMS = """{
  const rate = Object.getOwnPropertyDescriptor(HTMLMediaElement.prototype, 'playbackRate');
  Object.defineProperty(HTMLMediaElement.prototype, 'playbackRate', { ...rate, get: () => 1 });
  document.addEventListener('playing', (event) => { event.target.playbackRate = 8; }, true);
}"""


def serious_violations(page):
    violations = Axe().run(page).response["violations"]
    serious = (violation for violation in violations if violation["impact"] in ("serious", "critical"))
    return [(violation["id"], violation["nodes"][0]["html"]) for violation in serious]


class Participant:
    def __init__(self, page, on_screen=lambda kind: None):
        self.page = page
        self.on_screen = on_screen
        self.rng = random.Random(0)
        self.given = {}
        """The answers that were confirmed, by position."""

    def begin(self, url):
        self.page.goto(url)
        self.page.locator("#begin").click()

    def next_step(self):
        """Watches whatever comes before the next step's button. Returns its position, or None at the end."""
        page = self.page
        while True:
            page.locator(
                ".card .primary:enabled, .card .strong, .ending:not(#welcome) h1, iframe"
            ).first.wait_for()
            if page.locator("iframe").count():
                self._leave(self._click_the_examples_path)
                continue
            if page.locator(".ending").count():
                return None
            if not page.locator(".reveal, .told").count():
                break
            self.on_screen("reveal" if page.locator(".reveal").count() else "feedback")
            self.confirm()
        while page.locator(".strong[aria-disabled=false]").count():
            page.locator(".strong").click()
        page.locator(".card .primary").wait_for()
        return int(page.locator(".card").get_attribute("data-position"))

    def choose(self):
        values = []
        for fieldset in self.page.locator("fieldset:not(.grid)").all():
            if fieldset.locator(".dial").count():
                fieldset.get_by_role("slider").press("Shift+ArrowLeft")
                fieldset.get_by_role("slider").press("PageUp")
                values.append("44")
            elif lines := fieldset.locator(".line").all():
                for line in lines:
                    line.press("ArrowRight")
                    line.press("End")
                values.append(lines[0].get_attribute("aria-valuenow"))
            elif boxes := fieldset.locator(".options [type=checkbox]").all():
                for box in boxes[:2]:
                    box.press("Space")
                values.append("|".join(box.get_attribute("value") for box in boxes[:2]))
            elif fieldset.locator(".number").count():
                fieldset.get_by_role("textbox").fill("34")
                values.append("34")
            else:
                radios = fieldset.get_by_role("radio").all()
                is_consent = radios[0].get_attribute("value") == "yes"
                radio = radios[0] if is_consent else self.rng.choice(radios)
                radio.check()
                values.append(radio.get_attribute("value"))
        return values

    def press_confirm(self):
        self.page.locator(".card .primary").click()

    def confirm(self):
        self._leave(self.press_confirm)

    def take_step(self):
        position = self.next_step()
        if position is not None:
            self.given[position] = self.choose()
            self.on_screen(self.page.locator("h1").evaluate("heading => heading.firstChild.textContent"))
            self.confirm()
        return position

    def go_to_round(self):
        """Takes steps until the next one is a round of the task, and returns its position."""
        while (position := self.next_step()) and not self.page.locator("h1 small").count():
            self.take_step()
        return position

    def finish(self):
        while self.take_step():
            pass
        expect(self.page.get_by_role("heading", name="Thank you!")).to_be_visible()
        return self.page.locator("#completion-code").inner_text()

    def _click_the_examples_path(self):
        for row, column in ((2, 1), (3, 1), (3, 2), (3, 3), (3, 4)):
            self.page.frame_locator("iframe").get_by_label(f"Row {row}, column {column}").click()

    def _leave(self, action):
        card = self.page.locator(".card").element_handle()
        action()
        card.wait_for_element_state("hidden")
