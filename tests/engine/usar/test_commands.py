"""`mission`, `train` and `classify`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import execute_from_command_line

from models_engine import networks, usar

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.fixture
def onlooker(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, fails=False):
        argv = ["onlooker", *line.split()]
        if not fails:
            execute_from_command_line(argv)
            return capfd.readouterr().out
        with pytest.raises(SystemExit, match="1"):
            execute_from_command_line(argv)
        return capfd.readouterr().err.splitlines()[-1]

    return run


def test_missions_are_simulated_inspected_learnt_from_and_drawn(onlooker, toy_encoder):
    for seed in (1, 2):
        log, beliefs, speech = onlooker(
            f"mission simulate --seed {seed} --duration-s 90 --rate-hz 2 --out runs"
        ).split()
    summary = json.loads(onlooker(f"mission inspect {log} --json"))
    assert (summary["trial"], summary["simulated"]) == ("SIM000002", True)
    assert summary["utterances"] == len(Path(speech).read_text(encoding="utf-8").splitlines()) - 1
    assert sum(sum(each["markers_placed"]) for each in summary["players"]) == Path(log).read_text(
        encoding="utf-8"
    ).count("MarkerPlaced")
    assert "Simulated mission SIM000002" in onlooker(f"mission inspect {log}")

    Path("labels.csv").write_text("words,about\nmarker here,1\ngo left,0\n=1+1,0\n")
    small = f"--encoder {toy_encoder} --test-share 0"
    card = onlooker(f"train utterances labels.csv --column text=words --label about {small} --out talk")
    assert "Nothing was held out" in card
    rows = [row.split(",") for row in onlooker("classify talk labels.csv --column text=words").splitlines()]
    assert (rows[0], rows[3][0]) == (["text", "about", "probability", "predicted"], "'=1+1")

    scores = json.loads(onlooker("train beliefs runs --talk talk --epochs 1 --out gru --json"))
    assert set(scores["accuracy"]) >= {"value", "low", "high"}
    assert (set(scores["baselines"]), scores["simulated"]) == (
        {"majority", "count_rule", "team_gru", "split_gru", "near_ideal"},
        True,
    )
    assert "by bert and team-gru" in onlooker(
        f"mission timeline {log} {beliefs} --talk talk --model gru --team --figure t.pdf"
    )
    assert Path("t.pdf").read_bytes().startswith(b"%PDF")
    assert "a model of utterances is needed" in onlooker("classify gru labels.csv", fails=True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mission inspect absent.metadata", "absent.metadata: No such file"),
        ("mission simulate --seed many --out x", "seed: it must be a valid integer"),
        ("mission timeline x --figure x.gif", "must end in .png"),
        ("train beliefs . --out x", "holds no mission log"),
        ("classify nowhere x.csv", "nowhere is not a trained model"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(onlooker, line, cause):
    assert cause in onlooker(line, fails=True)


def test_without_the_extra_training_says_what_to_install_and_keywords_work(onlooker, monkeypatch):
    monkeypatch.setattr(networks, "PACKAGES", ("not_installed",))
    Path("said.csv").write_text("text\nI marked it\nhello\n")
    for line in ("train beliefs --out x", "train utterances said.csv --out x"):
        assert "[neural]" in onlooker(line, fails=True)
    assert onlooker("classify keywords said.csv").splitlines()[1:] == ["I marked it,1.0,1", "hello,0.0,0"]


def test_importing_the_package_imports_neither_torch_nor_numba():
    check = "import sys, models_engine.usar; print({'torch', 'transformers', 'numba'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout
        == "set()\n"
    )


def test_a_transcript_is_put_on_the_mission_s_clock(onlooker):
    Path("events.csv").write_text("time_s,callsign,event,value\n0,Red,legend,A\n0,Blue,legend,B\n120,,end,\n")
    cues = {"00:10": "Host: The timer starts soon.", "01:55": "Red: I put a one.", "03:10": "Blue: A victim."}
    lines = (f"{at}.000 --> {at}.900\n{words}" for at, words in cues.items())
    Path("meeting.vtt").write_text("\n\n".join(["WEBVTT", *lines]))
    assert "--transcript-time" in onlooker("mission inspect events.csv meeting.vtt --json")
    lined_up = onlooker(
        "mission inspect events.csv meeting.vtt --transcript-time 1:55 --mission-time 15 --json"
    )
    assert "before the mission's start were left out: 1." in lined_up
    assert "after the mission's end" not in lined_up
    mission = usar.read_mission(
        list(map(usar.Upload.at, ["events.csv", "meeting.vtt"])), transcript_offset_s=100
    ).mission
    assert [(said.callsign, said.start_s) for said in mission.utterances] == [("Red", 15), ("Blue", 90)]
    assert "one mission and its transcript" in onlooker(
        "mission inspect events.csv --mission-time 5", fails=True
    )
