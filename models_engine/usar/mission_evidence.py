"""What an observer is given of a mission: some stretches of it, from one point of view."""

from bisect import bisect_right
from collections.abc import Callable, Iterable

from models_engine.errors import InputError
from models_engine.usar.building import in_sight
from models_engine.usar.mission import Event, Mission, Player, Span, Track, Victim

MAX_POSITION_AGE_S = 1.0


def evidence(mission: Mission, shown: float | Iterable[Span], view: str = "") -> Mission:
    """Return what an observer may know of the mission, without its names or the assigned legends and maps.

    `shown` is the time up to which it was shown, or the spans that were. `view` is one rescuer's callsign, or
    empty for the whole team's view. Every view has the radio and the score.
    """
    spans = _merged([(0.0, shown)] if isinstance(shown, int | float) else shown)

    def was_shown(time_s: float) -> bool:
        return any(start <= time_s <= end for start, end in spans)

    cut_s = spans[-1][1] if spans else 0.0
    sightings = (
        sighting._replace(start_s=max(sighting.start_s, start), end_s=min(sighting.end_s, end))
        for start, end in spans
        for sighting in mission.sightings
        if sighting.start_s <= end and sighting.end_s >= start
    )
    cut = mission.model_copy(
        update={
            "trial": "",
            "team": "",
            "duration_s": cut_s,
            "shown": spans,
            "players": tuple(Player(callsign) for callsign in mission.callsigns),
            "tracks": _tracks(mission, lambda callsign, time_s, x, z: was_shown(time_s)),
            "sightings": tuple(sightings),
            # A role and the score stay on display, whenever they were set.
            "events": tuple(
                event
                for event in mission.events
                if was_shown(event.time_s) or (event.kind == "role" and event.time_s <= cut_s)
            ),
            "scores": tuple(score for score in mission.scores if score.time_s <= cut_s),
            "utterances": tuple(said for said in mission.utterances if was_shown(said.end_s)),
        }
    )
    return _seen_by(cut, view) if view else cut


def _merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if not 0 <= start <= end:
            raise InputError(f"A span cannot run from {start} s to {end} s.")
        if merged and start <= merged[-1][1]:
            start, before = merged.pop()
            end = max(end, before)
        merged.append((float(start), float(end)))
    return tuple(merged)


def _tracks(mission: Mission, keep: Callable[[str, float, float, float], bool]) -> dict[str, Track]:
    tracks = {}
    for callsign, track in mission.tracks.items():
        rows = zip(track.time_s, track.x, track.z, track.yaw, strict=True)
        kept = [row for row in rows if keep(callsign, *row[:3])]
        if kept:
            tracks[callsign] = Track.of(kept)
    return tracks


def _seen_by(mission: Mission, viewer: str) -> Mission:
    """Return the mission reduced to what one rescuer saw and did.

    Logs do not say when a teammate was seen, so lines of sight on the floor plan decide. Without a plan,
    teammates are never seen.
    """
    if viewer not in mission.callsigns:
        raise InputError(f"{viewer} is not in this mission. Its rescuers are {', '.join(mission.callsigns)}.")
    viewer_track, building = mission.tracks.get(viewer, Track()), mission.building

    def sees(time_s: float, x: float, z: float) -> bool:
        last = bisect_right(viewer_track.time_s, time_s) - 1
        if building is None or last < 0 or time_s - viewer_track.time_s[last] > MAX_POSITION_AGE_S:
            return False
        return in_sight(building, viewer_track.x[last], viewer_track.z[last], viewer_track.yaw[last], x, z)

    def witnessed(event: Event) -> bool:
        return event.cell is not None and sees(event.time_s, event.cell[0] + 0.5, event.cell[1] + 0.5)

    sightings = tuple(sighting for sighting in mission.sightings if sighting.callsign == viewer)
    seen = {(sighting.thing, sighting.cell) for sighting in sightings}
    return mission.model_copy(
        update={
            "tracks": _tracks(
                mission, lambda callsign, time_s, x, z: callsign == viewer or sees(time_s, x, z)
            ),
            "sightings": sightings,
            "events": tuple(
                event for event in mission.events if event.callsign == viewer or witnessed(event)
            ),
            "victims": tuple(Victim(kind, cell) for kind, cell in mission.victims if (kind, cell) in seen),
            "rubble": tuple(cell for cell in mission.rubble if ("rubble", cell) in seen),
        }
    )
