"""Taking the studies in Chromium, against a real server."""

from collections import defaultdict

import pytest
from playwright.sync_api import expect

from tests.journeys.participant import Participant, serious_violations
from tests.site import wait_for

pytestmark = pytest.mark.xdist_group("journeys")

STEPS = "**/api/v1/visit/steps/*/"
PHONE = {"viewport": {"width": 360, "height": 740}}


def open_study(site, slug, preset, **parameters):
    """With the usual models only, which leaves the processor to the browser."""
    settings = (f"--set={name}={value}" for name, value in (parameters | {"more_models": ""}).items())
    site.run("study", "new", slug, "--preset", preset, *settings)
    site.run("study", "publish", slug)
    return f"{site.url}/s/{slug}/"


@pytest.fixture(scope="module")
def short(site):
    parameters = {"conditions": 1, "training_trials": 2, "test_grids_per_level": 1, "questionnaires": False}
    return open_study(site, "short", "gridworld", **parameters)


def rows_of(site, slug, code):
    (participant,) = (row for row in site.export(slug, "participants") if row["completion_code"] == code)
    return [row for row in site.export(slug, "responses") if row["participant"] == participant["participant"]]


def assert_stored_as_given(rows, person):
    stored = defaultdict(list)
    for row in rows:
        stored[int(row["position"])].append(row["answer"])
    assert stored == {position: values for position, values in person.given.items() if values}


class Inspector:
    """Checks the first screen of each kind with axe, and every screen for sideways scrolling."""

    def __init__(self, page):
        self.page, self.seen = page, set()

    def __call__(self, kind):
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), kind
        if kind not in self.seen:
            self.seen.add(kind)
            assert serious_violations(self.page) == [], kind


@pytest.mark.slow
def test_the_whole_study_survives_a_reload_and_dropped_requests(site, new_context):
    url = open_study(site, "whole", "gridworld")
    page = new_context().new_page()
    inspect = Inspector(page)
    person = Participant(page, inspect)
    page.goto(url)
    inspect("welcome")
    person.begin(url)

    position = person.go_to_round()
    person.given[position] = person.choose()
    page.reload()
    assert person.next_step() == position
    kept = [radio.get_attribute("value") for radio in page.locator("input:checked").all()]
    assert kept == person.given[position]
    person.confirm()

    page.route(STEPS, lambda route: route.abort(), times=1)
    person.take_step()

    def lose_the_reply(route):
        assert route.fetch().ok
        route.abort()

    page.route(STEPS, lose_the_reply, times=1)
    person.take_step()

    code = person.finish()
    inspect("end")
    rows = rows_of(site, "whole", code)
    assert_stored_as_given(rows, person)
    task = [row for row in rows if row["question"] in ("next_action", "goal")]
    assert len(task) == 52
    assert all(float(row["rt_ms"]) > 0 for row in task)
    assert [row["event"] for row in site.export("whole", "events")] == ["resumed", *["reconnected"] * 2]
    assert {"reveal", "Watch and predict", "Predict"} < inspect.seen


@pytest.mark.slow
def test_the_false_belief_study_works_on_a_phone_with_reduced_motion(site, new_context):
    parameters = {"conditions": 1, "training_trials_per_swap": 1, "test_trials_per_swap": 1}
    url = open_study(site, "swaps", "false-belief", **parameters)
    page = new_context(reduced_motion="reduce", **PHONE).new_page()
    person = Participant(page, Inspector(page))
    person.begin(url)
    assert_stored_as_given(rows_of(site, "swaps", person.finish()), person)
    assert [row["event"] for row in site.export("swaps", "events")] == ["reduced_motion"]


def test_a_second_tab_and_the_back_button_double_nothing(site, short, new_context):
    context = new_context()
    first = Participant(context.new_page())
    first.begin(short)
    position = first.go_to_round()
    second = Participant(context.new_page())
    second.page.goto(short)
    assert second.next_step() == position

    first.page.bring_to_front()
    first.take_step()
    second.page.bring_to_front()
    for fieldset in second.page.locator("fieldset").all():
        values = first.given[position]
        fieldset.locator(f"input:not([value='{values[0]}']):not([value='{values[1]}'])").first.check()
    second.confirm()
    expect(second.page.locator("#notice")).to_contain_text("already answered that in another tab")
    second.page.close()

    first.page.goto(f"{site.url}/healthz")
    first.page.go_back()
    assert first.next_step() == position + 1
    code = first.finish()
    assert_stored_as_given(rows_of(site, "short", code), first)

    first.page.goto(short)
    expect(first.page.locator("#completion-code")).to_have_text(code)


@pytest.mark.slow
def test_an_answer_confirmed_offline_is_sent_after_the_tab_is_closed(site, short, new_context):
    context = new_context(**PHONE)
    person = Participant(context.new_page())
    person.on_screen = Inspector(person.page)
    person.begin(short)
    position = person.go_to_round()
    person.page.get_by_role("button", name="Replay").click()
    person.page.evaluate("dispatchEvent(new Event('blur'))")
    person.given[position] = person.choose()
    context.set_offline(True)
    person.press_confirm()
    expect(person.page.locator("#connection")).to_contain_text("No connection")
    assert serious_violations(person.page) == []
    person.page.close()

    context.set_offline(False)
    person.page = context.new_page()
    person.on_screen = Inspector(person.page)
    person.page.goto(short)
    rows = rows_of(site, "short", person.finish())
    assert_stored_as_given(rows, person)
    counted = {(int(row["position"]), row["replays"], row["focus_lost"]) for row in rows}
    assert {entry for entry in counted if entry[1:] != ("0", "0")} == {(position, "1", "1")}


def test_a_round_can_be_answered_by_keyboard_alone(site, short, new_context):
    person = Participant(new_context().new_page())
    person.begin(short)
    position = person.go_to_round()
    page = person.page
    page.get_by_role("button", name="Confirm").press("Enter")
    expect(page.locator(".card")).to_have_attribute("data-position", str(position))

    first, second = (fieldset.get_by_role("radio") for fieldset in page.locator("fieldset").all())
    expect(first.first).to_be_focused()
    person.given[position] = [first.nth(1).get_attribute("value"), second.nth(2).get_attribute("value")]
    for key in ("2", "3", "Enter"):
        page.keyboard.press(key, delay=50)
    expect(page.get_by_role("button", name="Continue")).to_be_focused()
    assert_stored_as_given(rows_of(site, "short", person.finish()), person)


def test_declining_consent_ends_the_visit(short, new_context):
    person = Participant(new_context().new_page())
    person.begin(short)
    person.next_step()
    person.page.locator("input[value=no]").check()
    person.confirm()
    for _ in range(2):
        expect(person.page.get_by_role("heading", name="You have chosen not to take part")).to_be_visible()
        assert serious_violations(person.page) == []
        person.page.reload()

    def with_a_code(route):
        screen = route.fetch().json()
        screen["end"]["completion_code"] = "DECLINED"
        route.fulfill(json=screen)

    person.page.route("**/api/v1/visit/", with_a_code)
    person.page.reload()
    expect(person.page.get_by_text("Thank you for considering it. Your code is:")).to_be_visible()


def test_a_copied_address_does_not_put_someone_else_into_the_visit(short, new_context):
    person, other = Participant(new_context().new_page()), Participant(new_context().new_page())
    person.begin(short)
    person.go_to_round()
    other.page.goto(person.page.url)
    other.page.get_by_role("button", name="No, I am someone else").click()
    other.page.get_by_role("button", name="Begin").click()
    assert other.next_step() == 1
    assert other.page.url != person.page.url


def test_a_newcomer_to_a_full_site_is_told_to_wait_and_is_let_in_unasked(short, new_context):
    page, held, keys = new_context().new_page(), [], set()

    def door(route):
        if not route.request.post_data_json["begin"]:
            return route.fallback()
        keys.add(route.request.post_data_json["entry_key"])
        held.append(route)
        return len(held) == 1 and tell(route, ahead=7)

    def tell(route, ahead):
        route.fulfill(status=429, json={"code": "waiting", "detail": "", "ahead": ahead})

    page.route("**/visits/", door)
    Participant(page).begin(short)
    expect(page.get_by_text("People ahead of you: 7")).to_be_visible()
    assert (serious_violations(page), page.locator("#connection").inner_text()) == ([], "")
    wait_for(lambda: page.title() and len(held) == 2)
    tell(held[1], ahead=0)
    expect(page.get_by_text("You are next.")).to_be_visible()
    wait_for(lambda: page.title() and len(held) == 3)
    held[2].fallback()
    expect(page.get_by_role("heading", name="Before you begin")).to_be_visible()
    assert len(keys) == 1
