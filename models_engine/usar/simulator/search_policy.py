"""What a simulated rescuer decides to do: search rooms, read and leave markers, rescue, dig and meet."""

import math
from functools import partial

from models_engine.usar.building import Cell
from models_engine.usar.simulator.options import Meaning
from models_engine.usar.simulator.rescuer import Act, Rescuer
from models_engine.usar.simulator.team import Team
from models_engine.usar.simulator.world import IMPASSABLE, Block, Place

TRIAGE_S = {"regular": 7.5, "critical": 15.0}
MEETING_S, BETWEEN_MEETINGS_S, PRESENT_BLOCKS = 90.0, 120.0, 3.0
LEAD_BLOCKS = 40.0
"""How many blocks further a rescuer will go for a room that it has reason to think occupied."""
DOUBT = 0.2
"""The share of rooms that a rescuer searches whatever their markers say."""
MISPLACED = 0.05


class Search:
    def __init__(self, rescuer: Rescuer, team: Team, forgetting: float) -> None:
        self.me, self.team, self.radio = rescuer, team, team.radio
        self.world, self.site, self.rng = team.world, team.world.site, team.rng
        self.forgetting = forgetting * self.rng.uniform(0.4, 1.6)
        self._doubted = {place for place in self.site.places if self.rng.random() < DOUBT}
        self._reported: set[Cell] = set()
        self._next_meeting_s = BETWEEN_MEETINGS_S

    def run(self) -> Act:
        me, team = self.me, self.team
        self.world.record(me.callsign, "role", me.role)
        shown = me.study_map()
        me.leads |= set(shown)
        if shown:
            self._say(1, "map_victims", self.rng.choice(shown).doorstep)
        while True:
            yield from me.wait(self.rng.uniform(0.3, 2.5))
            if me.role == "medic" and team.critical and self.world.now_s > self._next_meeting_s:
                yield from self._call_meeting(min(team.critical, key=partial(math.dist, me.cell)))
            elif team.meeting:
                yield from self._attend(team.meeting)
            elif me.role == "engineer" and team.trapped:
                yield from self._dig_out(min(team.trapped, key=partial(math.dist, me.cell)))
            elif victim := self._victim_in_passing():
                yield from self._deal_with([victim])
                yield from self._mark([victim], me.cell, self.forgetting + 0.3)
            elif place := self._next_room():
                self._say(0.15, "heading", place.doorstep)
                if place in shown and place in me.leads:
                    self._say(0.15, "map_victims", place.doorstep)
                yield from self._visit(place)
            else:
                me.searched.clear()
                self._doubted.add(self.rng.choice(self.site.places))

    def _say(
        self, chance: float, intent: str, where: Cell, then: partial | None = None, **slots: str
    ) -> None:
        place = self.site.place_of.get(where) or min(
            self.site.places, key=lambda p: math.dist(p.doorstep, where)
        )
        slots |= {"room": place.name, "area": self.team.area(min(place.cells))}
        if self.radio.remark(chance, self.me.callsign, intent, then, **slots) and then:
            self.team.answer(self.me)

    def _reading(self, place: Place) -> Meaning | None:
        return self.me.markers[place.doorstep][1] if place.doorstep in self.me.markers else None

    def _calls_me(self, place: Place) -> bool:
        wanted = {"medic": ("regular", "critical"), "engineer": ("rubble",), "searcher": ()}[self.me.role]
        return self._reading(place) in wanted

    def _passes_by(self, place: Place) -> bool:
        return self._reading(place) is not None and not self._calls_me(place) and place not in self._doubted

    def _next_room(self) -> Place | None:
        me, routes = self.me, self.me.routes()
        costs = {}
        for place in self.site.places:
            distance = routes.cost(place.doorstep)
            if place in me.searched or self._passes_by(place) or distance >= IMPASSABLE:
                continue
            costs[place] = distance + self.rng.uniform(0, 10)
            if place in me.leads or self._calls_me(place):
                costs[place] -= LEAD_BLOCKS
        return min(costs, key=costs.__getitem__, default=None)

    def _victim_in_passing(self) -> Cell | None:
        """Return a nearby victim who lies outside any room and has not been reported, if there is one."""
        me = self.me
        fresh = (cell for cell in me.victims if cell not in self._reported and cell not in self.site.place_of)
        return next((cell for cell in fresh if math.dist(cell, me.cell) < 20), None)

    def _visit(self, place: Place) -> Act:
        me = self.me
        arrived = yield from me.walk(
            [place.doorstep], lambda: self._passes_by(place) or bool(self.team.meeting)
        )
        if not arrived:
            return
        marker = me.markers.get(place.doorstep)
        me.searched.add(place)
        me.leads.discard(place)
        for lookout in place.lookouts:
            yield from me.walk([lookout, *self.site.beside(lookout)])
            yield from me.look_around()
        found = [cell for cell in me.victims if cell in place.cells]
        if marker and marker[0].owner != me.callsign:
            ever_occupied = any(self.world.thing_at(cell) == "rescued" for cell in place.cells)
            if (marker[1] == "none" and found) or (
                marker[1] == "regular" and not found and not ever_occupied
            ):
                self.team.misled(me, marker[0], place)
        if found:
            yield from self._deal_with(found)
        else:
            self._say(0.2, "empty", min(place.cells))
        yield from self._mark(found, place.doorstep, self.forgetting)

    def _deal_with(self, victims: list[Cell]) -> Act:
        me, team = self.me, self.team
        self._reported.update(victims)
        regular = [cell for cell in victims if me.victims[cell] == "regular"]
        for cell in victims:
            if cell not in regular and cell not in team.critical:
                self._say(0.9, "found_critical", cell, partial(team.critical.append, cell))
        if regular and me.role != "medic":
            tell_medic = partial(self._lead_medic_to, regular[0])
            self._say(0.3, "found", regular[0], tell_medic, count=str(min(len(regular), 4)))
        for cell in sorted(regular, key=partial(math.dist, me.cell)):
            reached = yield from me.walk(self.site.beside(cell))
            yield from me.face(cell)
            if not reached and cell not in team.trapped:
                self._say(0.6, "blocked", cell, partial(team.trapped.append, cell))
            elif reached and me.role == "medic" and self.world.thing_at(cell) == "regular":
                yield from self._triage(cell)

    def _lead_medic_to(self, victim: Cell) -> None:
        if place := self.site.place_of.get(victim):
            medic = self.team.by_role["medic"]
            medic.leads.add(place)
            medic.searched.discard(place)

    def _triage(self, victim: Cell) -> Act:
        yield from self.me.wait(TRIAGE_S[self.world.blocks[victim].thing])
        self.world.rescue(self.me.callsign, victim)
        self.me.victims.pop(victim, None)
        self._say(0.3, "rescued", victim)
        yield

    def _mark(self, found: list[Cell], spot: Cell, forgetting: float) -> Act:
        me = self.me
        left = {me.victims.get(cell) for cell in found}
        meanings: list[Meaning] = ["critical"] if "critical" in left else []
        if any(cell in self.team.trapped for cell in found):
            meanings.append("rubble")
        meanings.append("regular" if left - {None} else "none")
        marker = next(filter(None, map(me.code.marker, meanings)))
        if self.rng.random() < forgetting or (spot in me.markers and me.markers[spot][0].marker == marker):
            return
        if self.rng.random() < MISPLACED:
            spot = self.rng.choice(self.site.beside(spot))
        if (yield from me.walk(self.site.beside(spot))) and self.world.thing_at(spot) in (None, "marker"):
            yield from me.face(spot)
            marker = me.slipped(marker)
            self.world.put(Block("marker", spot, marker, me.callsign))
            self.world.record(me.callsign, "place_marker", marker, spot)
            self._say(0.08, "marked", spot, n=marker)

    def _dig_out(self, victim: Cell) -> Act:
        self.team.trapped.remove(victim)
        if (yield from self.me.walk(self.site.beside(victim))):
            self._say(0.8, "cleared", victim, partial(self._lead_medic_to, victim))

    def _call_meeting(self, victim: Cell) -> Act:
        """Call the team to a critical victim, who can be rescued only with all three rescuers present."""
        me, team = self.me, self.team
        team.critical = [cell for cell in team.critical if cell != victim]
        if self.world.thing_at(victim) != "critical":
            return
        room = self.site.building.room_at(*victim)
        self.radio.say(
            me.callsign, "rally", partial(setattr, team, "meeting", victim), room=room.name if room else "me"
        )
        deadline_s = self.world.now_s + MEETING_S
        yield from me.walk(
            self.site.beside(victim), lambda: self.world.now_s > deadline_s, follow_digger=True
        )
        yield from me.face(victim)
        while self.world.now_s < deadline_s or not team.meeting:
            if team.meeting and all(math.dist(each.cell, victim) <= PRESENT_BLOCKS for each in team.rescuers):
                yield from self._triage(victim)
                break
            yield
        team.meeting, self._next_meeting_s = None, self.world.now_s + BETWEEN_MEETINGS_S

    def _attend(self, victim: Cell) -> Act:
        self.radio.remark(0.7, self.me.callsign, "reply")
        yield from self.me.walk(
            self.site.beside(victim), lambda: self.team.meeting != victim, follow_digger=True
        )
        yield from self.me.face(victim)
        while self.team.meeting == victim:
            yield
