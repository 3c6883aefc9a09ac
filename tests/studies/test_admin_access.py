"""Every page of every row, as its owner, its collaborators, an outsider and a stranger."""

import re
from copy import copy

import pytest
from django.contrib import admin
from django.core.files import File
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from models_engine.usar import Upload
from studies.access import issue_token
from studies.admin.owned import OwnedAdmin, admin_url, list_url
from studies.admin.study.new import OTHER_STARTS
from studies.design.drafts import change_draft
from studies.design.markdown import add_picture
from studies.design.parts import changed
from studies.design.presets import PRESETS
from studies.domains.media.recordings import add_recording, line_up
from studies.domains.usar.labels import add_label_table
from studies.domains.usar.missions import queue_simulation
from studies.domains.usar.timelines import start_timeline
from studies.domains.walks.replications import start_replication
from studies.modelling.runs import add_run
from studies.modelling.trained_models import MODEL_KINDS
from studies.models import Job, Mission, PaymentKind, Study, TrainedModel, User, Visit
from studies.participation.payments import make_batches
from studies.results.comparisons import ComparisonSettings, TableFile, start_comparison
from tests.filming import filmed
from tests.studies.building import export, work
from tests.studies.by_hand import open_study
from tests.studies.forms import picture
from tests.studies.taking import finishers

admin.autodiscover()
OWNED = {model: pages for model, pages in admin.site._registry.items() if isinstance(pages, OwnedAdmin)}
# These have nothing to show for a gridworld study, and are opened by the tests of their own kinds.
OF_VIDEO = {"points", "still", "clip", "item_clip"}
OF_FOLDERS = {"folder", "load_folder", "step_file"}
OF_MAZES = {"redraw_maze"}
# Written out, so that a new page is closed to viewers until somebody decides otherwise.
FOR_VIEWERS = {
    Study: {
        *(
            "change",
            "design",
            "block",
            "step",
            "picture",
            "preview",
            "recruiting",
            "monitor",
            "pay",
            "sharing",
        ),
        *(
            "report",
            "report_file",
            "item",
            "export",
            "zip",
            "scripts",
            "replies",
            "power",
            "fit",
            "clip",
            "item_clip",
            "step_file",
            "labels",
            "still",
        ),
    },
    Visit: {"change"},
    Job: {"change", "progress"},
}
FOR_THE_OWNER = {"delete", "share", "unshare"}


@pytest.fixture
def rows(study, owner, tmp_path):
    """One of each kind, each with the last parts of its longer paths."""
    (taker,) = finishers(study, 1)
    responses = TableFile(b"participant,item,answer\np,i,a", "mine.csv")
    predictions = TableFile(b"model,item,answer\nm,i,a", "p.csv")
    comparison = start_comparison(owner, responses, predictions, ComparisonSettings())
    queue_simulation(owner, {"seed": 0, "duration_s": 30})
    work()
    mission = Mission.objects.get()
    start_timeline(mission, None, None, team=False)
    work()
    timeline = mission.timelines.get().pk
    replication = start_replication(owner, "prediction", {})
    replication.files.create(name="results.json", data=b"{}")
    with filmed(tmp_path / "mine.mp4", seconds=1).open("rb") as video:
        recording = add_recording(owner, File(video, "mine.mp4"))
    line_up(recording, mission, "", 0, [])
    item = next(row["item"] for row in export(study, "items") if row["question"] == "goal")
    run = study.live.runs.first().pk
    add_run(study, "lm", "language-model", {"model": "m"})
    change_draft(study, "An edit", lambda design: changed(design, minutes=9))
    colleague = study.collaborators.create(user=User.objects.create_user("colleague"), can_edit=False)
    debtor = study.identities.create(keyed_hash="owed", erased=True)
    found = {
        study: {
            **dict.fromkeys(("rerun", "remove_model"), (run,)),
            "model_requests": (study.live.runs.get(label="lm").pk,),
            **dict.fromkeys(
                ("block", "edit_block", "import_questions", "generate", "draw", "draw_maze", "add_step"), (2,)
            ),
            **dict.fromkeys(("step", "edit_step", "redraw", "redraw_maze", "add_question"), (2, 0)),
            "question": (2, 0, 0),
            "step_file": (2, 0, "1.png"),
            "arrange": ((2, 0),),
            "undo": (study.edits.get().pk,),
            "picture": (add_picture(study, picture().read(), "p.png").hash,),
            "intake": ("paused",),
            "new_batch": ("bonus",),
            **dict.fromkeys(("batch", "void"), (make_batches(study, PaymentKind.APPROVAL, by=owner)[0].pk,)),
            "unshare": (colleague.pk,),
            "erase_imported": (study.identities.create(keyed_hash="waiting", is_imported=True).pk,),
            "unsettle": (1,),
            "end_debt": (debtor.debts.create(kind=PaymentKind.BONUS, amount=1, payee="owed").pk,),
            "item": (item,),
            "item_clip": (item, "clip.mp4"),
            "export": ("responses",),
            "report_file": ("report.css",),
        },
        taker.visit: {},
        study.jobs.first(): {},
        comparison: {"report_file": ("report.css",)},
        replication: {"file": ("results.json",)},
        mission: {"figure": (f"{timeline}.svg",), "remove_timeline": (timeline,), "map": (recording.pk,)},
        recording: {},
        add_label_table(owner, Upload(b"text,team,label\nhello,a,1\nbye,b,0", "mine.csv")): {},
        TrainedModel.objects.create(owner=owner, name="mine", kind="beliefs", settings={}): {},
        issue_token(owner, "mine")[0]: {},
    }
    assert {type(row) for row in found} == set(OWNED)
    return found


def requests_for(rows):
    for row, parts in rows.items():
        for name, _, _, methods in OWNED[type(row)].pages:
            for method in set(methods) - {"HEAD"}:
                yield row, name, method, admin_url(row, name, *parts.get(name, ()))


def client_of(username, **powers):
    client = Client()
    client.force_login(User.objects.create_user(username, is_staff=True, **powers))
    return client


def collaborator_of(study, can_edit):
    client = client_of(f"can-edit-{can_edit}")
    study.collaborators.create(user=User.objects.latest("pk"), can_edit=can_edit)
    return client


def check_opens(client, name, url):
    if name not in OF_VIDEO | OF_FOLDERS | OF_MAZES:
        assert client.get(url).status_code == (302 if name in ("preview", "download") else 200), url


def check_the_owner_and_a_superuser_open_every_page(rows, researcher):
    root = client_of("root", is_superuser=True)
    for _, name, method, url in requests_for(rows):
        if method == "GET":
            check_opens(root if name == "change" else researcher, name, url)


def check_an_outsider_finds_nothing(rows, study):
    outsider = client_of("outsider")
    for _, _, method, url in requests_for(rows):
        assert outsider.generic(method, url).status_code == 404, url
    for row in rows:
        assert outsider.get(list_url(row)).context["cl"].result_count == 0
        outsider.post(admin_url(row, "delete"), {"post": "yes"})
        outsider.post(list_url(row), {"action": "delete_selected", "_selected_action": row.pk, "post": "yes"})
        row.refresh_from_db()
    assert outsider.get(reverse("admin:studies_user_changelist")).status_code == 403

    own = open_study(User.objects.get(username="outsider"))
    forms = [
        *(f"{reverse('admin:studies_study_add')}?from={start}" for start in (*PRESETS, *OTHER_STARTS)),
        *(f"{reverse('admin:studies_trainedmodel_add')}?from={kind}" for kind in MODEL_KINDS),
        *(admin_url(own, page) for page in ("places", "share")),
        admin_url(own, "add_model") + "?from=gru",
        list_url(Visit),
    ]
    theirs = rf"\bmine\b|{Mission.objects.get().trial}|colleague|>\s*{study.slug}\s*<"
    for url in forms:
        page = outsider.get(url)
        assert page.status_code == 200, url
        assert not re.search(theirs, page.text), url


def check_a_viewer_changes_nothing_and_an_editor_does_not_own(rows, study):
    viewer, editor = collaborator_of(study, False), collaborator_of(study, True)
    for row, name, method, url in requests_for(rows):
        if type(row) not in FOR_VIEWERS:
            assert {client.generic(method, url).status_code for client in (viewer, editor)} == {404}, url
        elif name in FOR_VIEWERS[type(row)]:
            check_opens(viewer, name, url)
        else:
            assert viewer.generic(method, url).status_code == 403, url
            if name in FOR_THE_OWNER:
                assert editor.generic(method, url).status_code == 403, url
            elif method == "GET":
                check_opens(editor, name, url)
    closed = [url for row, name, _, url in requests_for(rows) if name not in FOR_VIEWERS.get(type(row), ())]
    for row, name, _, url in requests_for({study: rows[study]}):
        if name in (
            "change",
            "design",
            "block",
            "step",
            "recruiting",
            "monitor",
            "pay",
            "sharing",
            "power",
            "fit",
        ):
            page = viewer.get(url).text
            assert not [link for link in closed if f'"{link}"' in page], (row, url)


def check_a_stranger_is_sent_to_log_in(rows):
    for _, _, method, url in requests_for(rows):
        assert Client().generic(method, url).url.startswith(reverse("admin:login")), url


def check_nothing_changes_without_the_csrf_token(rows, owner):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner)
    for _, _, method, url in requests_for(rows):
        if method == "POST":
            assert client.post(url).status_code == 403, url


def check_lists_take_as_many_queries_at_300_rows_as_at_3(rows, researcher):
    def grow(row, count):
        unique = ("slug", "pseudonym", "token", "name", "digest", "fingerprint")
        listed = researcher.get(list_url(row)).context["cl"].result_count
        twins = [copy(row) for _ in range(count - listed)]
        for number, twin in enumerate(twins):
            twin.pk = None
            for field in set(unique) & set(vars(twin)):
                setattr(twin, field, f"x{count}-{number}")
        type(row).objects.bulk_create(twins)

    def queries(row, count):
        grow(row, count)
        with CaptureQueriesContext(connection) as made:
            assert researcher.get(list_url(row)).context["cl"].result_count >= count
        return len(made)

    for row in rows:
        assert queries(row, 3) == queries(row, 300), type(row)


@pytest.mark.slow
def test_every_page_keeps_to_its_rights_and_every_list_to_its_queries(rows, study, owner, researcher):
    """In one test, since the rows take seconds to make."""
    check_the_owner_and_a_superuser_open_every_page(rows, researcher)
    check_an_outsider_finds_nothing(rows, study)
    check_a_viewer_changes_nothing_and_an_editor_does_not_own(rows, study)
    check_a_stranger_is_sent_to_log_in(rows)
    check_nothing_changes_without_the_csrf_token(rows, owner)
    check_lists_take_as_many_queries_at_300_rows_as_at_3(rows, researcher)


def test_a_mistyped_address_is_not_found(owner, researcher):
    study = open_study(owner)
    for tail in ("study/s/", f"study/{study.pk}/change/", f"study/{study.pk}/reports/", "job/x/"):
        assert researcher.get(f"/admin/studies/{tail}").status_code == 404


def test_a_list_cannot_be_filtered_by_a_secret(researcher):
    for query in ("visit/?token__startswith=a", "study/?recruiting_document__icontains=a"):
        assert researcher.get(f"/admin/studies/{query}").status_code == 400


def test_a_study_is_shared_by_username_and_taken_back(owner, researcher):
    study, guest = open_study(owner), client_of("guest")
    assert (
        "No other researcher"
        in researcher.post(admin_url(study, "share"), {"username": "gest", "role": "view"}).text
    )
    researcher.post(admin_url(study, "share"), {"username": "guest", "role": "view"})
    assert guest.get(admin_url(study)).status_code == 200
    researcher.post(admin_url(study, "unshare", study.collaborators.get().pk))
    assert guest.get(admin_url(study)).status_code == 404
