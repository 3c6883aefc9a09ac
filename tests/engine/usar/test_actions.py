"""Table 2 of Li et al., worked by hand."""

import pytest

from models_engine.usar import Belief, Mission, evidence
from models_engine.usar.actions import actions, count
from models_engine.usar.intervals import boundaries, coded_times, labels
from models_engine.usar.mission import Event, Player, Sighting

HERE, THERE = (1, 1), (9, 9)


def mission_of(*things):
    return Mission(
        duration_s=200,
        players=(Player("Red"), Player("Blue")),
        events=sorted(thing for thing in things if isinstance(thing, Event)),
        sightings=sorted(thing for thing in things if isinstance(thing, Sighting)),
    )


def dimensions(*things, shown=200):
    return [action.dimension for action in actions(evidence(mission_of(*things), shown), "Red")]


def places(time_s, n, who="Red"):
    return Event(time_s, who, "place_marker", str(n), HERE)


def sees(thing, start_s, end_s, who="Red", cell=THERE):
    return Sighting(start_s, end_s, who, thing, cell)


def sees_marker(n, start_s, end_s, cell=HERE):
    return Sighting(start_s, end_s, "Red", "marker", cell, str(n))


def rescues(time_s, kind, who="Red"):
    return Event(time_s, who, "rescue", kind, THERE)


def clears(time_s):
    return Event(time_s, "Red", "clear_rubble", "", THERE)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (lambda n: [places(50, n)], [1, 2, 3]),
        (lambda n: [sees_marker(n, 50, 52)], [1, 2, 3]),
        (lambda n: [sees("regular", 44, 46), places(50, n)], [4, 5, 6]),
        (lambda n: [sees_marker(n, 50, 52), rescues(59, "regular")], [4, 5, 6]),
        (lambda n: [sees("critical", 44, 46), places(50, n)], [7, 8, 9]),
        (lambda n: [sees_marker(n, 50, 52), rescues(59, "critical")], [7, 8, 9]),
        (lambda n: [sees_marker(n, 50, 52), clears(55)], [10, 11, 12]),
    ],
)
def test_each_row_of_the_table_adds_one_to_its_dimension(row, expected):
    assert [dimensions(*row(n)) for n in (1, 2, 3)] == [[dimension] for dimension in expected]


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ([sees("critical", 41, 43), sees("regular", 44, 46)], 5),
        ([sees("critical", 41, 47), sees("regular", 44, 46)], 8),
        ([sees("critical", 41, 55), sees("regular", 44, 60)], 8),
        ([sees("regular", 30, 40)], 5),
        ([sees("regular", 30, 39.9)], 2),
        ([sees("regular", 50.1, 55)], 2),
        ([sees("regular", 44, 46, who="Blue")], 2),
        ([sees("rescued", 44, 46)], 2),
        ([sees("regular", 42, 46), rescues(47, "regular", who="Blue")], 2),
        ([sees("regular", 42, 46), rescues(51, "regular", who="Blue")], 5),
        ([sees("regular", 41, 42, cell=(3, 3)), sees("critical", 42, 46), rescues(46, "critical")], 5),
    ],
)
def test_a_placement_goes_with_the_waiting_victim_last_in_view(before, expected):
    assert dimensions(*before, places(50, 2)) == [expected]


def test_a_marker_is_seen_anew_only_after_a_window_out_of_view():
    glances = [sees_marker(1, 10, 12), sees_marker(1, 21, 23), sees_marker(1, 32, 33), sees_marker(1, 43, 44)]
    assert [action.time_s for action in actions(mission_of(*glances), "Red")] == [10, 43]


def test_two_markers_of_one_number_are_two_sightings():
    assert dimensions(sees_marker(1, 10, 12), sees_marker(1, 11, 13, cell=THERE)) == [1, 1]


def test_ones_own_marker_counts_only_a_window_after_placing_it():
    assert dimensions(places(50, 3), sees_marker(3, 49.9, 70)) == [3]
    assert dimensions(places(50, 3), sees_marker(3, 61, 62)) == [3, 3]
    assert dimensions(places(50, 3, who="Blue"), sees_marker(3, 51, 52), clears(53)) == [12]


def test_the_first_own_work_in_the_window_decides():
    seen = sees_marker(1, 50, 52)
    assert dimensions(seen, clears(53), rescues(58, "regular")) == [10]
    assert dimensions(seen, clears(49), rescues(60.1, "regular")) == [1]
    assert dimensions(seen, rescues(55, "regular", who="Blue")) == [1]


def test_a_sighting_undecided_at_the_cut_is_not_counted():
    things = sees_marker(1, 50, 52), rescues(58, "regular")
    assert dimensions(*things, shown=57) == []
    assert dimensions(*things, shown=58) == [4]
    assert dimensions(*things, shown=[(0, 55), (57, 200)]) == []


def test_actions_are_counted_in_the_interval_where_they_began():
    found = actions(mission_of(places(10, 2), sees_marker(1, 28, 29), clears(33), places(90, 2)), "Red")
    counts = count(found, [30, 60])
    assert counts.shape == (3, 12)
    assert [row.nonzero()[0].tolist() for row in counts] == [[1, 9], [], [1]]


def test_talk_less_than_a_gap_apart_is_one_boundary():
    assert boundaries([100, 10, 29, 48, 68]) == [48, 68, 100]
    assert boundaries([]) == []


def test_an_interval_takes_the_legend_that_overlaps_it_most():
    beliefs = [Belief("Red", 0, 40, "A"), Belief("Red", 40, 90, "other"), Belief("Blue", 0, 200, "B")]
    assert labels(beliefs, "Red", [0, 70, 70, 100, 150]) == ["A", "other", "other", None]
    assert coded_times(beliefs, 203.5) == [40, 90]
