import hashlib
import os
import socket
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from models_engine.errors import InputError
from models_engine.media.video.captions import webvtt
from models_engine.media.video.clip import Clip, Cue, Mask, Source, Stretch
from models_engine.media.video.compositor import Recording, write_clip
from models_engine.media.video.probe import probe
from tests.filming import RATE_HZ, filmed, number_in, numbers_of, pictures_of, sound_of

NAME = "a" * 64
ROOT = Path(__file__).parents[3]


def clip_of(*stretches, **source):
    spans = tuple(
        Stretch(**dict(zip(("start_s", "end_s", "speed"), each, strict=False))) for each in stretches
    )
    return Clip(sources=(Source(recording=NAME, **source),), stretches=spans)


def cut(path, *stretches, **source):
    out = path.with_name("out.mp4")
    write_clip(clip_of(*stretches, **source), {NAME: Recording(path, path.name, probe(path, path.name))}, out)
    return out


@pytest.mark.parametrize(
    ("name", "fps", "size"),
    [
        ("v.mp4", 25, (96, 32)),
        ("v.mov", Fraction(30000, 1001), (97, 33)),
        ("v.mkv", 30, (96, 32)),
        ("v.webm", 24, (99, 31)),
    ],
)
def test_successive_clips_hold_each_frame_once_and_none_from_their_cut_on(tmp_path, name, fps, size):
    path = filmed(tmp_path / name, fps=fps, size=size)
    for start_s, cut_s in ((0, 1), (1, 2.52), (2.52, 3.7), (3.7, 4)):
        before_the_cut = [number for number in range(round(4 * fps)) if number / fps < cut_s]
        shown = numbers_of(cut(path, (start_s, cut_s)))
        assert shown == before_the_cut[-len(shown) :]
        assert abs(shown[0] - start_s * fps) <= 1


def test_a_variable_frame_rate_ends_on_the_frame_that_was_on_the_screen(tmp_path):
    times_s = [0, 0.04, 0.08, 0.12, 0.16, 1.5, 1.54, 1.58, 9.0, 9.04, 9.08]
    path = filmed(tmp_path / "v.mkv", times_s=times_s)
    assert probe(path, "v").fps == 25
    assert numbers_of(cut(path, (1, 1.5)))[-1] == 4
    assert numbers_of(cut(path, (1, 1.501)))[-1] == 5
    assert set(numbers_of(cut(path, (7, 8.99)))) == {7}


def test_sixty_frames_a_second_are_halved_and_still_end_on_the_last(tmp_path):
    assert numbers_of(cut(filmed(tmp_path / "v.mp4", seconds=2, fps=60), (1, 1.25))) == [*range(60, 75, 2)]


def test_stretches_are_joined_sped_up_and_put_on_the_missions_clock(tmp_path):
    path = filmed(tmp_path / "v.mp4", seconds=12, fps=10)
    shown = numbers_of(cut(path, (0, 0.3), (0.3, 1.5, 4), (9, 9.2), offset_s=2))
    assert shown == [20, 21, 22, 26, 30, 34, 110, 111]


def test_a_clip_is_h264_and_aac_with_its_index_first_and_no_sound_from_after_the_cut(tmp_path):
    path = filmed(tmp_path / "v.mp4", loud_s=(2, 3))
    assert np.abs(sound_of(cut(path, (1, 1.98)))).max() < 0.02
    out = cut(path, (1.52, 2.52))
    loud = np.flatnonzero(np.abs(sound_of(out)) > 0.1) / RATE_HZ
    assert (loud[0], loud[-1]) == pytest.approx((0.48, 1.0), abs=0.005)
    with av.open(str(out)) as container:
        assert [stream.codec_context.name for stream in container.streams] == ["h264", "aac"]
        assert container.streams.video[0].format.name == "yuv420p"
    assert out.read_bytes().index(b"moov") < out.read_bytes().index(b"mdat")


def test_opus_sound_lines_up_too_and_a_fast_stretch_is_silent(tmp_path):
    path = filmed(tmp_path / "v.webm", loud_s=(1, 3))
    loud = np.flatnonzero(np.abs(sound_of(cut(path, (0, 2, 2), (2, 4)))) > 0.1) / RATE_HZ
    assert (loud[0], loud[-1]) == pytest.approx((1, 2), abs=0.02)


def test_a_mask_blacks_out_its_region_and_no_other(tmp_path):
    mask = Mask(left=0, top=0, width=50, height=25)
    last = pictures_of(cut(filmed(tmp_path / "v.mp4", size=(96, 64)), (0, 2.56), masks=(mask,)))[-1]
    assert last[:16, :48].max() < 40
    assert number_in(last) == 63


def test_a_phones_recording_is_turned_upright(tmp_path):
    path = filmed(tmp_path / "v.mov", seconds=1, rotation=90)
    assert (probe(path, "v").width_px, probe(path, "v").height_px) == (32, 96)
    assert number_in(np.rot90(pictures_of(cut(path, (0, 0.8)))[-1], -1)) == 19


def test_a_webm_that_states_no_length_is_measured(tmp_path):
    path = filmed(tmp_path / "v.webm", options={"live": "1"})
    assert probe(path, "v").duration_s == pytest.approx(4, abs=0.05)
    assert numbers_of(cut(path, (3, 3.5)))[-1] == 87


def test_a_cut_past_the_end_names_the_recording_and_what_it_covers(tmp_path):
    with pytest.raises(
        InputError, match=r"cut at 0:03.5 is past the end of v.mp4, which covers 0:00 to 0:03\."
    ):
        cut(filmed(tmp_path / "v.mp4"), (0, 3.5), offset_s=1)


def test_a_file_that_was_cut_short_is_as_long_as_what_it_holds(tmp_path):
    path = filmed(tmp_path / "v.mkv", seconds=20)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 5 < probe(path, "v").duration_s < 12


@pytest.mark.parametrize(
    "content", [b"", b"cut,prompt\n1,why?\n", b"\x1a\x45\xdf\xa3 and no more", b"\0\0\0\x10ftypisom\0\0\0\0"]
)
def test_a_file_that_is_no_video_gets_a_message(tmp_path, content):
    (path := tmp_path / "upload").write_bytes(content)
    with pytest.raises(InputError, match=r"^talk\.mp4 (is not an MP4|has no video)"):
        probe(path, "talk.mp4")


def test_a_playlist_opens_neither_the_file_nor_the_address_that_it_names(tmp_path):
    other = filmed(tmp_path / "other.mp4", seconds=1)
    (script := tmp_path / "list.ffconcat").write_text(f"ffconcat version 1.0\nfile {other.name}\n")
    # Left to guess, the decoder does follow it.
    assert len(numbers_of(script)) == 25
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/v.mp4"
        for target in (other.name, other.as_uri(), address):
            for name, text in (
                ("list.ffconcat", f"ffconcat version 1.0\nfile {target}\n"),
                ("list.m3u8", f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n"),
            ):
                (tmp_path / name).write_text(text)
                with pytest.raises(InputError, match="is not an MP4"):
                    probe(tmp_path / name, name)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_captions_hold_only_what_has_been_said_in_what_is_shown_and_stay_text():
    said = [(1, 2, "a --> b\n\n<b>c</b> &"), (4, 5, "trimmed"), (11, 14, "fast"), (19, 20.1, "not over")]
    cues = [Cue(start_s=start_s, end_s=end_s, speaker="R>ed", text=text) for start_s, end_s, text in said]
    assert webvtt(clip_of((0, 3), (10, 18, 4), (18, 20)), cues) == (
        "WEBVTT\n\n00:00:02.000 --> 00:00:04.000\n<v R&gt;ed>a --&gt; b &lt;b&gt;c&lt;/b&gt; &amp;\n\n"
        "00:00:04.000 --> 00:00:06.000\n<v R&gt;ed>fast\n"
    )


def test_a_clip_has_the_same_bytes_whatever_lay_in_memory(tmp_path):
    path = filmed(tmp_path / "v.mp4", seconds=12, fps=10, size=(582, 144))
    script = f"from {__name__} import cut; import pathlib, sys; cut(pathlib.Path(sys.argv[1]), (0, 12))"
    clips = set()
    # The GNU C library fills each new block of memory with a byte that this number gives.
    for filler in ("1", "128"):
        environment = os.environ | {"MALLOC_PERTURB_": filler}
        subprocess.run([sys.executable, "-c", script, path], env=environment, cwd=ROOT, check=True)
        clips.add(hashlib.sha256(path.with_name("out.mp4").read_bytes()).hexdigest())
    assert len(clips) == 1
