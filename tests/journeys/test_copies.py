"""Chromium shows the same of a lab's file as of its copy, and a model sees that too."""

import numpy as np
import pytest

from models_engine.media.files import pictures_of
from tests.picturing import INPUTS, animations, copy_of, stills

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("journeys")]

SHOWING = """
const blobOf = (bytes) => new Blob([new Uint8Array(bytes)]);
function drawn(source, width, height) {
  const paper = new OffscreenCanvas(width, height).getContext("2d");
  paper.fillStyle = "white";
  paper.fillRect(0, 0, width, height);
  paper.drawImage(source, 0, 0, width, height);
  return { width, height, values: [...paper.getImageData(0, 0, width, height).data] };
}
async function picture(bytes) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(blobOf(bytes)) });
  await image.decode();
  return drawn(image, image.naturalWidth, image.naturalHeight);
}
async function animation([bytes, type]) {
  const decoder = new ImageDecoder({ data: new Uint8Array(bytes), type });
  await Promise.all([decoder.tracks.ready, decoder.completed]);
  const frames = [];
  for (let frameIndex = 0; frameIndex < decoder.tracks.selectedTrack.frameCount; frameIndex += 1) {
    const { image } = await decoder.decode({ frameIndex });
    frames.push({ ms: image.duration / 1000, ...drawn(image, 16, 12) });
    image.close();
  }
  return frames;
}
async function frameAfter(video, start_ms) {
  for (let tries = 0; tries < 3000; tries += 1) {
    // On a busy machine the video is ready a moment before it has a frame to give.
    let frame = null;
    try { frame = !video.seeking && video.readyState > 1 && new VideoFrame(video); } catch {}
    if (frame && frame.timestamp / 1000 > start_ms) return frame;
    if (frame) frame.close();
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  throw new Error(`No frame follows the one at ${start_ms} ms.`);
}
async function film([bytes, times_ms]) {
  const video = Object.assign(document.createElement("video"), { src: URL.createObjectURL(blobOf(bytes)) });
  document.body.replaceChildren(video);
  const frames = [];
  for (const time_ms of times_ms) {
    video.currentTime = time_ms / 1000;
    const frame = await frameAfter(video, frames.at(-1)?.start_ms ?? -1);
    frames.push({ start_ms: frame.timestamp / 1000, ...drawn(await createImageBitmap(frame), 16, 12) });
    frame.close();
  }
  return { ms: 1000 * video.duration, frames };
}
async function loudness(bytes) {
  const speakers = new OfflineAudioContext(2, 19200, 48000);
  const buffer = await speakers.decodeAudioData(new Uint8Array(bytes).buffer);
  const source = new AudioBufferSourceNode(speakers, { buffer });
  source.connect(speakers.destination);
  source.start();
  const left = (await speakers.startRendering()).getChannelData(0);
  return 10 * Math.log10(left.reduce((sum, value) => sum + value * value, 0) / left.length);
}
"""


@pytest.fixture(scope="module")
def page(browser):
    page = browser.new_page()
    # Chromium decodes an animation's frames only for a page from a secure place. No request leaves the browser.
    page.route(
        "**/*", lambda route: route.fulfill(content_type="text/html", body=f"<script>{SHOWING}</script>")
    )
    page.goto("http://localhost/")
    yield page
    page.close()


def pixels(drawn):
    return np.reshape(drawn["values"], (drawn["height"], drawn["width"], 4))[..., :3]


@pytest.mark.parametrize("name", stills())
def test_a_picture_has_the_same_tones_for_people_and_models(page, tmp_path, name):
    (path := tmp_path / "original").write_bytes(stills()[name])
    copy = copy_of(path, tmp_path)
    meant, shown = (pixels(page.evaluate("picture", list(each.read_bytes()))) for each in (path, copy))
    for got in shown, np.asarray(pictures_of(copy, "picture")[0]):
        assert got.shape == meant.shape
        assert abs(got - meant).mean() < 1
        assert abs(got - meant).max() <= 6


@pytest.mark.parametrize("name", animations())
def test_an_animation_has_the_same_frames_at_the_same_times(page, tmp_path, name):
    (path := tmp_path / name).write_bytes(animations()[name])
    meant = page.evaluate("animation", [list(path.read_bytes()), f"image/{path.suffix[1:]}"])
    lengths_ms = np.array([frame["ms"] for frame in meant])
    if name == "60fps.png":
        # Chromium drops the fraction of each frame's 16⅔ ms. The copy keeps to the file.
        assert set(lengths_ms.astype(int)) == {16}
        lengths_ms = np.full(len(meant), 1000 / 60)
    ends_ms = lengths_ms.cumsum()
    middles_ms = (ends_ms - lengths_ms / 2).tolist()
    shown = page.evaluate("film", [list(copy_of(path, tmp_path).read_bytes()), middles_ms])
    assert shown["ms"] == pytest.approx(ends_ms[-1], abs=1)
    assert [frame["start_ms"] for frame in shown["frames"]] == pytest.approx(ends_ms - lengths_ms, abs=1)
    for frame, original in zip(shown["frames"], meant, strict=True):
        assert abs(pixels(frame) - pixels(original)).mean() < 1.5


@pytest.mark.parametrize("name", ["mono/mono.wav", "mono/stereo.wav", "kinds/voice.webm"])
def test_a_sound_is_as_loud(page, tmp_path, name):
    files = INPUTS / name, copy_of(INPUTS / name, tmp_path)
    meant_db, heard_db = (page.evaluate("loudness", list(each.read_bytes())) for each in files)
    assert heard_db == pytest.approx(meant_db, abs=0.3)
