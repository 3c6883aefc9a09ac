import pytest

from models_engine.questionnaires.beliefs import SCENES, STORIES, Event, belief
from models_engine.questionnaires.perspective import POINTINGS, RING, bearing_deg, pointing_trial

ITEMS = (*STORIES, *SCENES)
each_probe = pytest.mark.parametrize(
    ("item", "probe"),
    [pytest.param(item, probe, id=f"{item.title}, {probe.name}") for item in ITEMS for probe in item.probes],
)


def test_someone_who_left_keeps_their_old_belief_and_the_other_knows_it():
    events = [Event("drawer", ("A", "B")), Event("folder_name", ("B",))]
    assert [belief(events, chain) for chain in ("", "A", "B", "BA", "AB")] == [
        *("folder_name", "drawer", "folder_name", "drawer", "drawer")
    ]


def test_an_unnoticed_witness_knows_but_is_not_known_to():
    events = [Event("drawer", ("A", "B")), Event("folder_name", ("B",), unnoticed=("A",))]
    assert [belief(events, chain) for chain in ("A", "AB", "BA", "ABA")] == [
        *("folder_name", "folder_name", "drawer", "drawer")
    ]


@each_probe
def test_the_key_follows_from_who_saw_what(item, probe):
    assert item.trial().truths[probe.name] == belief(item.events, probe.chain)


@each_probe
def test_neither_reality_nor_one_order_down_gives_the_key(item, probe):
    assert probe.key != belief(item.events, ())
    assert probe.key != belief(item.events, probe.chain[1:])


@each_probe
def test_the_foil_differs_in_one_word(item, probe):
    (question,) = (asked for asked in item.trial().questions if asked.key == probe.name)
    first, second = (option.label.split() for option in question.format.options)
    assert sum(a != b for a, b in zip(first, second, strict=True)) == 1
    assert first.count("thinks") == len(probe.chain)


@pytest.mark.parametrize("scale", [STORIES, SCENES])
def test_a_scale_has_two_items_of_each_order_and_its_keys_are_in_both_places(scale):
    probes = [probe for item in scale for probe in item.probes]
    assert [len(probe.chain) for probe in probes] == [2, 3, 2, 3]
    assert sorted(probe.values.index(probe.key) for probe in probes) == [0, 0, 1, 1]


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story.title)
def test_each_paragraph_tells_its_event(story):
    assert all(event.value in paragraph for paragraph, event in story.passages)


@pytest.mark.parametrize(("target", "degrees"), [((1, 0), 90), ((0, -1), 180), ((-1, 0), 270), ((1, 1), 45)])
def test_bearings_run_clockwise_from_straight_ahead(target, degrees):
    assert bearing_deg((0, 0), (0, 1), target) == degrees


@pytest.mark.parametrize("icons", [*POINTINGS, ("bell", "house", "boat")])
def test_pointing_keys_obey_the_inscribed_angle_theorem(icons):
    stand, face, target = map(RING.icons.index, icons)
    places_apart = (target - stand) % 8 - (face - stand) % 8
    assert float(pointing_trial(*icons).truths["pointing"]) == (22.5 * places_apart) % 360
