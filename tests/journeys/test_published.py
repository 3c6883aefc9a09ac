"""Two published procedures, taken to the end in each condition: Gerstenberg (2022), and Wu et al. (2023)."""

import csv
import shutil
from collections import Counter
from itertools import cycle, pairwise, product
from pathlib import Path

import pytest
from playwright.sync_api import expect

from studies.library.entries import help_or_hinder
from studies.library.entry import QuizQuestion, as_csv, quiz_rows
from tests.journeys.participant import FAST_FILMS, Participant, serious_violations

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("own-study"), pytest.mark.usefixtures("outside_data")]

DEVICES = {
    "laptop": {"viewport": {"width": 1366, "height": 657}},
    "phone": {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True},
}
# Each time that a film ends, this notes whether a question could already be answered.
WATCHER = """
window.endings = [];
document.addEventListener('ended', () => endings.push(Boolean(document.querySelector('.card .line'))), true);
"""
SHORT = ("--set", "attention_checks=0", "--set", "demographics=false", "--set", "debrief=false")
QUIZ_TITLE = "Check your understanding"

SCENE = (
    "In each clip, balls A and B roll in from the right and collide. Ball B then goes through the red gate, or misses "
    "it. A brown block lies on a track, and slides along it in some clips only.\n\nEach clip is played **twice**."
)
JUDGEMENTS = {
    "causal": "Whether ball A made ball B go through the gate, or kept it out",
    "counterfactual": "Where ball B would have gone without ball A",
    "hypothetical": "Where ball B would go without ball A, before they collide",
}
BLOCK = QuizQuestion("Does the brown block slide?", "In some clips", ("Always", "Never"))


def billiards_quiz(condition):
    others = tuple(words for name, words in JUDGEMENTS.items() if name != condition)
    return BLOCK, QuizQuestion("What will you judge?", JUDGEMENTS[condition], others)


def billiards(source, target, clips):
    """Return a copy of the folder's trials of these clips, with the rest of its author's procedure."""
    shutil.copytree(source / "media", target / "media")
    rows = []
    for condition, judgement in JUDGEMENTS.items():
        page = {
            "trial": "task",
            "role": "instructions",
            "text": f"{SCENE}\n\nYou will judge this: **{judgement}**.",
        }
        rows += [row | {"condition": condition} for row in (page, *quiz_rows(*billiards_quiz(condition)))]
    with (source / "trials.csv").open(encoding="utf-8") as file:
        for row in (row for row in csv.DictReader(file) if int(Path(row["stimulus"]).stem) in clips):
            role = "practice" if row["block"] == "practice" else "task"
            rows.append(row | {"role": role, "plays": 2, "scenario": row["trial"]})
            if row["cut"]:
                # People who judge before the collision then see how the clip ends.
                same = {
                    name: rows[-1][name] for name in ("role", "block", "condition", "scenario", "stimulus")
                }
                rows.append(same | {"trial": f"{row['trial']} end", "title": "How it ends"})
    (target / "trials.csv").write_text(as_csv(rows), encoding="utf-8")
    (target / "settings.csv").write_text(
        "setting,value\nshuffle,yes\nquiz_tries,unlimited\n", encoding="utf-8"
    )
    return target


class Visitor(Participant):
    """Fails the quiz some times, and notes each screen. Each kind of screen must be accessible, and fit the device."""

    def __init__(self, page, tasks, quiz_of, failures, pictures):
        super().__init__(page, self.check)
        self.tasks, self.quiz_of, self.failures, self.pictures = tasks, quiz_of, failures, pictures
        self.titles, self.conditions = [], set()
        self.endings = []
        """For each screen with a slider, whether it was there each time that its film ended."""

    def check(self, title):
        page = self.page
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), title
        endings = page.evaluate("endings.splice(0)")
        if page.locator(".card .line").count():
            self.endings.append(endings)
        if title != QUIZ_TITLE:
            text = page.locator(".card").inner_text()
            self.conditions |= {name for name, task in self.tasks.items() if task.replace("*", "") in text}
        if self.pictures and title not in self.titles:
            assert serious_violations(page) == [], title
            page.screenshot(path=f"{self.pictures}-{len(self.titles):02}.png")
        self.titles.append(title)

    def touch(self, control):
        if self.page.evaluate("navigator.maxTouchPoints"):
            control.tap()
        else:
            control.click()

    def choose(self):
        if self.page.locator(".card .line").count():
            self.touch(self.page.locator(".card .line"))
            return []
        if not self.page.get_by_role("heading", name=QUIZ_TITLE).count():
            return super().choose()
        (condition,) = self.conditions
        is_failing = self.titles.count(QUIZ_TITLE) < self.failures
        for asked in self.quiz_of(condition):
            group = self.page.locator("fieldset", has_text=asked.prompt)
            group.get_by_role("radio", name=asked.wrong[0] if is_failing else asked.right, exact=True).check()
        return []

    def pages_between_tries(self):
        tries = [place for place, title in enumerate(self.titles) if title == QUIZ_TITLE]
        return [self.titles[before + 1 : after] for before, after in pairwise(tries)]


class Stepper(Visitor):
    """Goes forth, back and forth again through each animation."""

    stepped = 0

    def next_step(self):
        page = self.page
        page.locator(".card .primary:enabled, .card .strong, .ending:not(#welcome) h1").first.wait_for()
        if page.locator(".strong[aria-disabled=false]").count():
            place = page.locator(".controls .hint")
            for name, frame in (("Next", 2), ("Next", 3), ("Back", 2)):
                self.press_until(name, place, frame)
            assert page.locator(".card .line").count() == 0
            last = int(place.inner_text().split()[-1])
            for frame in range(3, last + 1):
                self.press_until("Next", place, frame)
            self.stepped += 1
        return super().next_step()

    def press_until(self, name, place, frame):
        # A press does nothing while the frame before is still loading.
        while not place.inner_text().startswith(f"{frame} of "):
            self.touch(self.page.get_by_role("button", name=name, exact=True))
        expect(self.page.locator(".card video, .card canvas, .card img").first).to_be_visible()


def visits(site, new_context, slug, kind, tasks, quiz_of, pictures):
    """Return a finished visitor for each condition, on a laptop and a phone by turns. The first two fail the quiz."""
    people = []
    for number, device in zip(range(len(tasks)), cycle(DEVICES)):
        context = new_context(**DEVICES[device])
        context.add_init_script(FAST_FILMS)
        context.add_init_script(WATCHER)
        is_first = number < len(DEVICES)
        prefix = pictures / f"{slug}-{device}" if is_first else None
        person = kind(context.new_page(), tasks, quiz_of, 2 - number if is_first else 0, prefix)
        person.begin(f"{site.url}/s/{slug}/")
        person.finish()
        people.append(person)
    # Each person read one condition's page, and no two the same.
    assert sorted(name for person in people for name in person.conditions) == sorted(tasks)
    return people


def answers_by_role(site, slug):
    """Return how many answers each condition gave to practice and the task, whose questions must be its own."""
    rows = [row for row in site.export(slug, "responses") if row["role"] in ("practice", "task")]
    assert all(row["question"] == row["condition"] for row in rows)
    return Counter((row["condition"], row["role"]) for row in rows)


def test_billiards_has_two_plays_practice_and_each_conditions_instructions(
    site, new_context, outside_data, tmp_path
):
    # Clip 9 is one of the two for practice.
    folder = billiards(outside_data / "people/billiards", tmp_path / "billiards", clips=(9, 1))
    site.run("study", "new", "billiards", "--preset", "folder", "--files", folder, *SHORT)
    site.run("study", "publish", "billiards")
    people = visits(site, new_context, "billiards", Visitor, JUDGEMENTS, billiards_quiz, tmp_path)
    again = ["Instructions"]
    assert [person.pages_between_tries() for person in people] == [[again, again], [again], []]
    for person in people:
        assert person.endings == [[False, False], [False, False]]
        assert person.titles.count("How it ends") == (2 if person.conditions == {"hypothetical"} else 0)
    assert answers_by_role(site, "billiards") == dict.fromkeys(product(JUDGEMENTS, ("practice", "task")), 1)


def test_help_or_hinder_is_stepped_through_and_its_quiz_loops(site, new_context, tmp_path):
    slug, tasks = "help-or-hinder", help_or_hinder.TASKS
    settings = ("--set", f"experiment={slug}", "--set", "per_person=1", *SHORT)
    site.run("study", "new", slug, "--preset", "library", *settings)
    site.run("study", "publish", slug)
    people = visits(site, new_context, slug, Stepper, tasks, lambda _: help_or_hinder.QUIZ, tmp_path)
    again = ["Your task", "Your question"]
    assert [person.pages_between_tries() for person in people] == [[again, again], [again], [], []]
    for person in people:
        assert person.titles[1:5] == ["Your task", "Practice", "Your question", QUIZ_TITLE]
        assert person.stepped == 2
    assert answers_by_role(site, slug) == dict.fromkeys(product(tasks, ("practice", "task")), 1)
