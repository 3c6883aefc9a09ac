"""The copies of a lab's files that observers get, and weights as answers."""

import io

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from models_engine.errors import InputError
from models_engine.media.files import pictures_of, read_part, write_part
from models_engine.media.stimulus import Media
from models_engine.media.video.probe import probe
from models_engine.questions import Option
from models_engine.questions.formats.weights import Weights

RATE_HZ = 48_000
ABC = Weights(options=tuple(Option(value=value, label=value) for value in ("a", "b=1", "c")))


def made(path, cut=None):
    (part,) = Media(parts=(read_part(path, path.name),)).until(cut).parts
    write_part(part, path, out := path.with_name("made"))
    return out


@pytest.mark.parametrize("suffix", ["gif", "webp"])
def test_an_animation_keeps_each_frames_time_and_stops_before_the_one_at_its_cut(tmp_path, suffix):
    first, *rest = (Image.new("RGB", (31, 21), colour) for colour in ("red", "lime", "blue"))
    first.save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=rest, duration=[330, 1200, 70])

    def last(cut):
        return int(np.argmax(pictures_of(made(path, cut), "video")[-1].getpixel((5, 5))))

    assert [last(cut) for cut in (0.33, 0.34, 1.53, None)] == [0, 1, 1, 2]
    assert probe(made(path), "made").duration_s == pytest.approx(1.6, abs=0.02)


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_photograph_is_upright_and_says_nothing_of_itself(tmp_path, orientation):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: orientation, ExifTags.Base.ImageDescription: "secret"})
    Image.new("RGB", (40, 20)).save(path := tmp_path / "a.JPG", exif=exif, comment="secret", xmp=b"secret")
    data = made(path).read_bytes()
    assert Image.open(io.BytesIO(data)).size == ((40, 20) if orientation == 1 else (20, 40))
    assert b"secret" not in data


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("wav", "pcm_s16le"), ("mp3", "mp3"), ("flac", "flac"), ("ogg", "libopus"), ("m4a", "aac")],
)
def test_a_sound_holds_nothing_from_after_its_cut(tmp_path, suffix, codec):
    time_s = np.arange(2 * RATE_HZ) / RATE_HZ
    wave = (np.sin(2 * np.pi * 440 * time_s) * np.where(time_s < 1.1, 0.1, 0.9)).astype(np.float32)
    with av.open(str(path := tmp_path / f"a.{suffix}"), "w") as container:
        stream = container.add_stream(codec, RATE_HZ, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.array([wave, wave]), "fltp", "stereo")
        frame.sample_rate, frame.pts = RATE_HZ, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    assert read_part(path, path.name).seconds == pytest.approx(2, abs=0.06)
    with av.open(str(made(path, 1)), format="mp4") as container:
        heard = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])
    assert heard.shape[1] == pytest.approx(RATE_HZ, abs=2048)
    assert 0.08 < abs(heard).max() < 0.15


@pytest.mark.parametrize("name", ["a.mp3", "a.wav", "a.mp4", "a.gif"])
def test_a_playlist_under_another_name_is_refused(tmp_path, name):
    (tmp_path / name).write_text("#EXTM3U\n#EXTINF:1,\nother.wav\n")
    with pytest.raises(InputError, match=name):
        read_part(tmp_path / name, name)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1e6), min_size=3, max_size=3).filter(lambda weights: sum(weights) > 1e-9))
def test_weights_are_stored_as_shares_in_one_spelling(weights):
    stored = ABC.clean(
        "|".join(f"{value}={weight!r}" for value, weight in zip(ABC.values, weights, strict=True))
    )
    shares = [ABC.weights(stored).get(value, 0) for value in ABC.values]
    assert shares == pytest.approx(np.array(weights) / sum(weights), abs=2e-3)
    assert ABC.clean(stored) == stored


@pytest.mark.parametrize("answer", ["d", "a=0", "a=-1|c=2", "a|a", "a=x", "a=1e999", "|"])
def test_weights_that_are_none_are_refused(answer):
    with pytest.raises(InputError):
        ABC.clean(answer)


def test_simulated_sliders_follow_the_prediction():
    sliders, rng = ABC.model_copy(update={"sliders": True}), np.random.default_rng(0)
    drawn = [sliders.weights(sliders.sample({"a": 0.7, "c": 0.3}, rng)) for _ in range(500)]
    assert np.mean([weights["a"] for weights in drawn]) == pytest.approx(0.7, abs=0.02)
    assert not any("b=1" in weights for weights in drawn)
