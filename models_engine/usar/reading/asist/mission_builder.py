"""Builds a mission from a trial's messages, which may come in any order."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any, Literal

from models_engine.usar.actions import FRAME_SLACK_S
from models_engine.usar.building import Cell
from models_engine.usar.mission import (
    MAX_MISSION_S,
    Event,
    Mission,
    Player,
    Score,
    Sighting,
    Track,
    Utterance,
)
from models_engine.usar.reading.asist.messages import (
    TIMER_START_S,
    Clock,
    Data,
    Messages,
    PlayerNames,
    SeenThing,
    Stamp,
)
from models_engine.usar.reading.result import SkipLog

NAME_FIELDS = ("callsign", "playername", "participant_id", "participantid", "uniqueid", "unique_id")


class Roster:
    """A mission's players. A log may call one player by callsign, player name or participant id."""

    def __init__(self, messages: Messages) -> None:
        start = messages.starts[0] if messages.starts else {}
        self.aliases: dict[str, str] = {}
        self._players: dict[str, Player] = {}
        self._found: dict[PlayerNames, str | None] = {}
        self._subjects = {_text(subject).casefold() for subject in _items(start.get("subjects"))}
        for client in _records(start.get("client_info")):
            if callsign := self._enrol(_names(client)):
                self._assign(callsign, client.get("markerblocklegend"), client.get("staticmapversion"))
        self.listed = bool(self._players)
        acting = dict.fromkeys(
            record[1] for records in (messages.states, messages.events) for record in records
        )
        # Messages with both an id and a name come first, as they tie the two together.
        for participant, name in sorted(acting, key=lambda names: (not all(names), names)):
            if not self.listed or self._known([name, participant]):
                self._enrol([text for text in (name.strip(), participant.strip()) if text])
        for measures in messages.measures:
            for record in (*_records(measures.get("M3")), *_records(measures.get("M6"))):
                if callsign := self._known(_names(record)):
                    self._assign(callsign, record.get("marker_block_legend"), record.get("map_name"))

    @property
    def players(self) -> tuple[Player, ...]:
        return tuple(self._players.values())

    def callsign(self, who: PlayerNames) -> str | None:
        if who not in self._found:
            self._found[who] = self._known(who)
        return self._found[who]

    def speaker(self, who: PlayerNames) -> str | None:
        """Return the speaker's callsign, "" for a possible teammate who cannot be identified, or None for a
        stranger.
        """
        if callsign := self.callsign(who):
            return callsign
        is_subject = any(name.strip().casefold() in self._subjects for name in who if name)
        return "" if is_subject or not (self.listed or self._subjects) else None

    def _known(self, names: Iterable[str]) -> str | None:
        return next(filter(None, (self.aliases.get(name.strip().casefold()) for name in names)), None)

    def _enrol(self, names: list[str]) -> str | None:
        if not names:
            return None
        # A placeholder that several players share, such as "NA", must not make them one.
        callsign = self._known(names[:2]) or names[0]
        self._players.setdefault(callsign, Player(callsign))
        for name in names:
            self.aliases.setdefault(name.casefold(), callsign)
        return callsign

    def _assign(self, callsign: str, legend: Any, map_name: Any) -> None:
        known = self._players[callsign]
        self._players[callsign] = Player(
            callsign, known.legend or _legend(legend), known.map or _text(map_name) or None
        )


def _legend(name: Any) -> Literal["A", "B"] | None:
    letter = _text(name).upper().partition("_")[0]
    return "A" if letter == "A" else "B" if letter == "B" else None


def _names(record: Data) -> list[str]:
    return [name for field in NAME_FIELDS if (name := _text(record.get(field)))]


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _records(value: Any) -> Iterator[Data]:
    return (item for item in _items(value) if isinstance(item, dict))


OUTSIDE, STRANGER, REPEAT = "before or after the mission", "a player who is not on the roster", "a repeat"
NO_STATE = "a field of view with no state of the same observation number"
# The last rescue and its points can be stamped just after the stop.
STOP_SLACK_S = 1.0
REPEAT_WITHIN_S = 0.25
# Where frames are missing, a thing is not taken to have stayed in view for longer than this.
MAX_FRAME_S = 1.0

Placements = dict[Cell | None, list[Event]]


class Assembly:
    """Turns one trial's messages into a Mission, and records in `skips` each message that it leaves out."""

    def __init__(self, messages: Messages, skips: SkipLog) -> None:
        self.messages, self.skips, self.roster = messages, skips, Roster(messages)
        timed = [(stamp.timestamp, stamp.time_s) for stamp in messages.used if stamp.time_s is not None]
        started = [(stamp.timestamp, 0.0) for stamp, state in messages.mission_marks if state == "start"]
        self.clock = Clock(timed or started)
        self.duration_s = self._duration_s(max((time_s for _, time_s in timed), default=0.0))
        self._frame_times_s: dict[int, dict[str, float | None]] = defaultdict(dict)
        self.unnumbered: set[Cell] = set()
        """The cells of markers that were seen, but left out because their number is unknown."""

    def mission(self) -> Mission:
        messages, tracks, events = self.messages, self._tracks(), self._events()
        return Mission(
            duration_s=self.duration_s,
            players=self.roster.players,
            tracks=tracks,
            sightings=self._sightings(events),
            events=events,
            scores=self._scores(),
            utterances=self._utterances(),
            building=messages.buildings[0] if messages.buildings else None,
            victims=tuple(messages.victims[0]) if messages.victims else (),
            rubble=tuple(sorted(set(messages.rubble[0]))) if messages.rubble else (),
        )

    def _duration_s(self, last_timed_s: float) -> float:
        stops = (self._time_s(stamp) for stamp, state in self.messages.mission_marks if state == "stop")
        if stop_s := max(filter(None, stops), default=None):
            return min(max(stop_s, 0.0), MAX_MISSION_S)
        # A trial is stopped by hand, some time after its mission.
        closes = (self._time_s(stamp) or 0.0 for stamp in self.messages.trial_stops)
        return max(0.0, last_timed_s, min(max(closes, default=0.0), TIMER_START_S))

    def _time_s(self, stamp: Stamp) -> float | None:
        return self.clock.time_s(stamp.timestamp) if stamp.time_s is None else stamp.time_s

    def _within(self, stamp: Stamp) -> float | None:
        time_s = self._time_s(stamp)
        if time_s is not None and 0 <= time_s <= self.duration_s + STOP_SLACK_S:
            return min(time_s, self.duration_s)
        self._skip(stamp, "no way to tell its mission time" if time_s is None else OUTSIDE)
        return None

    def _player(self, stamp: Stamp, who: PlayerNames) -> str | None:
        callsign = self.roster.callsign(who)
        if callsign is None:
            self._skip(stamp, STRANGER)
        return callsign

    def _skip(self, stamp: Stamp, reason: str) -> None:
        self.skips.add(stamp.file, stamp.line, reason)

    def _tracks(self) -> dict[str, Track]:
        rows: dict[str, dict[float, tuple[float, float, float, float]]] = defaultdict(dict)
        for stamp, who, observation, x, z, yaw in self.messages.states:
            if callsign := self._player(stamp, who):
                time_s = self._within(stamp)
                if observation is not None:
                    self._frame_times_s[observation][callsign] = time_s
                if time_s in rows[callsign]:
                    self._skip(stamp, REPEAT)
                elif time_s is not None:
                    rows[callsign][time_s] = time_s, x, z, yaw
        return {
            callsign: Track.of(sorted(samples.values()))
            for callsign, samples in sorted(rows.items())
            if samples
        }

    def _sightings(self, events: tuple[Event, ...]) -> tuple[Sighting, ...]:
        placed: Placements = defaultdict(list)
        for event in events:
            if event.kind == "place_marker":
                placed[event.cell].append(event)
        frames: dict[str, list[tuple[float, frozenset[SeenThing]]]] = defaultdict(list)
        for stamp, who, observation, seen in self.messages.views:
            times_s, callsign = self._frame_times_s.get(observation, {}), self.roster.callsign(who)
            if callsign is None and len(times_s) == 1 and not (any(who) and self.roster.listed):
                (callsign,) = times_s
            if callsign is None:
                self._skip(stamp, STRANGER if any(who) else "a field of view that names no player")
            elif callsign not in times_s:
                self._skip(stamp, NO_STATE)
            else:
                time_s = times_s[callsign]
                if time_s is None:
                    self._skip(stamp, OUTSIDE)
                else:
                    frames[callsign].append((time_s, self._numbered(seen, time_s, placed)))
        runs = [run for callsign, of_rescuer in frames.items() for run in self._runs(callsign, of_rescuer)]
        return tuple(sorted(runs))

    def _numbered(
        self, seen: frozenset[SeenThing], time_s: float, placed: Placements
    ) -> frozenset[SeenThing]:
        """Return the things seen, giving each marker without a number that of the last one placed there."""
        blank = [each for each in seen if each[0] == "marker" and not each[2]]
        if not blank:
            return seen
        found = set(seen).difference(blank)
        for _, cell, _, _ in blank:
            earlier = [event for event in placed[cell] if event.time_s <= time_s]
            # A frame can be stamped just before the event.
            about_to = [event for event in placed[cell][:1] if event.time_s <= time_s + FRAME_SLACK_S]
            if known := earlier or about_to:
                found.add(("marker", cell, known[-1].value, known[-1].callsign))
            else:
                self.unnumbered.add(cell)
        return frozenset(found)

    def _runs(self, callsign: str, frames: list[tuple[float, frozenset[SeenThing]]]) -> list[Sighting]:
        """Return a sighting for each unbroken run of frames that shows a thing."""
        runs, last_s = [], 0.0
        since_s: dict[SeenThing, float] = {}
        for time_s, seen in [*sorted(frames, key=itemgetter(0)), (math.inf, frozenset())]:
            lapsed = time_s > last_s + MAX_FRAME_S
            if lapsed or seen != since_s.keys():
                end_s = min(time_s, last_s + MAX_FRAME_S, self.duration_s)
                for gone in list(since_s) if lapsed else since_s.keys() - seen:
                    thing, cell, marker, owner = gone
                    author = self.roster.callsign((owner, "")) or ""
                    runs.append(Sighting(since_s.pop(gone), end_s, callsign, thing, cell, marker, author))
                since_s |= dict.fromkeys(seen - since_s.keys(), time_s)
            last_s = time_s
        return runs

    def _events(self) -> tuple[Event, ...]:
        timed = []
        for stamp, who, kind, value, cell in self.messages.events:
            callsign = self._player(stamp, who)
            if not callsign:
                continue
            # A role chosen before the timer started still holds.
            early_s = (self._time_s(stamp) or 0.0) if kind == "role" else math.inf
            time_s = early_s if early_s <= 0 else self._within(stamp)
            if time_s is not None:
                timed.append((Event(time_s, callsign, kind, value, cell), stamp))
        events = []
        last_s: dict[tuple[object, ...], float] = {}
        for event, stamp in sorted(timed, key=lambda pair: pair[0][:4]):
            if event.time_s - last_s.get(event[1:], -math.inf) < REPEAT_WITHIN_S:
                self._skip(stamp, REPEAT)
                continue
            last_s[event[1:]] = event.time_s
            value = "" if event.kind == "clear_rubble" else event.value
            events.append(event._replace(time_s=max(event.time_s, 0.0), value=value))
        return tuple(events)

    def _scores(self) -> tuple[Score, ...]:
        timed = ((self._within(stamp), points) for stamp, points in self.messages.scores)
        if scores := sorted({Score(time_s, points) for time_s, points in timed if time_s is not None}):
            return tuple(scores)
        totals = (measures.get("M1") for measures in self.messages.measures)
        finals = [total.get("final_score") for total in totals if isinstance(total, dict)]
        return tuple(
            Score(self.duration_s, int(final)) for final in finals[-1:] if isinstance(final, int | float)
        )

    def _utterances(self) -> tuple[Utterance, ...]:
        heard: dict[tuple[float, str, str], Utterance] = {}
        for stamp, who, started, text in self.messages.speech:
            speaker = self.roster.speaker(who)
            if speaker is None:
                self._skip(stamp, "a speaker who is not on the roster")
                continue
            end_s = self._within(stamp)
            if end_s is None:
                continue
            if (end_s, speaker, text) in heard:
                self._skip(stamp, REPEAT)
            start_s = self.clock.time_s(started)
            start_s = end_s if start_s is None else min(max(start_s, 0.0), end_s)
            heard[end_s, speaker, text] = Utterance(start_s, end_s, speaker, text)
        return tuple(heard[key] for key in sorted(heard))
