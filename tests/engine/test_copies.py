"""A lab's file is known by its content, and its copy has the same timing, level and tones."""

import io

import av
import numpy as np
import pytest
from PIL import Image

from models_engine.errors import InputError
from models_engine.media.files import pictures_of, read_part, write_part
from models_engine.media.stimulus import Media
from models_engine.media.video.probe import probe
from models_engine.pictures import WEB_BYTES, WEB_PIXELS
from models_engine.questions import fingerprint
from tests.filming import filmed, numbers_of
from tests.picturing import INPUTS, camera_notes, copy_of, ramps, saved


def part_in(name):
    return read_part(INPUTS / name, name)


def level_db(path):
    with av.open(str(path)) as container:
        heard = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    return 20 * np.log10(np.percentile(abs(heard), 90))


@pytest.mark.parametrize(("name", "seconds"), [("60fps.webp", 0.51), ("60fps.png", 0.5), ("poster.png", 0.6)])
def test_an_animation_is_as_long_as_in_a_browser(name, seconds):
    assert part_in(f"animation/{name}").seconds == seconds


def test_a_quick_animation_ends_with_the_frame_before_its_cut(tmp_path):
    with av.open(str(copy_of(INPUTS / "animation/60fps.png", tmp_path, cut=0.1))) as container:
        times_ms = [round(1000 * frame.time) for frame in container.decode(video=0)]
    assert times_ms == [0, 17, 33, 50, 67, 83, 99]


def test_a_film_at_60_a_second_keeps_every_frame(tmp_path):
    copy = copy_of(filmed(tmp_path / "quick.mp4", seconds=1, fps=60), tmp_path)
    assert numbers_of(copy) == list(range(60))


def test_mono_is_as_loud_as_stereo_in_a_sound_and_in_a_film(tmp_path):
    mono, stereo = (level_db(copy_of(INPUTS / f"mono/{name}.wav", tmp_path)) for name in ("mono", "stereo"))
    assert mono == pytest.approx(stereo, abs=0.1)
    film = filmed(tmp_path / "film.mp4", seconds=1, loud_s=(0, 1))
    assert level_db(copy_of(film, tmp_path)) == pytest.approx(level_db(film), abs=0.2)


@pytest.mark.parametrize("encoding", ["PNG", "TIFF"])
def test_a_model_sees_the_greys_of_16_bits(tmp_path, encoding):
    greys = Image.fromarray(np.array([[0, 0x4000, 0x8000, 0xFFFF]], np.uint16))
    (path := tmp_path / "greys").write_bytes(saved(greys, encoding))
    (seen,) = pictures_of(copy_of(path, tmp_path), "picture")
    assert np.asarray(seen)[0, :, 0].tolist() == [0, 64, 128, 255]


@pytest.mark.parametrize(
    ("encoding", "size"), [("JPEG", (2800, 2100)), ("WEBP", (1200, 900)), ("BMP", (1200, 900))]
)
def test_a_large_photograph_is_made_fit_for_the_web(tmp_path, encoding, size):
    grain = np.random.default_rng(0).integers(-12, 12, (size[1], size[0], 3))
    photograph = Image.fromarray((np.asarray(ramps().resize(size)) + grain).astype(np.uint8))
    (path := tmp_path / "photograph").write_bytes(saved(photograph, encoding, quality=98, method=0))
    copy = copy_of(path, tmp_path)
    assert copy.stat().st_size <= WEB_BYTES
    with Image.open(copy) as shown:
        assert min(size[0] * size[1], 0.99 * WEB_PIXELS) <= shown.width * shown.height <= WEB_PIXELS
        assert shown.width / shown.height == pytest.approx(4 / 3, abs=0.001)
        assert np.mean(shown) == pytest.approx(np.mean(photograph), abs=0.5)


@pytest.mark.parametrize("encoding", ["PNG", "BMP", "TIFF", "WEBP"])
def test_a_small_picture_keeps_every_pixel(tmp_path, encoding):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8))
    (path := tmp_path / "noise").write_bytes(saved(noise, encoding, lossless=True))
    assert pictures_of(copy_of(path, tmp_path), "picture")[0].tobytes() == noise.tobytes()


@pytest.mark.parametrize("encoding", ["PNG", "TIFF", "WEBP", "AVIF"])
def test_any_kind_of_photograph_is_upright_and_says_nothing_of_itself(tmp_path, encoding):
    (path := tmp_path / "photograph").write_bytes(saved(ramps(), encoding, exif=camera_notes()))
    copy = copy_of(path, tmp_path).read_bytes()
    assert Image.open(io.BytesIO(copy)).size == (48, 64)
    assert b"secret" not in copy


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("face.BMP", ("picture", "bmp")),
        ("saved.jfif", ("picture", "jpeg")),
        ("voice.webm", ("sound", "matroska")),
        ("recorded.wav", ("sound", "matroska")),
    ],
)
def test_a_file_is_known_by_its_content(name, found):
    part = part_in(f"kinds/{name}")
    assert (part.type, part.encoding) == found


@pytest.mark.parametrize(
    ("container_format", "codec"),
    [("aiff", "pcm_s16be"), ("caf", "pcm_s16le"), ("adts", "aac"), ("mp4", "aac"), ("mp3", "mp3")],
)
def test_a_sound_under_a_pictures_name_is_played(tmp_path, container_format, codec):
    tone = 0.5 * np.sin(np.arange(48_000, dtype=np.float32) / 20)
    with av.open(str(path := tmp_path / "a.png"), "w", format=container_format) as container:
        stream = container.add_stream(codec, 48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone[None], "fltp", "mono")
        frame.sample_rate, frame.pts = 48_000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    assert read_part(path, path.name).seconds == pytest.approx(1, abs=0.06)
    assert level_db(copy_of(path, tmp_path)) == pytest.approx(-6.1, abs=0.6)


def test_a_film_under_a_sounds_name_is_a_film(tmp_path):
    path = filmed(tmp_path / "film.webm", seconds=1).rename(tmp_path / "film.mp3")
    assert read_part(path, path.name).type == "video"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<?xml version='1.0'?><svg/>", "can hold a script"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC photo"),
        (saved(ramps(), "TIFF", save_all=True, append_images=[ramps()]), "several pages"),
        (saved(ramps().convert("F"), "TIFF"), "no fixed black and white"),
        (saved(ramps(), "AVIF")[:-40], "not a whole"),
        (b"", "cannot be shown"),
    ],
    ids=["SVG", "HEIC", "pages", "floats", "cut short", "empty"],
)
def test_what_cannot_be_shown_is_refused_with_the_way_out(tmp_path, content, message):
    (path := tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match=f"^a.png .*{message}"):
        read_part(path, path.name)


@pytest.mark.parametrize(
    ("name", "in_ids", "first_name", "first_s"),
    [
        ("animation/60fps.webp", "9321f2b68a5e", "c1acbbdb6ec1", 3),
        ("animation/poster.png", "6b96714ec37f", "9e1ef3a7de46", 0.7),
        ("mono/mono.wav", "fed834ea20fc", "7d7cab7e6a71", 0.5),
        ("gamma/gamma.png", "c4a5d471a053", "2f58a348bcdb", 0),
    ],
)
def test_a_file_is_one_item_by_both_methods_with_a_copy_for_each(tmp_path, name, in_ids, first_name, first_s):
    part = part_in(name)
    first = part.model_copy(update={"copy_method": 1, "seconds": first_s, "seconds_in_id": None})
    assert {fingerprint(Media(parts=(each,)).non_default_fields())[:12] for each in (part, first)} == {in_ids}
    assert first.made_name[:12] == first_name != part.made_name[:12]
    write_part(first, INPUTS / name, out := tmp_path / "first")
    if part.type == "video":
        assert probe(out, name).duration_s == pytest.approx(first_s, abs=0.02)
    if part.type == "sound":
        assert level_db(out) == pytest.approx(level_db(copy_of(INPUTS / name, tmp_path)) - 3, abs=0.1)
