"""The questions at each kind of decision point, and their right answers."""

from bisect import bisect_right
from collections.abc import Sequence

from models_engine.questions import Choice, Number, Option, Question
from models_engine.usar.building import MAP_REGIONS, REGION_NAMES, Cell
from models_engine.usar.intervals import labels
from models_engine.usar.mission import Belief, Legend, Mission, Track

Asked = list[tuple[Question, str | None]]
"""Pairs of a question and its right answer, or None where that is not known."""

LEGEND_LABELS = {"A": "A (1 no victim, 2 regular victim)", "B": "B (1 regular victim, 2 no victim)"}
MEANING_LABELS = {"no_victim": "No victim", "regular_victim": "A regular victim", "other": "Something else"}
MEANINGS: dict[Legend, dict[str, str]] = {
    "A": {"1": "no_victim", "2": "regular_victim"},
    "B": {"1": "regular_victim", "2": "no_victim"},
    "other": {"1": "other", "2": "other"},
}
REACTION_LABELS = {
    "enters_room": "Enter the marked room",
    "clears_rubble": "Clear rubble",
    "places_marker": "Place a marker",
    "passes_by": "None of these: pass by",
}


def choice(key: str, prompt: str, labelled: dict[str, str], subject: str = "") -> Question:
    options = tuple(Option(value=value, label=label) for value, label in labelled.items())
    return Question(key=key, prompt=prompt, format=Choice(options=options), subject=subject)


MARKER_RELATED = choice(
    "marker_related", "Is this about markers, or about what their numbers mean?", {"1": "Yes", "0": "No"}
)


def about_the_score(mission: Mission, most_points: int) -> Asked:
    points = Number(minimum=0, maximum=most_points, whole=True)
    question = Question(
        key="final_score",
        prompt=f"What will the team’s score be at the end? The most possible is {most_points:,}.",
        format=points,
    )
    return [(question, None if mission.final_score is None else str(mission.final_score))]


def about_maps(mission: Mission) -> Asked:
    """Return the question of which map each rescuer was given.

    ASIST's maps are described by their regions. Another game's are offered by name, in alphabetical order.
    """
    names = {player.callsign: player.map for player in mission.players if player.map}
    truths = {callsign: name.rpartition("_")[2] for callsign, name in names.items()}
    labelled = {
        regions: " and ".join(REGION_NAMES[int(region) - 1] for region in regions).capitalize()
        for regions in MAP_REGIONS
    }
    if not set(truths.values()) <= set(labelled):
        truths = {callsign: f"map {name}"[:100].strip() for callsign, name in names.items()}
        labelled = {value: value.removeprefix("map ") for value in sorted(truths.values())}
        if len(labelled) < 2:
            labelled["another map"] = "Another map"
    return [
        (choice("map_assigned", f"Which map was {callsign} given?", labelled, callsign), truths.get(callsign))
        for callsign in mission.callsigns
    ]


def about_legends(mission: Mission, beliefs: Sequence[Belief], cut_s: float) -> Asked:
    in_use = LEGEND_LABELS | {"other": "Another legend"}
    given: Asked = [
        (choice("legend_assigned", f"Which legend was {name} given?", LEGEND_LABELS, name), legend)
        for name, legend, _ in mission.players
    ]
    current: Asked = [
        (
            choice("legend_current", f"Which legend is {name} using now?", in_use, name),
            _legend(beliefs, name, cut_s),
        )
        for name in mission.callsigns
    ]
    return given + current


def about_a_marker(beliefs: Sequence[Belief], callsign: str, marker: str, cut_s: float, deed: str) -> Asked:
    prompt = f"{callsign} has just {deed} marker {marker}. What does it mean to {callsign}?"
    legend = _legend(beliefs, callsign, cut_s)
    return [(choice("marker_meaning", prompt, MEANING_LABELS, callsign), legend and MEANINGS[legend][marker])]


def about_the_reaction(
    mission: Mission, callsign: str, marker: Cell | None, cut_s: float, window_s: float
) -> Asked:
    prompt = f"Which will {callsign} do first, in the next {window_s:g} seconds?"
    question = choice("reaction", prompt, REACTION_LABELS, callsign)
    return [(question, reaction(mission, callsign, marker, cut_s, window_s))]


def reaction(
    mission: Mission, callsign: str, marker: Cell | None, after_s: float, window_s: float
) -> str | None:
    """Return the rescuer's first reaction to a marker, as a key of REACTION_LABELS, or None if unknown."""
    track, building, end_s = mission.tracks.get(callsign, Track()), mission.building, after_s + window_s
    first, last = bisect_right(track.time_s, after_s), bisect_right(track.time_s, end_s)
    if building is None or marker is None or not building.rooms or not 0 < first < last:
        return None
    deeds = {"clear_rubble": "clears_rubble", "place_marker": "places_marker"}
    found = [
        (event.time_s, deeds[event.kind])
        for event in mission.events
        if event.callsign == callsign and event.kind in deeds and after_s < event.time_s <= end_s
    ]
    marked = building.rooms_marked_by(marker)
    was_in = building.room_at(track.x[first - 1], track.z[first - 1])
    for sample in range(first, last):
        # A doorway is in no room, and stepping back from one enters none.
        room = building.room_at(track.x[sample], track.z[sample])
        if room and room != was_in:
            was_in = room
            if room in marked:
                found.append((track.time_s[sample], "enters_room"))
    if found:
        return min(found)[1]
    return "passes_by" if any(start <= after_s and end_s <= end for start, end in mission.spans) else None


def _legend(beliefs: Sequence[Belief], callsign: str, time_s: float) -> Legend | None:
    return labels(beliefs, callsign, [time_s, time_s])[0]
