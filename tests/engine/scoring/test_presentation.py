"""The report as sentences and files. Users' words stay words in all of them."""

import csv
import io
import json
import re
from html.parser import HTMLParser

import pytest
from rich.console import Console

from models_engine.errors import InputError
from models_engine.scoring import Provenance, Report, RunInfo, print_report, report_body, write_report
from models_engine.scoring.presentation.wording import interval
from models_engine.scoring.results import Measure
from tests.engine.scoring.building import predictions, random_answers, report_of, responses

MARKUP = '"><blink title="x">$\\x$ {{ 7 * 7 }} [bold]'


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def awkward():
    people = responses(
        [MARKUP, "b"], ["b", "b"], truth=[MARKUP, "b"], block="=1+1", question=MARKUP, **{"@x": ["=1", "-2"]}
    ).replace({"i000": f"i{MARKUP}"})
    models = predictions(**{f"+{MARKUP}": "bb"}).replace({"i000": f"i{MARKUP}"})
    run = RunInfo(model=MARKUP, parameters={MARKUP: MARKUP}, seed=5, note=MARKUP)
    provenance = Provenance(title=MARKUP, versions={"1": "abc123"}, runs={f"+{MARKUP}": run})
    return report_of(people, models, provenance=provenance)


@pytest.fixture(scope="module")
def folder(awkward, tmp_path_factory):
    return write_report(awkward, tmp_path_factory.mktemp("report")).parent


def test_users_text_is_escaped_in_the_page(awkward, folder):
    fragment = report_body(awkward, figure_url=lambda name, kind: name, item_url=str)
    for page in (Tags(fragment), Tags((folder / "report.html").read_text(encoding="utf-8"))):
        assert MARKUP in page.text
        assert not [tag for tag, attributes in page.tags if tag == "blink" or "title" in attributes]


def test_users_text_is_no_formula_in_the_csv(folder):
    rows = list(csv.DictReader(io.StringIO((folder / "scores.csv").read_text(encoding="utf-8-sig"))))
    assert {row["block"] for row in rows} == {"'=1+1"}
    assert {row["factor"] for row in rows} == {"", "'@x"}
    assert {row["level"] for row in rows} == {"", "'=1", "-2"}
    assert {row["observer"] for row in rows} == {"humans", f"'+{MARKUP}"}


def test_users_text_is_no_markup_in_the_terminal(awkward):
    console = Console(file=io.StringIO(), width=300)
    print_report(awkward, console)
    assert MARKUP in console.file.getvalue()
    assert "blindness to truths was not enforced" in " ".join(console.file.getvalue().split())


def test_the_page_stands_alone_and_its_figures_download(awkward, folder):
    tags = Tags((folder / "report.html").read_text(encoding="utf-8")).tags
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert len(sources) == len(awkward.figure_names()) == 4
    assert all(source.startswith("data:image/svg+xml") for source in sources)
    downloads = [folder / attributes["href"] for _, attributes in tags if "download" in attributes]
    assert [path.read_bytes()[:4] for path in downloads] == [b"<?xm", b"%PDF", b"\x89PNG"] * 4


def test_the_methods_say_what_a_rerun_needs(folder):
    text = Tags((folder / "report.html").read_text(encoding="utf-8")).text
    for words in (
        "4 responses from 2 participants",
        "seed 5",
        "(seed 0)",
        "version 1 (abc123)",
        "not enforced",
    ):
        assert words in text


def test_the_json_reads_back_and_another_format_is_refused(awkward, folder):
    document = json.loads((folder / "report.json").read_text(encoding="utf-8"))
    assert Report.from_json(document) == awkward
    with pytest.raises(InputError, match="has format 99"):
        Report.from_json(document | {"format_version": 99})


def test_a_folder_that_cannot_be_written_is_named(awkward, folder):
    with pytest.raises(InputError, match=r"cannot be written to .*report\.json"):
        write_report(awkward, folder / "report.json")


def test_simulated_people_are_called_so_everywhere():
    report = report_of(responses("aab", "abb", simulated="1"), predictions(m="aaa"))
    assert "simulated" in report.findings()[0]
    assert report.scores_frame()["simulated"].all()
    assert all("simulated" in report.figure(name).get_suptitle() for name in report.figure_names())


def test_a_clear_winner_is_named_and_every_figure_has_its_interval():
    people = responses(*["ab" * 15] * 20, *random_answers(0, 10, 30), truth="a" * 30)
    (finding,) = report_of(people, predictions(near="ab" * 15, far="c" * 30)).findings()
    assert "near is closest to people, and clearly so" in finding
    assert not re.search(r"\d\.\d\d", re.sub(r"[\d.]+ \(9[05]% interval [^)]+\)", "", finding))


def test_a_model_cannot_win_by_skipping_hard_items():
    people = responses(*["a" * 30 + "ab" * 10, "a" * 30 + "ba" * 10] * 15)
    picky, whole = "a" * 30, [*"a" * 30, *[{"a": 0.5, "b": 0.5}] * 20]
    (finding,) = report_of(people, predictions(picky=picky, whole=whole)).findings()
    assert "picky and whole tie as closest to people" in finding
    (alone,) = report_of(people, predictions(picky=picky)).findings()
    assert "Of 1,500 responses, picky predicted 900; an abstention ranks as a guess" in alone


def test_the_guessing_row_says_that_it_is_exact():
    report = report_of(responses("aab", "abb"), predictions(m="aaa"))
    text = Tags(report_body(report, figure_url=lambda name, kind: name)).text
    assert re.search(r"An even guess\s*0.69 exact\s*0.69 exact\s*0.50 exact", text)


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [(-0.14, -0.0042, "−0.14 to −0.004"), (0.00031, 0.2, "0.0003 to 0.20"), (-1e-17, 0, "0.00 to 0.00")],
)
def test_an_interval_that_just_misses_zero_is_not_rounded_onto_it(low, high, words):
    assert interval(Measure(value=low, low=low, high=high)) == words
