"""From a study's last participant to a classifier, and from one installation to another."""

import pytest
from playwright.sync_api import expect

from tests.engine.usar.conftest import toy_encoder  # noqa: F401
from tests.filming import filmed
from tests.journeys.participant import Participant
from tests.journeys.test_building import Researcher, file
from tests.site import new_site

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("journeys")]


class Labeller(Participant):
    def choose(self):
        if self.page.locator(".quiz").count():
            for fieldset, value in zip(self.page.locator("fieldset").all(), ("yes", "no"), strict=True):
                fieldset.locator(f"input[value={value}]").check()
        elif self.page.locator(".utterance").count():
            self.page.locator(f"input[value='{int('marker' in self.page.inner_text('.utterance'))}']").check()
        else:
            super().choose()


def test_people_s_labels_train_a_classifier_that_travels_with_a_recording(
    site,
    admin,
    new_context,
    toy_encoder,  # noqa: F811
    tmp_path,
):
    said = [
        f"T{team},{words} {team}" for team in range(4) for words in ("a marker by door", "a victim in room")
    ]
    (tmp_path / "said.csv").write_text("\n".join(["team,text", *said]))
    sizes = ["--set=sets=1", "--set=utterances=8", "--set=networks=false"]
    site.run("study", "new", "read", "--preset", "utterances", *sizes, "--files", tmp_path / "said.csv")
    site.run("study", "publish", "read")
    person = Labeller(new_context().new_page())
    person.begin(f"{site.url}/s/read/")
    person.finish()

    researcher = Researcher(admin)
    admin.goto(f"{site.url}/admin/studies/study/")
    researcher.go("read")
    with admin.expect_download() as download:
        researcher.go("Download the labels")
    assert "a marker by door 0,T0,1," in download.value.path().read_text(encoding="utf-8")
    researcher.fill({}, "Train BERT on the labels")
    researcher.fill({"Name": "ours", "Another encoder": toy_encoder}, "Train")
    expect(admin.get_by_role("link", name="Download the model")).to_be_visible(timeout=120_000)
    expect(admin.get_by_text("read-labels.csv").first).to_be_visible()

    mission = [
        "--set=simulated_length_s=120",
        "--set=segments=1",
        "--set=rescuers=Red",
        "--set=height_px=144",
    ]
    site.run("study", "new", "first", "--preset", "usar-individual", *mission, "--set=networks=false")
    admin.goto(f"{site.url}/admin/studies/mission/")
    trial = admin.locator("#result_list tbody th").first.inner_text().removesuffix(" (simulated)")
    site.run(
        "recording",
        filmed(tmp_path / "red.mp4", seconds=121, fps=2),
        "--mission",
        trial,
        *("--screen-of", "Red", "--video-time", "0", "--nothing-to-hide"),
    )
    site.run("study", "publish", "first")
    admin.goto(f"{site.url}/admin/studies/study/")
    researcher.go("first", "Add a model")
    admin.get_by_role("heading", name="count-rule", exact=True).click()
    admin.get_by_role("combobox").select_option(label="ours")
    researcher.fill({"Label": "with-ours"}, "Run")
    site.run("study", "export", "first", tmp_path / "first.zip")

    def predictions(where):
        where.run("simulate", "first", "--participants", 1)
        rows = where.export("first", "predictions", "--simulated")
        return [
            (row["item"], row["answer"], row["probability"]) for row in rows if row["model"] == "with-ours"
        ]

    with new_site(tmp_path / "second") as second:
        second.add_login("grace")
        second.run("study", "import", tmp_path / "first.zip", "--slug", "first")
        second.run("study", "publish", "first")
        assert predictions(second) == predictions(site) != []
        (clip,) = second.home.glob("media/*/clips/*.mp4")
        assert clip.read_bytes() == next(site.home.glob(f"media/*/clips/{clip.name}")).read_bytes()
        assert len([*second.home.glob("media/*/recordings/*"), *second.home.glob("models/*")]) == 2


def test_a_failed_upload_s_cause_is_not_covered(site, admin):
    admin.set_viewport_size({"width": 1280, "height": 720})
    admin.goto(f"{site.url}/admin/studies/mission/add/?from=upload")
    Researcher(admin).fill({"Files": file("log.csv", b"nothing,useful\n1,2")}, "Upload")
    cause = admin.locator(".job.bad")
    expect(cause).to_be_visible()
    button = admin.locator(".object-tools a").bounding_box()
    assert button["y"] + button["height"] <= cause.bounding_box()["y"]
