"""Comparisons and replications, started from the admin."""

import io
import json
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from studies import upgrades
from studies.admin.owned import admin_url
from studies.models import Comparison, Replication
from tests.studies.building import work
from tests.studies.forms import submit

COMPARE = reverse("admin:studies_comparison_add")
REPLICATE = reverse("admin:studies_replication_add")
RESPONSES = "Subject;Item;Answer;Truth\np1;a;x;x\np1;b;x;y\np2;a;x;x\np2;b;y;y\n"
PREDICTIONS = "model,item,answer\n<i>net</i>,a,x\n<i>net</i>,b,y\n"


def compare(researcher, responses):
    return submit(
        researcher,
        COMPARE,
        responses=SimpleUploadedFile("people.csv", responses.encode("utf-8-sig")),
        predictions=SimpleUploadedFile("models.csv", PREDICTIONS.encode()),
        responses_columns="participant=Subject",
    )


def test_two_uploaded_files_give_a_report(researcher):
    url = compare(researcher, RESPONSES).url
    assert "data-progress" in researcher.get(url).text
    work()
    page = researcher.get(url).text
    assert "&lt;i&gt;net" in page
    assert "<i>net" not in page
    (group,) = json.loads(Comparison.objects.get().document)["groups"]
    assert group["humans"]["accuracy"]["value"] == group["models"]["<i>net</i>"]["agreement"]["value"] == 0.75

    researcher.post(admin_url(Comparison.objects.get(), "delete"), {"post": "yes"})
    assert not Comparison.objects.exists()


def test_a_wide_table_of_ratings_needs_no_predictions_and_its_scores_and_figures_download(researcher):
    table = b"participant,a,b,c,wave\np1,1,4,7,2\np2,2,NA,6,2\np3,1,5,6,2\np4,7,1,1,pilot\n"
    flags = {"wide": True, "format": "rating", "missing": "NA\n2", "keep": "Wave=2"}
    url = submit(researcher, COMPARE, responses=SimpleUploadedFile("wide.csv", table), **flags).url
    work()
    links = researcher.get(url).context["downloads"]
    files = {link.rpartition("/")[2]: researcher.get(link).content for link, _ in links}
    (group,) = json.loads(files["report.json"])["groups"]
    assert (group["format"], group["participants"], group["responses"]) == ("rating", 3, 7)
    assert b"humans,,correlation_ceiling,0.9" in files["scores.csv"]
    figures = zipfile.ZipFile(io.BytesIO(files["figures.zip"])).namelist()
    names = ("1-all-responses-means", "1-all-responses-items")
    assert figures == [f"{name}.{kind}" for name in names for kind in ("svg", "pdf", "png")]


def test_only_a_rating_s_accuracy_is_expected_to_differ_from_an_old_report_s():
    assert "exact_accuracy" in upgrades.cause_of_change("humans", "accuracy", is_rating=True)
    assert upgrades.cause_of_change("humans", "accuracy", is_rating=False) == upgrades.UNEXPLAINED


def test_a_comparison_that_the_faulty_method_scored_names_no_winner_until_it_is_scored_again(researcher):
    url = compare(researcher, RESPONSES).url
    work()
    document = json.loads(Comparison.objects.get().document)
    document["format_version"] = 1
    for group in document["groups"]:
        del group["verdict_on_these_items"], group["ranking_on_these_items"], group["line"]
    Comparison.objects.update(document=json.dumps(upgrades.report(document)))
    assert "Score again for a verdict" in researcher.get(url).text
    researcher.post(admin_url(Comparison.objects.get(), "score_again"))
    work()
    assert "Score again for a verdict" not in researcher.get(url).text


def test_a_faulty_file_is_named_with_its_row_and_nothing_is_stored(researcher):
    (message,) = compare(researcher, RESPONSES + "p2;b;x;y\n").context["form"].non_field_errors()
    assert message.startswith("people.csv, row 6")
    assert not Comparison.objects.exists()


@pytest.mark.slow
def test_an_experiment_runs_as_a_job_and_shows_its_figures(researcher):
    url = submit(researcher, REPLICATE + "?from=prediction", set_seeds=1, set_agents=4).url
    work()
    page = researcher.get(url)
    replication = Replication.objects.get()
    assert "agents = 4" in page.text
    assert len(page.context["figures"]) >= 2
    for figure in page.context["figures"]:
        assert b"<svg" in researcher.get(admin_url(replication, "file", f"{figure}.svg")).content
    assert "bayesian" in researcher.get(admin_url(replication, "file", "results.json")).json()["observers"]

    researcher.post(admin_url(replication, "delete"), {"post": "yes"})
    assert not Replication.objects.exists()


def test_a_bad_option_is_refused_before_any_job(researcher):
    reply = submit(researcher, REPLICATE + "?from=false-belief", set_noise=-1)
    assert list(reply.context["form"].errors) == ["set_noise"]
    assert not Replication.objects.exists()
