"""Plans of power for designs in which people get only some questions, or conditions are crossed."""

from collections import Counter

from models_engine.planning.analysis import effects_in
from models_engine.planning.layout import lay_out
from models_engine.planning.result import Contender, PowerOptions
from models_engine.planning.template import Template
from studies.design.parts import changed
from studies.design.planned_scripts import scripts_of, written_scripts
from tests.studies.test_presentation import LINE, WHICH, block, design, rows, step


def test_a_planned_person_answers_only_the_sampled_questions():
    choices = [changed(WHICH, subject=subject) for subject in "abcd"]
    trial = step(LINE, *rows(*"abcd"), *choices, ask=1, text="A story")
    scripts = scripts_of(design(block(trial)), owner_id=0, seed=0)

    ratings = Template(scripts, "task", "q", {}).group
    assert list(Counter(ratings.person.tolist()).values()) == [1] * 12
    assert list(Counter(ratings.item.tolist()).values()) == [3] * 4
    assert len(Template(scripts, "task", "line", {}).group.item) == 12

    given = {"": {trial.item_id(question): {"Clip A": 1.0} for question in choices}}
    layout = lay_out(scripts, [Contender(label=label, model="", predictions=given) for label in "xy"])
    assert Counter(tuple(each.places) for each in layout.scripts) == {((0, slot),): 3 for slot in range(5, 9)}


def test_the_effects_to_plan_are_those_of_the_crossed_factors():
    levels = {f"{a}{b}": {"cue": a, "speed": b} for a in "xy" for b in "12"}
    trials = [step(LINE, key=f"t{number}", text=f"Story {number}") for number in range(3)]
    crossed = design(block(*trials), conditions=tuple(levels), condition_factors=levels)
    effects = effects_in(written_scripts(crossed), PowerOptions())
    assert {effect.name for effect in effects} == {"cue", "speed", "cue × speed"}
