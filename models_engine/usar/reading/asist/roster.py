"""Who played. A log calls one player by callsign, player name or participant id, as it pleases."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from models_engine.usar.mission import Player
from models_engine.usar.reading.asist.messages import Data, Messages, Who

NAME_FIELDS = ("callsign", "playername", "participant_id", "participantid", "uniqueid", "unique_id")


class Roster:
    def __init__(self, messages: Messages) -> None:
        start = messages.starts[0] if messages.starts else {}
        self.aliases: dict[str, str] = {}
        self._players: dict[str, Player] = {}
        self._found: dict[Who, str | None] = {}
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

    def callsign(self, who: Who) -> str | None:
        if who not in self._found:
            self._found[who] = self._known(who)
        return self._found[who]

    def speaker(self, who: Who) -> str | None:
        """None for a stranger. Empty for one who may be on the team, but cannot be tied to a player."""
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
