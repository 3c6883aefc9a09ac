"""How the admin leads to a report, and what the report shows of a study's items."""

import base64
import io
import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse
from PIL import Image

from models_engine.errors import InputError
from studies.admin.owned import admin_url
from studies.design.archive import packed
from studies.design.publishing import freeze_for_scoring, set_intake
from studies.models import Comparison, Intake, Pool, User
from studies.results.cohort import Cohort
from studies.results.erasure import erase_person
from studies.results.report import report_now
from tests.studies.building import unwatched, work
from tests.studies.folders import gif, loaded, opened_study, png, written
from tests.studies.forms import kept_in, submit, submit_and_wait
from tests.studies.taking import enter, finishers
from tests.studies.test_imported import GUESSES, PEOPLE, TRIALS, imported_report

HOME, COMPARE = reverse("admin:index"), reverse("admin:studies_comparison_add")


@pytest.fixture
def draft(owner, tmp_path):
    return loaded(
        owner, written(tmp_path, {"trials.csv": TRIALS, "responses.csv": PEOPLE, "predictions.csv": GUESSES})
    )


def main_buttons(page):
    return re.findall(r'class="act main"[^>]*>([^<]+)', page.text)


def test_a_drafts_answers_are_scored_and_nobody_gets_in_until_it_is_published(draft, researcher):
    assert main_buttons(researcher.get(admin_url(draft))) == ["Score the imported answers"]
    url = researcher.post(admin_url(draft, "score_draft")).url
    work()
    researcher.get(url)
    work()
    assert "mine predicts people" in researcher.get(url).text
    draft.refresh_from_db()
    assert (draft.state, enter(draft).json()["code"]) == ("Draft", "not_open")
    with pytest.raises(InputError, match="has not been published"):
        set_intake(draft, Intake.OPEN)
    with pytest.raises(InputError, match="has not been published"):
        packed(draft, published=True)
    assert draft.live.design.title not in researcher.get(draft.get_absolute_url()).text
    assert main_buttons(researcher.get(admin_url(draft))) == ["Check and publish", "Imported report"]

    submit(researcher, admin_url(draft, "publish"))
    work()
    draft.refresh_from_db()
    assert (draft.state, draft.live.number, imported_report(draft).participation.counted) == ("Open", 1, 2)
    with pytest.raises(InputError, match="has been published meanwhile"):
        freeze_for_scoring(draft)


def test_the_command_scores_a_draft_without_those_who_were_erased(draft, owner):
    def counted():
        out = io.StringIO()
        call_command("score", "s", "--imported", "--json", stdout=out)
        return json.loads(out.getvalue())["participation"]["counted"]

    erase_person(draft.identities.get(platform_id="ann"), by=owner)
    assert counted() == 1
    erase_person(draft.identities.get(platform_id="bob"), by=owner)
    draft.refresh_from_db()
    assert (draft.state, draft.reports.count(), draft.visits.count(), counted()) == ("Draft", 0, 0, 0)


def test_answers_are_imported_into_a_draft_and_a_faulty_file_changes_nothing(owner, researcher, tmp_path):
    study = loaded(owner, written(tmp_path, {"trials.csv": TRIALS}))
    url = admin_url(study, "import_answers")
    submit_and_wait(
        researcher,
        url,
        source="Last year",
        responses=SimpleUploadedFile("r.csv", b"participant,item,answer\np,nope,1\n"),
    )
    assert not study.published_versions().exists()
    submit_and_wait(
        researcher, url, source="Last year", responses=SimpleUploadedFile("r.csv", PEOPLE.encode())
    )
    study.refresh_from_db()
    assert (study.state, imported_report(study).participation.counted) == ("Draft", 2)


def test_the_admin_leads_with_the_pool_that_has_people(draft, researcher):
    submit(researcher, admin_url(draft, "publish"))
    work()
    draft.refresh_from_db()
    report, overview = admin_url(draft, "report"), researcher.get(admin_url(draft))
    assert (main_buttons(overview), "0 began" in overview.text) == (["Imported report"], False)
    assert researcher.get(report).url == f"{report}?imported"
    home = researcher.get(HOME).text
    assert all(words in home for words in (">Open<", "2 imported participants", f'{report}?imported"'))

    finishers(draft, 1)
    assert main_buttons(researcher.get(admin_url(draft))) == ["Agreement report"]
    assert researcher.get(report).status_code == 200
    assert "1 participant" in researcher.get(HOME).text


def test_the_home_page_lists_nobody_elses_study(draft, client):
    client.force_login(User.objects.create_user("other", is_staff=True))
    assert admin_url(draft) not in client.get(HOME).text


def test_an_item_is_its_name_its_wording_and_its_picture_at_the_cut(owner, tmp_path):
    files = {
        "trials.csv": "trial,stimulus,cut,question,prompt,type\n"
        "film,f.gif,0.9,q,Why?,slider\nface,p.png,,q,Who?,slider\n",
        "responses.csv": "participant,item,answer\na,film/q,1\na,face/q,9\n",
        "f.gif": gif("red", "lime", "blue"),
        "p.png": png("blue"),
    }
    cards = imported_report(opened_study(owner, written(tmp_path, files))).items.values()

    def colour(card):
        return [
            round(part / 255)
            for part in Image.open(io.BytesIO(base64.b64decode(card.picture))).getpixel((5, 5))
        ]

    assert {card.name: (card.prompt, colour(card)) for card in cards} == {
        "film/q": ("Why?", [0, 1, 0]),
        "face/q": ("Who?", [0, 0, 1]),
    }


def test_a_walk_is_sketched_up_to_its_cut(study):
    finishers(study, 1)
    cards = report_now(Cohort(study, Pool.REAL), unwatched).items
    steps = {item: step for _, step in study.live.design.steps() for item in step.item_ids}
    assert cards
    for item, card in cards.items():
        walk = steps[item].showing().evidence
        assert [(row + 1, column + 1) for row, column in card.sketch.path] == walk.path
        assert {(mark.at[0] + 1, mark.at[1] + 1) for mark in card.sketch.marks} == set(walk.world.objects)


def test_a_refused_comparison_names_its_fields_and_keeps_its_file_and_is_run_with_other_settings(researcher):
    table = b"participant,item,answer\np1,a,1\np1,b,4\np1,c,7\np2,a,2\np2,b,-99\np2,c,6\n"
    refused = submit(researcher, COMPARE, responses=SimpleUploadedFile("r.csv", table))
    assert "Say which with the field “Format”" in refused.text
    assert not re.search(r" --[a-z]", refused.text)

    url = submit(researcher, COMPARE, format="rating", kept=kept_in(refused)).url
    work()
    assert "say so with the field “Spellings of no answer”" in researcher.get(url).text
    first = Comparison.objects.get()
    submit(researcher, admin_url(first, "settings"), missing="-99")
    work()
    groups = [json.loads(each.document)["groups"][0] for each in Comparison.objects.order_by("pk")]
    assert [(group["format"], group["responses"]) for group in groups] == [("rating", 6), ("rating", 5)]
