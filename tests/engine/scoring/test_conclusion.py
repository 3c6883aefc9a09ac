"""The report's conclusion, and what stands in view. Everyone here is simulated, but in the tests of real data."""

import io
import re

import numpy as np
import pytest
from rich.console import Console

from models_engine.scoring import Dataset, print_report, read_predictions, read_responses, report_body, score
from models_engine.scoring.presentation.figure_list import list_figures
from tests.engine.scoring.building import predictions, report_of, responses
from tests.engine.scoring.simulated_people import by_level, effect_and_its_reverse, rated, text_of


def real(folder):
    tables = [read_responses((folder / "responses.csv").read_bytes(), "responses.csv")]
    if (folder / "predictions.csv").exists():
        tables.append(read_predictions((folder / "predictions.csv").read_bytes(), "predictions.csv"))
    return score(Dataset.from_frames(*tables), resamples=200)


def opening_values(report):
    """Return the rows of the opening figure's panels of scores, to two decimals."""
    return [
        {name: round(measure.value, 2) for name, measure in panel.rows}
        for panel in list_figures(report)[0].panels
        if hasattr(panel, "rows")
    ]


def test_showing_opens_on_the_demonstrators_effect(outside_data):
    report = real(outside_data / "people/showing")
    assert report.conclusion() == [
        "People’s accuracy is higher when demonstrator is “show” than when it is “do”.",
        "These data show no effect of “told”, which does not prove that there is none.",
    ]
    assert opening_values(report) == [
        {"demonstrator: show − do": 0.1, "told: show − do": 0, "demonstrator × told": 0.01}
    ]
    assert "No model answered" not in text_of(report)


def test_whodunnit_opens_on_the_simulation_and_on_both_senses(outside_data):
    report = real(outside_data / "people/whodunnit")
    assert report.conclusion() == [
        "simulation is closest to people, and clearly so, on these 20 cases and on new ones like them.",
        "From item to item, the accuracy of simulation rises and falls with people’s.",
        "People’s accuracy is higher when modality is “multi” than when it is “vision” or “audio”, for these items.",
    ]
    assert opening_values(report)[1] == {"simulation": 0.87, "gpt4": 0.37, "gpt4v": 0.17}


def test_the_food_trucks_open_on_desires_and_leave_beliefs_open(outside_data):
    report = real(outside_data / "people/food-trucks")
    assert report.conclusion() == [
        "btom-2017 is clearly closest to people on “desire”, for these items and for new ones like them.",
        "On “belief”, these data cannot tell motion-2017 from btom-2017.",
        "On both questions, people differ in which model they follow.",
    ]
    assert [panel["btom-2017"] for panel in opening_values(report)] == [0.75, 0.91]


@pytest.fixture(scope="module")
def with_an_effect():
    rng = np.random.default_rng(0)
    means, models = effect_and_its_reverse(rng)
    flat = {"low": means["low"], "high": means["low"]}
    return report_of(rated(means, 20, rng), by_level(**models, flat=flat))


def test_an_effect_is_named_with_what_each_model_shows(with_an_effect):
    assert with_an_effect.conclusion()[1] == (
        "People’s mean answer is higher when condition is “high” than when it is “low”; right shows this too, while "
        "flat does not show it and backwards shows the opposite."
    )
    assert re.search(
        r"when it is “low”, by (29|30)\.\d\d \(95% interval 2\d\.\d\d to 3", with_an_effect.findings()[0]
    )


def test_the_figure_by_factor_draws_the_answers(with_an_effect):
    (panel,) = with_an_effect.figure("1-all-responses-by-condition").axes
    assert [label.get_text() for label in panel.get_xticklabels()] == ["low", "high"]
    low, high = (line.get_ydata()[0] for line in panel.lines if line.get_marker() == "o")
    assert (high - low, panel.get_ylabel()) == (pytest.approx(30, abs=2), "Mean answer")


def test_a_scatter_has_equal_axes_only_where_units_agree_and_is_marked_by_factor():
    rng = np.random.default_rng(0)
    means, _ = effect_and_its_reverse(rng)
    tiny = {level: own / 1000 for level, own in means.items()}
    figure = report_of(rated(means, 20, rng), by_level(same=means, tiny=tiny)).figure(
        "1-all-responses-scatter"
    )
    panels = {panel.get_title().split("\n")[0]: panel for panel in figure.axes}
    assert panels["same"].get_xlim() == panels["same"].get_ylim()
    assert re.fullmatch(r"same\nr = 0.9\d, RMSE = \d\.\d\d", panels["same"].get_title())
    assert panels["tiny"].get_xlim()[1] < 1
    assert "RMSE" not in panels["tiny"].get_title()
    assert [len(panels[model].lines) for model in ("same", "tiny")] == [3, 2]
    assert [text.get_text() for text in figure.legends[0].texts] == ["condition:", "low", "high"]


def test_figures_have_a_journals_width_and_no_title(with_an_effect):
    for figure in map(with_an_effect.figure, with_an_effect.figure_names()):
        assert (figure.get_figwidth() in (3.5, 7.2), figure.get_suptitle()) == (True, "")


def test_the_command_prints_the_conclusion_and_one_table_a_question(with_an_effect):
    console = Console(file=io.StringIO(), width=400)
    print_report(with_an_effect, console)
    printed = console.file.getvalue()
    assert printed.startswith(" ".join(with_an_effect.conclusion()))
    assert (printed.count("Observer"), printed.count("clearly")) == (1, 1)


def test_the_methods_say_how_effects_were_tested(with_an_effect):
    assert "Holm&#39;s correction over a question&#39;s effects" in text_of(with_an_effect)


def test_a_claim_that_holds_for_one_question_is_dropped_if_the_others_make_it_likely_by_chance(
    with_an_effect,
):
    (group,) = with_an_effect.groups
    barely = {
        "effects": [
            effect.model_copy(update={"p": 0.04, "p_on_these_items": 0.04}) for effect in group.effects
        ],
        "ranking": group.ranking.model_copy(update={"p": 0.04}),
        "ranking_on_these_items": group.ranking_on_these_items.model_copy(update={"p": 0.04}),
    }
    groups = [group.model_copy(update=barely | {"question": question}) for question in "ab"]
    assert len(with_an_effect.model_copy(update={"groups": groups[:1]}).conclusion()) == 2
    assert with_an_effect.model_copy(update={"groups": groups}).conclusion() == [
        "No model is clearly closest to people on either question, once the number of questions is allowed for."
    ]


def test_a_column_that_may_follow_from_the_answers_stays_out_of_the_conclusion(with_an_effect):
    (group,) = with_an_effect.groups
    effects = [effect.model_copy(update={"was_set": False}) for effect in group.effects]
    report = with_an_effect.model_copy(update={"groups": [group.model_copy(update={"effects": effects})]})
    assert "condition" not in " ".join(report.conclusion())
    assert "though that may follow from their answers" in report.findings()[0]


def test_the_page_leaves_out_what_says_nothing():
    people = responses("1357", "2367", "1246", "2257", question="aabb", format="rating")
    report = report_of(people, predictions(only="13..", other="..57"))
    first = report_body(report, figure_url=None).split('id="report-1-a"')[1].split("</section>")[0]
    assert not re.search(r">\s*(\d\. )?other\b|1\. only|ranked by|lindness|1\.667", first)
    assert not [name for name in report.figure_names() if "leaderboard" in name]
    assert "lindness" not in text_of(report)


def test_an_export_s_items_go_by_their_names():
    table = "participant,item,item_name,answer\np1,i0f3,walk/goal,a\np2,i0f3,walk/goal,b\n"
    report = score(Dataset.from_frames(read_responses(table.encode(), "responses.csv")), resamples=100)
    assert ("walk/goal" in text_of(report), "i0f3" in text_of(report)) == (True, False)


def test_factors_with_the_same_slug_have_files_of_their_own():
    levels = {"CS+": "xxyy", "CS-": "xyxy", "цвет": "xyyx", "форма": "xxxy"}
    names = report_of(responses("aabb", "abab", truth="aaaa", **levels)).figure_names()
    assert len(set(names)) == len(names)
    assert len([name for name in names if "-by" in name]) == 4


def test_a_column_that_may_follow_from_the_answers_is_not_in_the_conclusion():
    rng = np.random.default_rng(0)
    rows = [
        f"p{person},i{item},{rng.integers(100)},rating,{rng.choice(['won', 'lost'])}"
        for person in range(20)
        for item in range(10)
    ]
    table = "\n".join(["participant,item,answer,format,reward", *rows])
    report = score(Dataset.from_frames(read_responses(table.encode(), "r.csv")), resamples=200)
    assert [effect.was_set for effect in report.groups[0].effects] == [False]
    assert "reward" not in " ".join(report.conclusion())


def test_a_pool_that_is_won_by_correlation_has_no_though():
    rng, people, models = np.random.default_rng(2), [], []
    for question, offset in (("q1", 0), ("q2", 30)):
        for item in range(24):
            mean, error, name = (
                25 + offset + rng.normal(0, 7),
                rng.normal(0, 2),
                f"{question},{question}i{item}",
            )
            people += [f"p{person},{name},{mean + rng.normal(0, 3):.0f},rating,0,100" for person in range(12)]
            models += [
                f"own,{name},{(mean + error) * 50}",
                f"shifted,{name},{mean + error - offset * 0.6 + 25}",
            ]
            models.append(f"noisy,{name},{np.clip(mean + rng.normal(0, 16), 0, 100)}")
    answers = read_responses(
        "\n".join(["participant,question,item,answer,format,minimum,maximum", *people]).encode(), "r.csv"
    )
    predicted = read_predictions("\n".join(["model,question,item,answer", *models]).encode(), "p.csv")
    report = score(Dataset.from_frames(answers, predicted), resamples=200)
    (sentence,) = (each for each in report.conclusion() if each.startswith("Over "))
    assert "own correlates clearly best" in sentence
    assert "though" not in sentence
