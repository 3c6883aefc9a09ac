"""Tables that do not say what their options, formats or ranges are. Everyone here is simulated."""

import numpy as np
import pytest

from models_engine.errors import InputError
from models_engine.scoring import Dataset, read_predictions, read_responses
from tests.engine.scoring.building import group_of, predictions, report_of, responses
from tests.engine.scoring.simulated_people import (
    ITEMS,
    by_level,
    chosen,
    effect_and_its_reverse,
    rated,
    table,
    verdicts,
)


@pytest.mark.parametrize("kind", ["choice", "weights"])
@pytest.mark.parametrize("pool", [40, 6])
def test_a_coin_gains_nothing_by_knowing_an_item_s_own_options(pool, kind):
    rng = np.random.default_rng(0)
    pairs = (
        np.arange(40).reshape(20, 2)
        if pool == 40
        else [rng.choice(pool, 2, replace=False) for _ in range(20)]
    )
    pairs, first = [[f"thing {number}" for number in pair] for pair in pairs], rng.uniform(0.1, 0.9, 20)
    people = [
        [pair[int(rng.random() > share)] for pair, share in zip(pairs, first, strict=True)] for _ in range(30)
    ]
    coin = [dict.fromkeys(pair, 0.5) for pair in pairs]
    true = [
        dict(zip(pair, (share, 1 - share), strict=True)) for pair, share in zip(pairs, first, strict=True)
    ]
    assert verdicts(group_of(responses(*people, format=kind), predictions(coin=coin))) == [(None, False)] * 2
    group = group_of(responses(*people, format=kind), predictions(coin=coin, true=true))
    assert verdicts(group) == [("true", True)] * 2
    unsure = [own if item % 2 else "unsure" for item, own in enumerate(true)]
    everything = [{f"thing {number}": 1 / pool for number in range(pool)}] * 20
    beside_others = group_of(
        responses(*people, format=kind), predictions(coin=coin, unsure=unsure, all=everything)
    )
    assert beside_others.line == group.line
    assert beside_others.verdict.closest != "coin"
    assert "do not seem to share their options" in group.notes[0]
    if kind == "choice":
        assert group.chance["log_loss"].value == pytest.approx(np.log(2))


@pytest.mark.parametrize(("options", "raters"), [(4, 5), (4, 40), (3, 10)])
def test_options_that_items_share_stay_shared_though_few_items_show_them_all(options, raters):
    rng = np.random.default_rng(0)
    people = chosen(rng.dirichlet(np.full(options, 0.2), ITEMS), raters, rng, 0.05)
    assert group_of(responses(*people)).chance["log_loss"].value == pytest.approx(np.log(options))


@pytest.mark.parametrize("columns", [{}, {"options": "1|2|3|4|5|6|7"}])
def test_numbers_with_no_format_are_asked_about(columns):
    people = responses("1357", "2467", "1256", **columns)
    with pytest.raises(
        InputError, match=r"numbers from 1 to 7\. Is its format rating .*, number .* or choice"
    ):
        Dataset.from_frames(people)
    assert group_of(people.assign(format="choice")).format == "choice"


def test_two_numbers_or_a_few_listed_codes_are_choices():
    assert group_of(responses("0101", "0110")).format == "choice"
    assert group_of(responses("0123", "0113", options="0|1|2|3")).format == "choice"


def two_scales(rng):
    shares = rng.uniform(0.2, 0.8, 20)
    low, high = np.repeat([1, 0], 10), np.repeat([7, 100], 10)
    people = [(low + (high - low) * (shares + rng.normal(0, 0.15, 20)).clip(0, 1)).round() for _ in range(30)]
    return responses(*people, format="rating", minimum=low, maximum=high), predictions(
        perfect=shares, midpoint=(low + high) / 2
    )


def test_each_range_of_ratings_is_a_group():
    report = report_of(*two_scales(np.random.default_rng(0)))
    assert [group.title for group in report.groups] == ["All responses (0 to 100)", "All responses (1 to 7)"]
    assert [verdicts(group) for group in report.groups] == [[("perfect", True)] * 2] * 2
    assert set(report.scores_frame()["range"]) == {"0 to 100", "1 to 7"}


def test_two_ranges_that_nothing_tells_apart_are_refused():
    people, models = two_scales(np.random.default_rng(0))
    with pytest.raises(InputError, match=r"seems to hold ratings on two scales.* minimum and maximum"):
        report_of(people.drop(columns=["minimum", "maximum"]), models)


def test_a_slider_s_items_that_everyone_rates_near_0_are_no_second_scale():
    rng = np.random.default_rng(0)
    people = [np.r_[rng.poisson(1, 5), rng.integers(60, 101, 5)] for _ in range(10)]
    assert group_of(responses(*people, format="rating")).items == 10


def test_an_answer_past_the_stated_range_is_refused():
    with pytest.raises(InputError, match="row 2: the answer -99 lies past the minimum, 1"):
        report_of(responses([1, 2, -99], format="rating", minimum="1", maximum="7"))


def test_a_misspelt_name_is_not_taken_for_an_abstention():
    rng = np.random.default_rng(0)
    means, models = effect_and_its_reverse(rng)
    people, predicted = rated(means, 10, rng), by_level(**models)
    with pytest.raises(
        InputError, match=r"predicts for the condition 'High', which responses lacks, and not for 'high'"
    ):
        report_of(people, predicted.replace({"condition": {"high": "High"}}))
    with pytest.raises(InputError, match=r"row 0: right predicts for the condition 'lwo'"):
        report_of(people, predicted.assign(condition=["lwo", *predicted["condition"][1:]]))
    notes = report_of(people.assign(condition=["Low", *people["condition"][1:]]), predicted).notes
    assert "No model predicts for the condition 'Low'. Check how it is spelt." in notes
    assert "'Low' and 'low' count as different conditions" in notes[0]
    report = report_of(people, predicted.replace({"item": {"i007": "I007"}}))
    assert "right predicts for the item 'I007', which responses lacks, and not for 'i007'" in " ".join(
        report.notes
    )


def test_means_on_two_scales_are_refused():
    means = [*np.linspace(1.5, 6.5, 10), *np.linspace(20, 90, 10)]
    with pytest.raises(InputError, match="seems to hold ratings on two scales"):
        report_of(table(list(enumerate(means)), "item mean"))


def test_a_wide_table_s_group_may_be_coded_as_numbers():
    rows = [f"{n % 2 + 1},{1 + 3 * (n % 2)},{2 + 3 * (n % 2)},{3 + 3 * (n % 2)}" for n in range(10)]
    people = read_responses(
        "\n".join(["group,a,b,c", *rows]).encode(), "w.csv", wide=list("abc"), format="rating"
    )
    assert group_of(people).split_by == ["group"]


QUALTRICS = """Status,Finished,ResponseId,DistributionChannel,Q1,Q2,Q3,told
Response Type,Finished,Response ID,Distribution Channel,One?,Two?,Three?,told
"{""ImportId"":""status""}","{""ImportId"":""finished""}","{""ImportId"":""_recordId""}",\
"{""ImportId"":""distributionChannel""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2""}",\
"{""ImportId"":""QID3""}","{""ImportId"":""told""}"
"""


LIKELY = ["Unlikely", "Somewhat likely", "Likely"]


def qualtrics(preview="Survey Preview,True,R_x{},preview", **options):
    rows = [
        f"IP Address,True,R_{n},anonymous,{','.join(LIKELY)},{'yes' if n % 2 else 'no'}" for n in range(19)
    ]
    rows += [f"{preview.format(n)},Likely,Likely,Unlikely,no" for n in range(2)]
    people = read_responses(
        (QUALTRICS + "\n".join(rows)).encode(), "q.csv", wide=["Q1", "Q2", "Q3"], **options
    )
    return report_of(people, read_predictions(b"model,item,answer\nm,Q1,0.1\nm,Q2,0.5\nm,Q3,0.9", "m.csv"))


@pytest.mark.parametrize(
    "preview", ["Survey Preview,True,R_x{},preview", "1,1,R_x{},", "Survey Test,True,R_x{},test"]
)
def test_qualtrics_previews_are_left_out_and_counted(preview):
    report = qualtrics(preview)
    assert report.participation.counted == 19
    assert "Qualtrics previews and test responses (2) were left out." in report.notes
    assert [breakdown.factor for breakdown in report.groups[0].factors] == ["told"]


def test_ratings_in_words_are_scored_once_their_order_is_given():
    assert "list them from low to high with --options" in " ".join(qualtrics(format="rating").findings())
    (group,) = qualtrics(format="rating", options=LIKELY).groups
    assert group.models["m"]["correlation"].value == pytest.approx(1)
