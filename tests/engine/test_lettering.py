from pathlib import Path

import matplotlib
import pytest
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from models_engine import plotting
from models_engine.plotting import figure_bytes, figure_label, new_figure
from models_engine.scoring import Dataset, read_predictions, read_responses, score

NAMES = [
    "llama-3.1-70b-instruct-temp-0.2",
    "llama-3.1-70b-instruct-temp-0.8",
    "心の理論モデル",
    "x" * 300 + "1",
    "x" * 300 + "2",
]


@pytest.fixture
def only_matplotlibs_fonts(monkeypatch):
    """Which other fonts there are depends on the machine."""
    own = [
        font for font in fontManager.ttflist if Path(font.fname).is_relative_to(matplotlib.get_data_path())
    ]
    monkeypatch.setattr(fontManager, "ttflist", own)
    plotting._font_with.cache_clear()
    yield
    plotting._font_with.cache_clear()


def test_the_leaderboard_s_names_can_be_told_apart_and_no_letter_is_a_box(recwarn):
    responses = "participant,item,answer\n" + "".join(f"p{n},i{n % 3},{'ab'[n % 2]}\n" for n in range(12))
    predictions = "model,item,answer\n" + "".join(
        f"{name[-90:]},i{n},a\n" for name in NAMES for n in range(3)
    )
    frames = read_responses(responses.encode(), "r.csv"), read_predictions(predictions.encode(), "p.csv")
    report = score(Dataset.from_frames(*frames))
    figure = report.figure(next(name for name in report.figure_names() if "leaderboard" in name))
    figure_bytes(figure, "png")
    shown = {label.get_text().replace("\n", "") for label in figure.axes[0].get_yticklabels()}
    assert len(shown) == len(NAMES)
    assert set(NAMES[:2]) < shown
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_a_very_long_name_keeps_its_end():
    assert figure_label(NAMES[-1]).endswith("x2")
    assert len(figure_label(NAMES[-1]).splitlines()) == plotting.MOST_LINES


def test_letters_come_from_any_installed_font_and_else_the_figure_says_what_to_install(
    recwarn, only_matplotlibs_fonts
):
    def texts(name):
        figure, (panel,) = new_figure()
        panel.set_yticks([0], [figure_label(name)])
        figure_bytes(figure, "png")
        return [text.get_text() for text in figure.findobj(Text)]

    # Matplotlib's own STIX fonts have the first, and the second is Brahmi, which takes a font of its own.
    assert "𝒜" in texts("𝒜")
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]
    assert {"⟨11000⟩", plotting.NO_FONT} <= set(texts("\U00011000"))


@pytest.mark.parametrize("chosen", [{"font.family": "cmr10"}, {"text.usetex": True}])
def test_a_matplotlibrc_changes_no_letter(recwarn, chosen):
    def drawn():
        figure, (panel,) = new_figure()
        panel.set_yticks([0], [figure_label("модель_1 & 50%")])
        panel.set_xticks([])
        return figure_bytes(figure, "png")

    plain = drawn()
    with matplotlib.rc_context(chosen):
        assert drawn() == plain
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]
