"""A maze is drawn by clicking, and the food trucks are taken on a phone."""

import json

import pytest
from playwright.sync_api import expect

from tests.journeys.participant import Participant, serious_violations

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("journeys")]


def test_a_maze_is_drawn_walked_and_answered_and_the_rest_of_it_comes_only_then(site, admin, new_context):
    site.run(
        "study", "new", "trucks", "--preset", "food-trucks", "--set", "scenarios=6", "--set", "shuffle=false"
    )
    admin.goto(f"{site.url}/admin/")
    for link in ("Your studies", "trucks", "Design", "Watch and rate", "Draw a maze"):
        admin.locator("#content").get_by_role("link", name=link).first.click()
    for tool, squares in [
        ("adds or removes a wall", [(0, 7), (1, 7)]),
        ("or a door,", [(1, 8)]),
        ("puts a key there", [(6, 6)]),
        ("walks there", [(1, 8), (6, 6), (1, 8), (0, 8)]),
    ]:
        admin.get_by_label(tool).check()
        for row, column in squares:
            admin.get_by_label(f"Row {row}, column {column}:").click()
    admin.get_by_role("button", name="Take the goal here").click()
    actions = json.loads(admin.get_by_label("The maze as JSON").input_value())["actions"]
    assert (actions[:3], actions[-4:], len(actions)) == (
        ["right", "right", "take"],
        ["unlock-up", "up", "up", "finish"],
        13,
    )
    assert serious_violations(admin) == []
    admin.get_by_label("Pause after").fill("4")
    admin.get_by_label("Show the rest").check()
    admin.get_by_role("button", name="Save").click()
    expect(admin.locator(".thumbnail svg.maze")).to_have_count(7)
    site.run("study", "publish", "trucks")

    page, sent = new_context(viewport={"width": 360, "height": 740}).new_page(), []
    page.on("response", lambda reply: "/api/" in reply.url and sent.append(reply))
    person = Participant(page)
    person.begin(f"{site.url}/s/trucks/")
    while person.next_step() and "Check your" not in page.locator("h1").inner_text():
        person.take_step()
    for right in page.locator("[value=unseen], [value=no]").all():
        right.check()
    person.confirm()
    person.go_to_round()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert serious_violations(page) == []
    while person.next_step() and not page.locator(".in-hand").count():
        person.take_step()
    expect(page.locator(".in-hand svg")).to_have_count(1)
    assert "unlock" not in sent[-1].text()
    page.locator("[value=B]").check()
    person.confirm()
    expect(page.locator("#outcome")).to_contain_text("The agent took B.")
    expect(page.locator(".in-hand")).to_contain_text("none")
    person.finish()


def test_the_board_keeps_its_drawing_and_says_at_once_what_cannot_be_done(site, admin):
    def maze():
        return json.loads(admin.get_by_label("The maze as JSON").input_value())

    def click(tool, row, column):
        admin.get_by_label(tool).check()
        admin.get_by_label(f"Row {row}, column {column}:").click()

    site.run("study", "new", "board", "--preset", "food-trucks", "--set", "scenarios=6")
    admin.goto(f"{site.url}/admin/")
    for link in ("Your studies", "board", "Design", "Watch and rate", "Draw a maze"):
        admin.locator("#content").get_by_role("link", name=link).first.click()
    for tool, row, column in [
        ("puts a key there", 6, 6),
        ("or a door,", 1, 8),
        ("puts a hidden place there", 3, 0),
        ("puts a goal there", 0, 4),
    ]:
        click(tool, row, column)
    click("walks there", 1, 8)
    expect(admin.locator("#refusal")).to_contain_text("needs a red key")
    click("walks there", 6, 6)
    for rule, refusal in [("two", "needs two red keys"), ("other", "needs a key that is not red")]:
        admin.get_by_label("Key rule").select_option(rule)
        click("walks there", 1, 8)
        expect(admin.locator("#refusal")).to_contain_text(refusal)
    admin.get_by_label("Key rule").select_option("reuse")
    click("or a door,", 3, 8)
    for row in (3, 1):
        click("walks there", row, 8)
    assert sum(action.startswith("unlock") for action in maze()["actions"]) == 2

    drawn, rows, columns = maze(), admin.locator("#rows"), admin.locator("#columns")
    rows.fill("")
    rows.blur()
    expect(rows).to_have_value("7")
    for size in ("3", "9"):
        columns.fill(size)
        columns.press("Enter")
        assert len(maze()["floor"][0]) == int(size)
    assert maze() == drawn

    for square in ((0, 1), (1, 0)):
        click("adds or removes a wall", *square)
    expect(admin.locator("#maze-fault")).to_contain_text("walls cut the goal A off")
    click("adds or removes a wall", 1, 0)
    expect(admin.locator("#maze-fault")).to_be_hidden()
    admin.get_by_role("button", name="Save").click()
    expect(admin.locator(".thumbnail svg.maze")).to_have_count(7)
    expect(admin.locator(".thumbnail .key-rule")).to_contain_text("is not used up")
