"""Folders in CogGym's Experiment Markup Language, in the specification's shapes and those of published folders."""

import json
import random

import pytest

from models_engine.errors import InputError
from models_engine.scoring import Dataset, read_responses, score
from studies.design.markdown import hash_of
from studies.design.trial_order import draw_plan
from studies.document import MAX_TRIES, Role
from studies.importing.preset import Parameters, framed_task
from tests.studies.building import export, export_bytes
from tests.studies.folders import gif, item_ids, opened_study, png, read, written
from tests.studies.test_imported import imported_report

PICTURES = {f"{colour}.png": png(colour) for colour in ("red", "green", "blue")}
FILMS = {"one.gif": gif("red", "blue"), "two.gif": gif("blue", "green")}
PETS = ["A <b>cat</b>", "A dog", "A fish, or two | three"]
CHOICE = {"type": "multi-choice", "tag": "pet", "prompt": "Which?", "option": PETS}
SELECT = CHOICE | {"type": "multi-select"}
SLIDERS = CHOICE | {"type": "multi-slider"}
RANKING = CHOICE | {"type": "ranking"}
SLIDER = {"type": "single-slider", "tag": "pet", "prompt": "How much?"}
CLICKS = SLIDER | {"slider_config": {"num_clicks": 3}}
TEXTBOX = {"type": "textbox", "tag": "pet", "prompt": "Why?"}
FISH = "A fish, or two | three"


def trial(name, *queries, stimuli=None, **fields):
    stimuli = [words(f"Tale {name}")] if stimuli is None else stimuli
    return {"stimuli_id": name, "stimuli": stimuli, "queries": list(queries or [SLIDER]), **fields}


def words(text):
    return {"input_type": "text", "text": text}


def media(*names, **fields):
    return {"input_type": "img", "media_url": list(names), **fields}


def eml(path, trials, *, flow=None, modules=(), single=None, means=None, files=None):
    flow = flow or [{"blocks": [[each["stimuli_id"] for each in trials]]}]
    own = {
        "config.json": json.dumps({"experimentName": "Tales", "experimentFlow": flow}),
        "trial.jsonl": "\n".join(map(json.dumps, trials)),
        "instruction.jsonl": "\n".join(map(json.dumps, modules)),
    }
    for name, answers in (("ind", single), ("mean", means)):
        if answers is not None:
            summary = {"participants_info": {"count": 2, "gender": {"other": 2}}, "judgment_count": 4}
            own[f"human_data_{name}.json"] = json.dumps(summary | answers)
    return written(path, own | (files or {}))


def answers_in(contents):
    names = {item: name for name, item in item_ids(contents.task).items()}
    found = {}
    for item, answer in contents.answers.people[0].answers if contents.answers else ():
        found.setdefault(names[item], []).append(answer)
    return found


def notes_of(contents):
    return " ".join(contents.notes)


def only_step(contents):
    ((_, step),) = contents.task.steps()
    return step


def entry(index, **more):
    return {"idx": index, "option_text": PETS[index], **more}


THREE = {"t/pet:1": ["80", "75"], "t/pet:2": ["25"], "t/pet:3": ["0", "12.5"]}


@pytest.mark.parametrize(
    ("query", "tags", "expected"),
    [
        (CHOICE, {"pet": [entry(2), entry(0), None]}, [FISH, "A cat"]),
        (CHOICE, {"pet": [{"idx": 1}, {"option_text": "a cat"}]}, ["A dog", "A cat"]),
        # Where options were shuffled, an index may be the place on the screen.
        (CHOICE, {"pet": [{"idx": 0, "option_text": "A dog"}]}, ["A dog"]),
        (CHOICE, {"pet": ["pet_3", "pet_1", "A dog"]}, [FISH, "A cat", "A dog"]),
        (CHOICE, {"pet": [0, 2, 2]}, ["A cat", FISH, FISH]),
        (CHOICE, {"pet": [1, 3.0]}, ["A cat", FISH]),
        (CHOICE | {"option": ["10", "20"]}, {"pet": [20, "10"]}, ["20", "10"]),
        (CHOICE | {"option": ["Yes", "", "No"]}, {"pet": [{"idx": 2}, {"idx": 1}]}, ["No", "(2)"]),
        (CHOICE | {"option": ["Élan", "Yak"]}, {"pet": ["E\u0301lan"]}, ["Élan"]),
        (CHOICE, {"pet": [[0, 1, 0]]}, ["A dog"]),
        (CHOICE, {"pet_2": [1, 0], "pet_1": [0, 0], "Pet 3": [0, 1]}, ["A dog", FISH]),
        (SELECT, {"pet": [[0, 1, 1], [1, 0, 0], [0, 0, 0]]}, ["A dog|option_3", "A cat", "[]"]),
        (SELECT, {"pet": [[True, False, True]]}, ["A cat|option_3"]),
        (SELECT, {"pet": [[entry(1), entry(0)], ["pet_3"]]}, ["A cat|A dog", "option_3"]),
        (SELECT, {"pet": [[0.5, 0.5, 0], [0, 0, 1]]}, ["A cat=0.5|A dog=0.5", "option_3=1"]),
        (SELECT, {"pet_1": [0.5], "pet_2": [0], "pet_3": [0.5]}, ["A cat=0.5|option_3=0.5"]),
        (SLIDER, {"pet": [95, 0.5, None, "7", "NA"]}, ["95", "0.5", "7"]),
        (SLIDER, {"PET": [3]}, ["3"]),
        (TEXTBOX, {"pet": ["It ran\0", "", 12, "Half \ud83d"]}, ["It ran", "12", "Half ?"]),
        (SLIDERS, {"pet": [{PETS[2]: [0, 12.5], "A cat": [80, 75], "A dog": [25, None]}]}, THREE),
        (SLIDERS, {"pet": {"pet_3": [0, 12.5], "pet_1": [80, 75], "pet_2": [25]}}, THREE),
        (SLIDERS, {"pet": [{"A cat": 80, "A dog": 25, FISH: 0}, {"A cat": 75, FISH: 12.5}]}, THREE),
        (SLIDERS, {"pet_3": [0, 12.5], "pet_1": [80, 75], "pet_2": [25]}, THREE),
        (
            CLICKS,
            {"pet": [[65, 72, 68], [80, 75]]},
            {"t/pet:1": ["65", "80"], "t/pet:2": ["72", "75"], "t/pet:3": ["68"]},
        ),
        (
            SLIDERS | {"slider_config": {"num_clicks": 2}},
            {"pet": [{"A dog": [[1, 2], [3, 4]]}]},
            {"t/pet:2.1": ["1", "3"], "t/pet:2.2": ["2", "4"]},
        ),
        (
            RANKING,
            {"pet": [[entry(2, rank=1), entry(0, rank=2), entry(1, rank=3)], [entry(1, rank=1)]]},
            {"t/pet:1": ["2"], "t/pet:2": ["3", "1"], "t/pet:3": ["1"]},
        ),
    ],
)
def test_each_shape_of_peoples_answers_is_read(tmp_path, query, tags, expected):
    contents = read(eml(tmp_path, [trial("t", query)], single={"t": tags}))
    assert answers_in(contents) == (expected if isinstance(expected, dict) else {"t/pet": expected})
    assert contents.answers.layout == "unattributed"
    assert "Left out" not in notes_of(contents)


@pytest.mark.parametrize(
    ("query", "tags", "expected"),
    [
        (SLIDER, {"pet": 91.5}, {"t/pet": 91.5}),
        (SLIDER, {"pet": {"pet_1": 4}}, {"t/pet": 4}),
        (SLIDER, {"pet": {"pet_response": 4}}, {"t/pet": 4}),
        (CLICKS, {"pet": 70}, {"t/pet:1": 70, "t/pet:2": 70, "t/pet:3": 70}),
        (SLIDERS, {"pet": {"pet_3": 27.5, "pet_1": 77.5}}, {"t/pet:1": 77.5, "t/pet:3": 27.5}),
        (SLIDERS, {"pet_2": 9}, {"t/pet:2": 9}),
        (RANKING, {"pet": {"A dog": 1.25}}, {"t/pet:2": 1.25}),
        (CHOICE, {"pet": {"pet_3": 0.25, "pet_1": 0.75}}, {"t/pet": {"A cat": 0.75, "A dog": 0, FISH: 0.25}}),
        (CHOICE, {"pet": {"A dog": 6, "A cat": 2}}, {"t/pet": {"A cat": 0.25, "A dog": 0.75, FISH: 0}}),
        (
            SELECT,
            {"pet": {"pet_1": 0.9, "pet_2": 0.5, "pet_3": 0}},
            {"t/pet": {"A cat": 0.9, "A dog": 0.5, "option_3": 0}},
        ),
    ],
)
def test_each_shape_of_means_is_read(tmp_path, query, tags, expected):
    contents = read(eml(tmp_path, [trial("t", query)], means={"t": tags}))
    assert {name: json.loads(mean) for name, (mean,) in answers_in(contents).items()} == expected
    assert contents.answers.layout == "means"


@pytest.mark.parametrize(
    ("query", "tags", "reason"),
    [
        (
            CHOICE,
            {"pet": [entry(0), {"idx": 1, "option_text": "A horse"}]},
            '"A horse", which is none of its',
        ),
        (CHOICE, {"pet": [{"idx": 3}]}, "none of its options"),
        (CHOICE, {"pet": [{"idx": -1}]}, "none of its options"),
        (CHOICE, {"pet": ["pet_0", "pet_1"]}, '"pet_0", which is none'),
        (CHOICE, {"pet": [1, 2]}, "nothing shows which option"),
        (CHOICE, {"pet": [0, 3]}, "nothing shows which option"),
        (CHOICE | {"option": ["3", "2", "1"]}, {"pet": [1, 3]}, "nothing shows which option"),
        (CHOICE, {"pet": [[1, 1, 0]]}, "several options as one answer"),
        (CHOICE, {"pet_1": [1], "pet_2": [0]}, "2 of its 3 options"),
        (CHOICE, {"pet_1": [1], "pet_2": [0, 1], "pet_3": [0]}, "cannot be lined up"),
        (SELECT, {"pet": [[0, 1]]}, "each of its 3 options needs a 0 or a 1"),
        (SELECT, {"pet": [[0, 1, 2]]}, "each of its 3 options needs a 0 or a 1"),
        (SLIDERS, {"pet": [[1, 2, 3]]}, "to which slider it belongs"),
        (SLIDERS, {"pet_0": [1], "pet_1": [2], "pet_2": [3]}, '"pet_0", which is none'),
        (SLIDERS, {"pet": [{"A cat": [1], "pet_1": [2]}]}, "names an option twice"),
        (SLIDERS | {"option": ["Same", "Same"]}, {"pet": [{"Same": [1]}]}, "none of its options"),
        (SLIDER, {"pet": [[1, 2]]}, "where its slider takes 1"),
        (SLIDER, {"pet": [4, "much"]}, '"much", which is no number'),
        (SLIDER, {"pet": [True]}, "no number"),
        (SLIDER, {"pet": [10**400]}, "no number"),
        (RANKING, {"pet": [[0, 1, 2]]}, "needs a rank from 1 to 3"),
        (TEXTBOX, {"pet": [{"a": 1}]}, "no text"),
    ],
)
def test_a_list_that_could_be_misread_is_left_out_whole_and_the_rest_loads(tmp_path, query, tags, reason):
    other = SLIDER | {"tag": "sure"}
    contents = read(eml(tmp_path, [trial("t", query, other)], single={"t": tags | {"sure": [5]}}))
    assert answers_in(contents) == {"t/sure": ["5"]}
    assert "t/pet " in notes_of(contents)
    assert reason in notes_of(contents)


@pytest.mark.parametrize(
    ("query", "given"),
    [(CHOICE, {"pet_1": 0.7}), (CHOICE, 1.5), (SELECT, {"pet_1": 12, "pet_2": 3}), (TEXTBOX, {"ran": 3})],
)
def test_means_that_could_be_misread_are_left_out(tmp_path, query, given):
    contents = read(eml(tmp_path, [trial("t", query)], means={"t": {"pet": given}}))
    assert contents.answers is None
    assert "does not fit the question: 1 list of answers" in notes_of(contents)


@pytest.mark.parametrize(("first", "expected"), [(1, ["A cat", "A dog"]), (2, ["A dog", FISH])])
def test_the_means_show_whether_bare_numbers_count_from_0_or_1(tmp_path, first, expected):
    means = {"t": {"pet": {f"pet_{first}": 1 / 3, f"pet_{first + 1}": 2 / 3}}}
    contents = read(eml(tmp_path, [trial("t", CHOICE)], single={"t": {"pet": [1, 2, 2]}}, means=means))
    assert answers_in(contents) == {"t/pet": [*expected, expected[1]]}
    assert f"count the options from {2 - first}" in notes_of(contents)


def test_bare_numbers_that_the_means_contradict_are_left_out(tmp_path):
    # Here 1 is a code for Yes, and not the option's number.
    single, means = {"t": {"pet": [1, 1, 1, 0]}}, {"t": {"pet": {"Yes": 0.75, "No": 0.25}}}
    contents = read(
        eml(tmp_path, [trial("t", CHOICE | {"option": ["Yes", "No"]})], single=single, means=means)
    )
    assert answers_in(contents) == {"t/pet": ['{"Yes": 0.75, "No": 0.25}']}


def test_bare_numbers_are_counted_alike_in_all_trials(tmp_path):
    single = {"a": {"pet": [1, 2]}, "b": {"pet": [0]}}
    contents = read(eml(tmp_path, [trial("a", CHOICE), trial("b", CHOICE)], single=single))
    assert answers_in(contents) == {"a/pet": ["A dog", FISH], "b/pet": ["A cat"]}


def test_a_tag_is_never_taken_for_anothers_slider_or_for_its_namesake(tmp_path):
    queries = [SLIDERS, SLIDER | {"tag": "pet_1"}, SLIDER | {"tag": "twice"}, TEXTBOX | {"tag": "twice"}]
    single = {"t": {"twice": [4], "pet_1": [1], "pet_2": [2]}}
    contents = read(eml(tmp_path, [trial("t", *queries)], single=single))
    assert answers_in(contents) == {"t/pet:2": ["2"], "t/pet_1": ["1"]}
    assert "Two questions of that trial have the tag" in notes_of(contents)


@pytest.mark.parametrize(
    ("single", "expected"),
    [
        ({"t": {"animal": [1]}}, "such as t/animal. The tags that were expected for t are pet, sure."),
        ({"trial 1": {"pet": [1]}}, "The task has no trial trial 1. Its trials are t."),
    ],
)
def test_the_design_loads_though_no_answer_fits(tmp_path, single, expected):
    contents = read(eml(tmp_path, [trial("t", SLIDER, SLIDER | {"tag": "sure"})], single=single))
    assert (contents.answers, len(item_ids(contents.task))) == (None, 2)
    assert expected in notes_of(contents)


def test_the_means_stand_in_if_no_single_answer_fits(tmp_path):
    contents = read(eml(tmp_path, [trial("t")], single={"t": {"animal": [1]}}, means={"t": {"pet": 3.5}}))
    assert (contents.answers.layout, answers_in(contents)) == ("means", {"t/pet": ["3.5"]})
    assert "so the means are used" in notes_of(contents)


def test_answers_that_are_off_their_slider_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"human_data_ind\.json, trial t, pet: the answer '140'"):
        read(eml(tmp_path, [trial("t")], single={"t": {"pet": [140]}}))


def test_ticks_in_rows_and_their_means_are_both_scored(owner, tmp_path):
    rows = {name: [[1, 0, 0], [1, 1, 0], [0, 0, 0], [0, n % 2, 1]] for n, name in enumerate("abc")}
    trials = [trial(name, SELECT | {"required": False}) for name in rows]
    means = {
        name: {"pet": {f"pet_{n}": sum(column) / 4 for n, column in enumerate(zip(*own, strict=True), 1)}}
        for name, own in rows.items()
    }
    single = {name: {"pet": own} for name, own in rows.items()}
    reports = [
        imported_report(opened_study(owner, eml(tmp_path / slug, trials, **answers), slug))
        for slug, answers in (("single", {"single": single}), ("means", {"means": means}))
    ]
    assert [(report.groups[0].items, report.participation.responses) for report in reports] == [
        (3, 12),
        (3, 3),
    ]


QUIZ = {"type": "comprehension_quiz", "queries": [CHOICE | {"answer": 1}]}


def outline(design, condition=None):
    blocks = (block for _, block in design.blocks_of(condition or design.conditions[0]))
    return [(block.role, [step.name for step in block.steps]) for block in blocks]


def test_modules_need_no_ids_and_come_before_the_flow(tmp_path):
    modules = [
        {"type": "instruction", "text": "Hello"},
        {"type": "test_trial", "stimuli_id": "demo", "feedback": "It was <b>50</b>."},
        {"type": "test_trial", "stimuli_id": "t"},
        QUIZ,
    ]
    flow, single = [{"blocks": [["t"]]}], {"t": {"pet": [7]}}
    contents = read(eml(tmp_path, [trial("demo"), trial("t")], flow=flow, modules=modules, single=single))
    assert outline(contents.task) == [
        (Role.PAGES, ["Instructions 1"]),
        (Role.PRACTICE, ["Practice 2", "Practice 2 feedback", "Practice 3"]),
        (Role.QUIZ, ["Quiz 4"]),
        (Role.TASK, ["t"]),
    ]
    _, practice, quiz, task = contents.task.blocks
    assert [step.text for step in practice.steps] == ["Tale demo", "It was **50**.", "Tale t"]
    assert (quiz.tries, quiz.steps[0].truths) == (MAX_TRIES, {"pet": "A dog"})
    assert (answers_in(contents), contents.notes) == ({"t/pet": ["7"]}, [])
    assert task.steps[0].item_ids == only_step(read(eml(tmp_path / "alone", [trial("t")]))).item_ids


def test_a_flow_places_the_modules_that_it_names(tmp_path):
    modules = [
        {"id": "try", "type": "test_trial", "stimuli_id": "demo", "feedback": ""},
        {"id": "own", "type": "test_trial", "stimuli": [words("Its own")], "queries": [SLIDER]},
        {"id": "rest", "type": "instruction", "text": "Rest", "include_in_model_prompt": False},
        {"id": "spare", "type": "instruction", "text": "Unused"},
    ]
    flow = [{"blocks": [["try", "own"], ["a"], ["rest"], ["b", "a"]]}]
    trials, single = [trial(name) for name in ("demo", "a", "b")], {"a": {"pet": [1]}}
    contents = read(eml(tmp_path, trials, flow=flow, modules=modules, single=single))
    assert outline(contents.task) == [
        (Role.PRACTICE, ["try", "own"]),
        (Role.TASK, ["a"]),
        (Role.PAGES, ["rest"]),
        (Role.TASK, ["b", "a (2)"]),
    ]
    assert answers_in(contents) == {"a/pet": ["1"]}
    for note in ("are left out: spare.", "Models are shown these pages too: rest.", "first showing: a."):
        assert note in notes_of(contents)


def test_a_practice_trial_that_is_not_there_is_named(tmp_path):
    with pytest.raises(InputError, match=r"instruction\.jsonl, line 1: its stimuli_id, demo, is no trial"):
        read(eml(tmp_path, [trial("t")], modules=[{"type": "test_trial", "stimuli_id": "demo"}]))


def shown(colour):
    return f"picture:{hash_of(png(colour))}"


@pytest.mark.parametrize(
    ("stimuli", "above", "parts", "labels", "below", "note"),
    [
        ([words("Before"), media("red.png"), words("After")], "Before", 1, (), "After", ""),
        ([media("red.png", "blue.png", title="Both")], "**Both**", 2, (), "", ""),
        (
            [media("one.gif", title="Top"), media("two.gif", title="Low")],
            "",
            2,
            ("Top", "Low"),
            "",
            "side by",
        ),
        (
            [words("Plan"), media("red.png", title="Map"), words("Then"), media("blue.png")],
            f"Plan\n\n**Map**\n\n![]({shown('red')})\n\nThen",
            1,
            (),
            "",
            "",
        ),
        (
            [media("one.gif", title="Film"), words("Key"), media("red.png", title="Map")],
            "**Film**",
            1,
            (),
            f"Key\n\n**Map**\n\n![Map]({shown('red')})",
            "",
        ),
        ([media("one.gif"), words("Versus"), media("two.gif")], "", 2, (), "Versus", "comes after both: t."),
    ],
)
def test_stimuli_and_text_keep_their_order(tmp_path, stimuli, above, parts, labels, below, note):
    contents = read(eml(tmp_path, [trial("t", stimuli=stimuli)], files=PICTURES | FILMS))
    step = only_step(contents)
    assert (step.text_above, len(step.stimulus.parts), step.labels, step.text) == (
        above,
        parts,
        labels,
        below,
    )
    assert note in " ".join(contents.task.notes)
    assert bool(contents.task.notes) == bool(note)


def test_text_between_questions_stays_there(tmp_path):
    first, between, last = (
        {"type": "text-instruction", "prompt": text} for text in ("One", "<i>Two</i>", "End")
    )
    pictured = CHOICE | {"tag": "next", "prompt": "Like <img src='red.png' alt='this'>?"}
    contents = read(eml(tmp_path, [trial("t", first, SLIDER, between, pictured, last)], files=PICTURES))
    step = only_step(contents)
    assert step.text == "Tale t\n\nOne\n\nEnd"
    assert [question.text_above for question in step.questions] == ["", f"*Two*\n\n![this]({shown('red')})"]
    assert "Text that follows the last question comes before the questions: t." in notes_of(contents)


def test_pictures_are_options_and_a_middle_is_labelled(tmp_path):
    options = ["<img src='red.png' alt='Red'>", "<img src='blue.png'>", "<icon>green.png</icon> is wrong"]
    labels = [{"value": value, "label": label} for value, label in ((1, "No"), (4, "Hm"), (7, "Yes"))]
    slider = SLIDER | {"tag": "sure", "slider_config": {"min": 1, "max": 7, "labels": labels}}
    single = {"t": {"pet": [{"idx": 1, "option_text": options[1]}, {"option_text": options[0]}]}}
    trials = [trial("t", CHOICE | {"option": options}, slider)]
    contents = read(eml(tmp_path, trials, single=single, files=PICTURES))
    choice, line = (question.format for question in only_step(contents).questions)
    assert [(option.value, option.picture) for option in choice.options] == [
        ("Red", hash_of(png("red"))),
        ("Picture 2", hash_of(png("blue"))),
        ("is wrong", ""),
    ]
    assert (line.low_label, line.middle_label, line.high_label, line.steps) == ("No", "Hm", "Yes", 6)
    assert answers_in(contents) == {"t/pet": ["Picture 2", "Red"]}
    assert contents.task.notes == ("From EML. These questions’ options are shown without their icons: pet.",)


@pytest.mark.parametrize(
    ("first", "second", "ask"),
    [
        ({"sampling_size": 2}, CHOICE, 2),
        ({"randomize_order": True}, CHOICE, 3),
        ({"sampling_size": 2}, SLIDERS | {"sampling_size": 2}, 2),
        ({"sampling_size": 2}, SLIDERS, None),
        ({"sampling_size": 2}, SLIDERS | {"randomize_order": True}, None),
    ],
)
def test_sliders_are_drawn_or_shuffled_if_all_of_a_screens_groups_agree(tmp_path, first, second, ask):
    contents = read(eml(tmp_path, [trial("t", SLIDERS | first, second | {"tag": "other"})]))
    assert only_step(contents).ask == ask
    assert ("Everyone gets all of these sliders" in notes_of(contents)) == (ask is None)


def orders_met(path, blocks, **flags):
    """Return the orders of the trials and pages that visits get, each as one word."""
    names = "".join(blocks)
    modules = [{"id": name, "type": "instruction", "text": name} for name in names if name.isupper()]
    flow = [{"blocks": list(map(list, blocks)), **flags}]
    contents = read(eml(path, [trial(name) for name in names if name.islower()], flow=flow, modules=modules))
    design, rng = framed_task(contents.task, Parameters.read(contents.parameters)), random.Random(0)
    plans = (draw_plan(design, condition, rng) for condition in design.conditions for _ in range(150))
    return {"".join(design.at(place)[1].name for place in plan) for plan in plans}, contents


@pytest.mark.parametrize(
    ("blocks", "flags", "expected"),
    [
        (["I", "ab", "cd"], {}, {"Iabcd"}),
        (["I", "ab", "R", "cd"], {"block_randomization": True}, {"IabRcd", "IcdRab"}),
        (["I", "a", "R", "b"], {"block_randomization": True}, {"IaRb", "IbRa"}),
        (["ab", "cd"], {"stimuli_randomization": True}, {"abcd", "bacd", "abdc", "badc"}),
        (
            ["ab", "Rc"],
            {"block_randomization": True, "stimuli_randomization": True},
            {"abRc", "baRc", "Rcab", "Rcba"},
        ),
    ],
)
def test_blocks_and_trials_are_shuffled_as_the_flow_says(tmp_path, blocks, flags, expected):
    assert orders_met(tmp_path, blocks, **flags)[0] == expected


def test_many_shuffled_blocks_move_whole(tmp_path):
    blocks = ["ab", "Rcd", "ef", "gh", "i"]
    orders, contents = orders_met(tmp_path, ["I", *blocks], block_randomization=True)
    assert contents.task.conditions == ("all",)
    assert all(order[0] == "I" and all(block in order for block in blocks) for order in orders)
    assert {order[1] for order in orders} == set("aRegi")


def test_a_block_is_no_scenario_if_its_order_differs_between_sequences(tmp_path):
    blocks = [["a", "b"], ["c", "d"], ["e"], ["f"], ["g"]]
    flow = [{"sequences": [{"blocks": blocks}, {"blocks": [["b", "a"], *blocks[1:]]}]}]
    task = read(eml(tmp_path, [trial(name) for name in "abcdefg"], flow=flow)).task
    scenarios = {(step.name, step.scenario) for _, step in task.steps() if step.name in "abcd"}
    assert scenarios == {("a", ""), ("b", ""), ("c", "c"), ("d", "c")}


def test_more_sequences_than_a_study_holds_are_cut_evenly_and_no_trial_is_lost(tmp_path):
    def sequences(last):
        return [{"seq_id": n, "blocks": [["hello"], ["a", last if n == 59 else "b"]]} for n in range(60)]

    flow = [{"condition": name, "sequences": sequences(last)} for name, last in (("x", "c"), ("y", "d"))]
    modules = [{"id": "hello", "type": "instruction", "text": "Hello"}]
    contents = read(eml(tmp_path, [trial(name) for name in "abcd"], flow=flow, modules=modules))
    task = contents.task
    levels = [task.condition_factors[condition]["experimental_condition"] for condition in task.conditions]
    assert (levels.count("x"), levels.count("y"), len(task.blocks)) == (50, 50, 101)
    assert outline(task, "y 59") == [(Role.PAGES, ["hello"]), (Role.TASK, ["a", "d"])]
    assert "these are left out: x 49, x 50, x 51, x 52, x 53, x 54 and 14 more." in notes_of(contents)


def test_a_trial_that_people_see_as_before_keeps_its_item_ids(tmp_path):
    opening = {"type": "text-instruction", "prompt": "Now"}
    stimuli = [media("red.png"), words("<b>Look</b>") | {"title": "Story"}]
    sliders = SLIDERS | {"tag": "rows", "sampling_size": 2}
    step = only_step(
        read(eml(tmp_path, [trial("t", opening, CHOICE, sliders, stimuli=stimuli)], files=PICTURES))
    )
    assert step.item_ids == ("i7cac061db540a43", "i6f1bb29d5d9b414", "i69d19a9530f32b9", "i23ac9eef0b5a24e")


def test_what_is_not_carried_over_is_listed_and_nobody_is_invented(owner, tmp_path):
    labels = [{"value": 0, "label": "<b>No</b>"}, {"value": 30, "label": "Hm"}]
    queries = [
        SLIDER | {"tag": "Sure", "slider_config": {"labels": labels}},
        CHOICE | {"tag": "pick", "option": ["Left", "Right"]},
        {"prompt": "Draw it", "type": "drawing", "tag": "order"},
    ]
    page = "<p>Be <b>kind</b>.<script>alert(1)</script><img src='https://example.org/a.png'> 2 * 3</p>"
    modules = [
        {"id": "hello", "type": "instruction", "text": page, "media_url": ["red.png"]},
        QUIZ | {"id": "q"},
    ]
    sequences = [
        {"seq_id": name, "blocks": [["hello", "q"], order]}
        for name, order in (("up", ["t0", "t1", "t2"]), ("down", ["t2", "t1", "t0"]))
    ]
    single = {
        f"t{n}": {"Sure": [20 * n, 20 * n + 9, None], "pick_1": [1, 0], "pick_2": [0, 1], "order": [[0, 1]]}
        for n in range(3)
    }
    trials = [trial(f"t{n}", *queries, delay=500) for n in range(3)]
    path = eml(
        tmp_path, trials, flow=[{"sequences": sequences}], modules=modules, single=single, files=PICTURES
    )
    study = opened_study(owner, path)
    design, report = study.live.design, imported_report(study)
    assert design.conditions == ("up", "down")
    page, quiz = (block.steps[0] for block in design.blocks[1:3])
    assert (page.text, page.stimulus.kind, quiz.truths) == ("Be **kind**. 2 \\* 3", "media", {"pet": "A dog"})
    notes = " ".join(report.notes)
    for lost in (
        "script",
        "example.org",
        "drawing",
        "delay",
        "Only the ends",
        "3 lists of",
        "who gave which",
    ):
        assert lost in notes
    assert (report.participation.counted, report.participation.responses) == (0, 12)
    assert {group.participants for group in report.groups} == {0}
    assert {row["participant"] for row in export(study, "responses", imported=True)} == {""}
    again = score(
        Dataset.from_frames(read_responses(export_bytes(study, "responses", imported=True), "r.csv"))
    )
    assert [group.humans for group in again.groups] == [group.humans for group in report.groups]
