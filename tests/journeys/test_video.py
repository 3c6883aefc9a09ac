"""Video studies in Chromium, with the video really playing, at its own speed."""

import pytest
from playwright.sync_api import expect

from tests.filming import filmed
from tests.journeys.participant import Participant, serious_violations

# A group apart from the other journeys, which together would outlast the rest of the run.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("video")]

SHORT = {
    **{"simulated_missions": 1, "simulated_length_s": 120, "window_s": 1, "lead_in_s": 1},
    **{"long_stretches": "trim", "height_px": 288, "networks": False},
}
RIGHT_ANSWERS = ("regular_victim", "no_victim", "engineer", "untold")
STATE = """video => ({
  ended: video.ended, time: video.currentTime, length: video.duration, rate: video.playbackRate,
  frames: video.getVideoPlaybackQuality().totalVideoFrames,
})"""
REFUSE_AUTOPLAY = """{
  const play = HTMLMediaElement.prototype.play;
  let refusals = 1;
  HTMLMediaElement.prototype.play = function () {
    return refusals-- > 0 ? Promise.reject(new DOMException("", "NotAllowedError")) : play.call(this);
  };
}"""
# As on a busy machine, where the browser has begun to play by the time that the page is told.
HEAR_OF_METADATA_LATE = """{
  const listen = HTMLMediaElement.prototype.addEventListener;
  HTMLMediaElement.prototype.addEventListener = function (event, handle, options) {
    return listen.call(this, event, event === "loadedmetadata" ? () => setTimeout(handle, 200) : handle, options);
  };
}"""


class Viewer(Participant):
    def choose(self):
        if not self.page.locator(".quiz").count():
            return super().choose()
        for fieldset, value in zip(self.page.locator("fieldset").all(), RIGHT_ANSWERS, strict=True):
            fieldset.locator(f"input[value={value}]").check()
        return list(RIGHT_ANSWERS)


def open_study(site, slug, preset, *files, **parameters):
    settings = [f"--set={name}={value}" for name, value in parameters.items()]
    site.run("study", "new", slug, "--preset", preset, *settings, *(["--files", *files] if files else []))
    site.run("study", "publish", slug)
    return f"{site.url}/s/{slug}/"


@pytest.mark.parametrize(
    ("preset", "parameters", "width", "questions"),
    [
        ("usar-team", {"segments": 5, "marker_talk": "keywords"}, 1280, {"final_score", "legend_current"}),
        ("usar-individual", {"segments": 2, "rescuers": "Red"}, 360, {"marker_meaning", "reaction"}),
    ],
)
def test_a_rescue_study_is_taken_with_each_clip_played_to_its_end(
    site, new_context, preset, parameters, width, questions
):
    page = new_context(viewport={"width": width, "height": 740}).new_page()
    played, checked, captions = [], set(), []

    def look(title):
        if title not in checked and (page.locator("video, .guide").count()):
            checked.add(title)
            assert serious_violations(page) == []
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if page.locator("video").count():
            played.append(page.locator("video").evaluate(STATE))
            captions.extend(page.locator(".said p").all_inner_texts())

    viewer = Viewer(page, look)
    viewer.begin(open_study(site, preset, preset, **SHORT, **parameters))
    viewer.finish()
    assert len(played) == parameters["segments"]
    assert all(clip["ended"] and clip["frames"] >= 8 for clip in played)
    assert any(line.startswith(("Red: ", "Green: ", "Blue: ")) for line in captions)
    rows = site.export(preset, "responses")
    assert questions <= {row["question"] for row in rows}
    assert [row["answer"] for row in rows] == [value for values in viewer.given.values() for value in values]


def test_a_clip_cannot_be_skipped_and_survives_refused_autoplay_a_failed_load_and_a_stall(
    site, new_context, tmp_path
):
    (tmp_path / "cuts.csv").write_text("cut,prompt,options\n3,Which?,a|b\n")
    url = open_study(site, "walk", "video", filmed(tmp_path / "v.mp4"), tmp_path / "cuts.csv")
    context = new_context()
    context.add_init_script(REFUSE_AUTOPLAY)
    page = context.new_page()
    page.route("**/clip.mp4", lambda route: route.abort(), times=1)
    viewer, video = Viewer(page), page.locator("video")
    viewer.begin(url)
    viewer.take_step()
    viewer.take_step()

    play = page.get_by_role("button", name="Play", exact=True)
    expect(play).to_be_visible()
    expect(video).to_have_js_property("readyState", 4)
    video.evaluate("video => Object.assign(video, {currentTime: 2.9, playbackRate: 8})")
    expect(video).to_have_js_property("currentTime", 0)
    expect(video).to_have_js_property("playbackRate", 1)
    play.click()
    expect(video).not_to_have_js_property("currentTime", 0)
    # As when the data run out: the clock stands, though nobody has paused.
    video.evaluate(
        "video => Object.defineProperty(video, 'currentTime', {value: video.currentTime, configurable: true})"
    )
    expect(page.get_by_text("Loading…")).to_be_visible()
    expect(page.locator("fieldset")).to_have_count(0)
    video.evaluate("video => delete video.currentTime")

    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.reload()
    expect(page.locator("fieldset")).to_have_count(1)
    expect(video).to_have_js_property("currentTime", 3)
    viewer.finish()
    (row,) = (row for row in site.export("walk", "responses") if row["question"] == "question_1")
    assert (row["replays"], row["stalls"]) == ("1", "1")
    assert {"autoplay_refused", "video_failed"} <= {event["event"] for event in site.export("walk", "events")}


def test_a_folder_s_video_plays_from_its_start_with_its_captions(site, new_context, tmp_path):
    (tmp_path / "trials.csv").write_text(
        "trial,scenario,stimulus,start,cut,captions,prompt,options\n"
        "a,walk,v.mp4,1,2,v.vtt,Which?,a|b\nb,walk,v.mp4,1,3.5,v.vtt,And now?,a|b\n"
    )
    (tmp_path / "v.vtt").write_text(
        "WEBVTT\n\n00:01.100 --> 00:01.500\nAnn: Left\n\n00:02.500 --> 00:03.000\nNo, right\n"
    )
    filmed(tmp_path / "v.mp4")
    page = new_context().new_page()
    page.add_init_script(HEAR_OF_METADATA_LATE)
    viewer, said = Viewer(page), page.get_by_role("log").locator("p")
    viewer.begin(open_study(site, "captioned", "folder", tmp_path))
    viewer.take_step()
    viewer.take_step()
    expect(page.get_by_text("Which?")).to_be_visible()
    expect(said).to_have_text(["Ann: Left"])
    viewer.take_step()
    expect(page.get_by_text("And now?")).to_be_visible()
    expect(said).to_have_text(["Ann: Left", "No, right"])
    played = page.locator("video").evaluate("video => [video.played.start(0), video.duration]")
    assert played == pytest.approx([1, 2.5], abs=0.1)
